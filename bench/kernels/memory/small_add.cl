// An input that fits in cache, so that the cost of a launch shows.
kernel void small_add(global int *sum, global const int *a, global const int *b) {
    uint i = get_global_id(0);
    sum[i] = a[i] + b[i];
}
