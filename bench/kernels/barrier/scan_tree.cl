// An exclusive prefix sum of two values for each work-item (Blelloch).
kernel void scan_tree(global uint *out, global const uint *in, local uint *sums) {
    int l = get_local_id(0), g = get_global_id(0), n = 2 * get_local_size(0), gap = 1;
    sums[2 * l] = in[2 * g];
    sums[2 * l + 1] = in[2 * g + 1];
    for (int active = n >> 1; active > 0; active >>= 1, gap <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < active)
            sums[gap * (2 * l + 2) - 1] += sums[gap * (2 * l + 1) - 1];
    }
    if (l == 0)
        sums[n - 1] = 0;
    for (int active = 1; active < n; active <<= 1) {
        gap >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < active) {
            int a = gap * (2 * l + 1) - 1, b = gap * (2 * l + 2) - 1;
            uint left = sums[a];
            sums[a] = sums[b];
            sums[b] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[2 * g] = sums[2 * l];
    out[2 * g + 1] = sums[2 * l + 1];
}
