// An inclusive prefix sum of each group (Hillis and Steele).
kernel void scan_doubling(global uint *out, global const uint *in, local uint *sums) {
    uint l = get_local_id(0);
    sums[l] = in[get_global_id(0)];
    for (uint gap = 1; gap < get_local_size(0); gap <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = l >= gap ? sums[l - gap] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[l] += before;
    }
    out[get_global_id(0)] = sums[l];
}
