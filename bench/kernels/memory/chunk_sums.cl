// Written for a CPU: groups of one, each with a contiguous chunk.
kernel void chunk_sums(global uint *sums, global const uint *in, int chunk) {
    global const uint *mine = in + get_global_id(0) * chunk;
    uint sum = 0;
    for (int i = 0; i < chunk; i++)
        sum += mine[i] >> 12;
    sums[get_global_id(0)] = sum;
}
