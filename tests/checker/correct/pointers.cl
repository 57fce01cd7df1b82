// Pointers that look suspicious, and are fine. See cases.py for the comments that say how a kernel is run.

kernel void outside_and_back(global int *out, global const int *in) {
    global const int *one_based = in - 1;
    out[get_global_id(0)] = one_based[get_global_id(0) + 1];
}

kernel void walks_to_the_end(global int *out, global const int *in) {
    int sum = 0;
    for (global const int *at = in, *end = in + 64; at != end; at++)
        sum += *at;
    out[get_global_id(0)] = sum;
}

kernel void guarded_by_a_condition(global int *out, global const int *in) {
    int i = get_global_id(0);
    out[i] = (i > 0 ? in[i - 1] : 0) + (i < 63 && in[i + 1] > 5);
}

// run: 64/16 256 128 256
kernel void swaps_pointers(global int *out, global const int *small, global const int *large) {
    size_t i = get_global_id(0);
    global const int *sources[2] = {small, large};
    out[i] = sources[i >= 32][i];
}

kernel void through_an_integer(global int *out, global const int *in) {
    size_t address = (size_t)in + 4 * get_global_id(0);
    out[get_global_id(0)] = *(global const int *)(address & ~(size_t)3);
}

kernel void private_through_an_integer(global int *out) {
    int values[4] = {get_global_id(0), 2, 3, 4};
    out[get_global_id(0)] = *(int *)((size_t)values + 4 * (get_global_id(0) & 3));
}

// run: 64/16 256 same
kernel void compares_aliases(global int *a, global int *b) {
    a[get_global_id(0)] = (a == b) + 2 * (b + 3 - a);
}

// run: 64/16 256 512
kernel void pointer_through_global_memory(global int *out, global ulong *slots) {
    size_t i = get_global_id(0);
    global int *global *pointers = (global int *global *)slots;
    pointers[i] = out + i;
    *pointers[i] = pointers[i] == out + i;
    slots[i] -= (ulong)out;
}

// run: 64/16 256 null
kernel void optional_argument(global int *out, global const int *bias) {
    out[get_global_id(0)] = bias ? bias[get_global_id(0)] : 7;
}

// run: 60/4
kernel void unaligned_vector_loads(global int *out, global const int *in) {
    int4 four = vload4(0, in + get_global_id(0));
    out[get_global_id(0)] = four.x + four.w;
}

// run: 21/7
kernel void three_components_at_the_end(global int *out, global const int *in) {
    vstore3(vload3(get_global_id(0), in + 1), get_global_id(0), out + 1);
}

typedef struct __attribute__((packed)) {
    char tag;
    int value;
} Packed;

// run: 48/16
kernel void packed_records(global int *out, global const Packed *in) {
    out[get_global_id(0)] = in[get_global_id(0)].value;
}

typedef struct {
    int count;
    int items[1];
} List;

// run: 32/16
kernel void array_at_the_end_of_a_struct(global int *out, global const List *list) {
    out[get_global_id(0)] = list->items[get_global_id(0)];
}

kernel void rows_as_one_array(global int *out) {
    int grid[2][4] = {{1, 2, 3, 4}, {5, 6, 7, get_global_id(0)}};
    out[get_global_id(0)] = ((int *)grid)[get_global_id(0) & 7];
}

kernel void guarded_division(global int *out, global const int *in) {
    int divisor = in[get_global_id(0)];
    out[get_global_id(0)] = divisor ? 100 / divisor : -1;
}

// run: 64/16 256 int=0
kernel void division_in_a_loop_that_never_runs(global int *out, int n) {
    for (int k = 0; k < n; k++)
        out[get_global_id(0)] += 100 / n;
}

// run: 8x8/4x4 256 image=8x8
kernel void sampler_clamps(global float *out, read_only image2d_t image) {
    const sampler_t clamped = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[at.y * 8 + at.x] = read_imagef(image, clamped, 2 * at - 4).x;
}
