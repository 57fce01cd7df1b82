// Counts bytes with local atomics, then adds each group's counts to the total.
kernel void histogram(global uint *total, global const uchar *in, uint per_group) {
    local uint bins[256];
    uint l = get_local_id(0);
    bins[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = l; i < per_group; i += 256)
        atomic_inc(&bins[in[get_group_id(0) * per_group + i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total[l], bins[l]);
}
