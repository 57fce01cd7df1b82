// Sorts each group in local memory.
kernel void bitonic_sort(global uint *out, global const uint *in, local uint *keys) {
    uint l = get_local_id(0);
    keys[l] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint run = 2; run <= get_local_size(0); run <<= 1)
        for (uint gap = run >> 1; gap > 0; gap >>= 1) {
            uint partner = l ^ gap;
            if (partner > l) {
                uint a = keys[l], b = keys[partner];
                if ((a > b) == ((l & run) == 0)) {
                    keys[l] = b;
                    keys[partner] = a;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    out[get_global_id(0)] = keys[l];
}
