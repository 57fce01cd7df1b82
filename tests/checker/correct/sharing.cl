// Work-items that share memory without a race.

kernel void tree_reduction(global int *data) {
    local int sums[16];
    int l = get_local_id(0);
    sums[l] = data[get_global_id(0)];
    for (int step = 8; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step)
            sums[l] += sums[l + step];
    }
    if (l == 0)
        data[get_global_id(0)] = sums[0];
}

// run: 64/16 256 local=128
kernel void double_buffered_scan(global int *data, local int *both) {
    local int *from = both, *to = both + 16;
    int l = get_local_id(0);
    from[l] = data[get_global_id(0)];
    for (int step = 1; step < 16; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[l] = from[l] + (l >= step ? from[l - step] : 0);
        local int *old = from;
        from = to, to = old;
    }
    data[get_global_id(0)] = from[l];
}

kernel void everyone_raises_one_flag(global int *flag, global const int *in) {
    if (in[get_global_id(0)] > 3)
        *flag = 1;
}

kernel void everyone_stores_the_same_and_reads_it(global int *out) {
    local int size;
    size = get_local_size(0);
    out[get_global_id(0)] = size;
}

kernel void neighbouring_bytes(global uchar *bytes) {
    bytes[get_global_id(0)] += 1;
}

// run: 64/16 8,zero
kernel void atomic_halves_beside_plain_ones(global half *cells) {
    local atomic_half own[3];
    if (get_local_id(0) == 0)
        atomic_store(own + 2, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add(own + 2, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_max((global atomic_half *)cells + 1, atomic_load(own + 2));
    if (get_global_id(0) == 5)
        cells[0] = 1;
}

kernel void components_of_one_vector(global int4 *out) {
    size_t i = get_global_id(0);
    switch (i % 4) {
    case 0: out[i / 4].x = 4; break;
    case 1: out[i / 4].y = 3; break;
    case 2: out[i / 4].z = 2; break;
    default: out[i / 4].w = 1;
    }
}

// run: 64/16 256 same
kernel void in_place_through_two_arguments(global int *out, global const int *in) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}

// run: 32/16
kernel void red_and_black(global int *data) {
    size_t i = 2 * get_global_id(0);
    data[i] = data[i + 1] + data[(i + 63) % 64];
}

kernel void global_memory_within_a_group(global int *out, global int *scratch) {
    size_t i = get_global_id(0);
    scratch[i] = 3 * i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = scratch[i ^ 15];
}

// run: 64/16 16,zero
kernel void histogram(global int *bins, global const int *in) {
    local int own[4];
    int l = get_local_id(0);
    if (l < 4)
        own[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[in[get_global_id(0)] % 4]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 4)
        atomic_add(&bins[l], own[l]);
}

// run: 64/16 256,unset 4,zero
kernel void compaction(global int *out, global int *count) {
    out[atomic_inc(count)] = 5;
}

// run: 64/16 4,zero
kernel void float_sum_by_exchange(global int *total) {
    int seen = *total, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(total, expected, as_int(as_float(expected) + 1.0f));
    } while (seen != expected);
}

kernel void peeks_before_an_atomic(global int *largest, global const int *in) {
    int value = in[get_global_id(0)];
    if (value > *largest)
        atomic_max(largest, value);
}

// run: 64/16 4,zero 4,zero
kernel void lock_between_groups(global int *total, global int *lock) {
    if (get_local_id(0) == 0) {
        while (atomic_cmpxchg(lock, 0, 1) != 0) {}
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        *total += get_group_id(0);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(lock, 0);
    }
}

// run: 64/16 4,unset 256,unset 4,zero
kernel void last_group_finishes(global int *total, global int *parts, global int *done) {
    local bool is_last;
    parts[get_global_id(0)] = get_global_id(0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        is_last = atomic_inc(done) == get_num_groups(0) - 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last && get_local_id(0) == 3) {
        int sum = 0;
        for (int k = 0; k < 64; k++)
            sum += parts[k];
        *total = sum;
        *done = 0;
    }
}

kernel void barrier_under_a_condition_from_memory(global int *out, global const int *in) {
    local int rounds;
    if (get_local_id(0) == 0)
        rounds = in[get_group_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int done = 0;
    for (; done < rounds; done++)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = done;
}

kernel void whole_groups_return(global int *out) {
    if (get_global_id(0) >= 32)
        return;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1;
}

int rotate_in_group(local int *tile, int value) {
    tile[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = tile[(get_local_id(0) + 1) % 16];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void barriers_in_a_callee(global int *data) {
    local int tile[16];
    int kept[2] = {data[get_global_id(0)], 1};
    kept[kept[0] & 1] += rotate_in_group(tile, rotate_in_group(tile, kept[0]));
    data[get_global_id(0)] = kept[0] + kept[1];
}

kernel void copies_overlap_with_work(global int *out, global const int *in) {
    local int tiles[2][16];
    int sum = 0;
    event_t next = async_work_group_copy(tiles[0], in, 16, 0);
    for (int k = 0; k < 4; k++) {
        wait_group_events(1, &next);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (k < 3)
            next = async_work_group_copy(tiles[(k + 1) % 2], in + 16 * (k + 1), 16, 0);
        sum += tiles[k % 2][15 - get_local_id(0)];
    }
    out[get_global_id(0)] = sum;
}

kernel void copies_share_an_event(global int *out, global const int *in) {
    local int even[16], odd[16];
    event_t both = async_work_group_strided_copy(even, in, 16, 2, 0);
    async_work_group_strided_copy(odd, in + 1, 16, 2, both);
    wait_group_events(1, &both);
    even[get_local_id(0)] *= odd[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t stored = async_work_group_strided_copy(out + get_group_id(0), even, 16, 4, 0);
    wait_group_events(1, &stored);
}

kernel void bitonic_step(global int *data) {
    local int keys[16];
    int l = get_local_id(0);
    keys[l] = data[get_global_id(0)] * 7 % 13;
    for (int size = 2; size <= 16; size *= 2)
        for (int step = size / 2; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int other = l ^ step;
            if (other > l && (keys[l] > keys[other]) == !(l & size)) {
                int t = keys[l];
                keys[l] = keys[other], keys[other] = t;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = keys[l];
}

kernel void iterates_until_nothing_changes(global int *data) {
    local int changed;
    int value = data[get_global_id(0)];
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (value > 1)
            value /= 2, changed = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (changed);
    data[get_global_id(0)] = value;
}

// run: 64/16 256,zero
kernel void hash_table_insert(global int *slots) {
    int key = get_global_id(0) % 20 + 1;
    for (int at = key * 7 % 32;; at = (at + 1) % 32) {
        int old = slots[at];
        if (old == 0)
            old = atomic_cmpxchg(&slots[at], 0, key);
        if (old == 0 || old == key)
            break;
    }
    atomic_inc(&slots[32 + key]);
}

// run: 64/16 256,zero 256
kernel void chained_scan(volatile global int *ready, global int *sums) {
    int g = get_group_id(0);
    if (get_local_id(0) == 0) {
        int before = 0;
        if (g > 0) {
            while (!atomic_or(&ready[g - 1], 0)) {}
            before = sums[g - 1];
        }
        sums[g] = before + g;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(&ready[g], 1);
    }
}
