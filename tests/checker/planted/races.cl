// Races, barriers and asynchronous copies. A race has a mark on each side.

kernel void missing_barrier(global int *data) {
    local int tile[16];
    size_t l = get_local_id(0), i = get_global_id(0);
    tile[l] = data[i];       // <- race
    data[i] = tile[l / 2];   // <- race
}

kernel void missing_barrier_before_reuse(global int *out) {
    local int tile[16];
    int l = get_local_id(0), sum = 0;
    for (int round = 0; round < 3; round++) {
        tile[l] = l + round; // <- race
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[15 - l]; // <- race
    }
    out[get_global_id(0)] = sum;
}

kernel void scan_in_place(global int *data) {
    local int sums[16];
    int l = get_local_id(0);
    sums[l] = data[get_global_id(0)];
    for (int step = 1; step < 16; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l >= step)
            sums[l] += sums[l - step]; // <- race
    }
    data[get_global_id(0)] = sums[l];
}

kernel void relies_on_lockstep(global int *data) {
    volatile local int sums[16];
    int l = get_local_id(0);
    sums[l] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 8; step > 0; step /= 2)
        if (l < step)
            sums[l] += sums[l + step]; // <- race
    if (l == 0)
        data[get_global_id(0)] = sums[0];
}

kernel void sum_without_atomics(global int *total, global const int *in) {
    *total += in[get_global_id(0)]; // <- race
}

kernel void groups_write_one_result(global int *out) {
    if (get_local_id(0) == 0)
        out[0] = get_group_id(0); // <- race
}

kernel void barrier_across_groups(global int *out, global int *shared) {
    size_t i = get_global_id(0);
    shared[i] = 2 * i;              // <- race
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = shared[(i + 16) % 64]; // <- race
}

kernel void stencil_in_place(global int *data) {
    size_t i = get_global_id(0);
    if (i < 63)
        data[i] = data[i + 1]; // <- race
}

// run: 64/16 256 same
kernel void one_buffer_passed_twice(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[63 - i]; // <- race
}

kernel void overlapping_bytes(global uchar *out) {
    size_t i = get_global_id(0);
    vstore2((uchar2)(i, 200), 0, out + i); // <- race
}

// run: 8x8/4x4
kernel void row_index_forgotten(global int *out) {
    out[get_global_id(0)] = get_global_id(1); // <- race
}

kernel void counter_reset_without_barrier(global int *out) {
    local int next;
    if (get_local_id(0) == 0)
        next = 0;                              // <- race
    out[get_global_id(0)] = atomic_inc(&next); // <- race
}

kernel void atomics_read_too_soon(global int *out) {
    local int total;
    if (get_local_id(0) == 0)
        total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, 2);         // <- race
    out[get_global_id(0)] = total; // <- race
}

kernel void wrong_fence_flag(global int *out) {
    local int tile[16];
    size_t l = get_local_id(0);
    tile[l] = l;                          // <- fence
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] = tile[15 - l]; // <- fence
}

kernel void barrier_in_a_branch(global int *out) {
    if (get_local_id(0) < 8)
        barrier(CLK_LOCAL_MEM_FENCE); // <- divergence
    out[get_global_id(0)] = 1;
}

// run: 64/16 256 int=60
kernel void return_before_a_barrier(global int *out, int n) {
    if (get_global_id(0) >= n)
        return;
    barrier(CLK_LOCAL_MEM_FENCE); // <- divergence
    out[get_global_id(0)] = 1;
}

kernel void unequal_trip_counts(global int *out) {
    for (int k = get_local_id(0); k < 24; k += 16)
        barrier(CLK_LOCAL_MEM_FENCE); // <- divergence
    out[get_global_id(0)] = 1;
}

kernel void copy_read_before_its_wait(global int *out, global const int *in) {
    local int tile[16];
    event_t copied = async_work_group_copy(tile, in, 16, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_id(0)]; // <- async-copy
    wait_group_events(1, &copied);
}

kernel void copy_never_awaited(global int *out) {
    local int tile[16];
    tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    async_work_group_copy(out + 16 * get_group_id(0), tile, 16, 0); // <- async-copy
}

kernel void copy_before_the_source_is_ready(global int *out) {
    local int tile[16];
    tile[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[get_local_id(0)] = 1;                                                       // <- race
    event_t copied = async_work_group_copy(out + 16 * get_group_id(0), tile, 16, 0); // <- race
    wait_group_events(1, &copied);
}

kernel void copy_too_long(global const int *in) {
    local int tile[16];
    event_t copied = async_work_group_copy(tile, in, sizeof tile, 0); // <- out-of-bounds
    wait_group_events(1, &copied);
}

kernel void copy_with_unequal_arguments(global const int *in) {
    local int tile[16];
    event_t copied = async_work_group_copy(tile, in + get_local_id(0), 16, 0); // <- async-copy
    wait_group_events(1, &copied);
}

kernel void broadcast_overwritten_by_its_first_reader(global int *out) {
    local int pivot;
    int sum = 0;
    for (int round = 0; round < 3; round++) {
        if (get_local_id(0) == 0)
            pivot = round; // <- race
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += pivot;      // <- race
    }
    out[get_global_id(0)] = sum;
}

kernel void bytes_overwritten_by_their_first_reader(global int *out) {
    local uchar tile[16];
    int l = get_local_id(0), sum = 0;
    for (int round = 0; round < 3; round++) {
        tile[l] = l + round;            // <- race
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[l];
        sum += l > 0 ? tile[l - 1] : 0; // <- race
    }
    out[get_global_id(0)] = sum;
}

kernel void counter_reset_for_the_next_round(global int *out) {
    local int count;
    for (int round = 0; round < 3; round++) {
        if (get_local_id(0) == 0)
            count = 0;      // <- race
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&count); // <- race
    }
}

// run: 64/16 256 4,zero
kernel void counter_orders_only_what_came_before(global int *out, global int *count) {
    int slot = atomic_inc(count);
    if (slot < 2)
        out[0] = slot; // <- race
}
