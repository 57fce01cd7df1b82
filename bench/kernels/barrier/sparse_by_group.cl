// A sparse matrix times a vector, with 32 work-items on each row.
kernel void sparse_by_group(global float *y, global const int *starts, global const int *columns,
                            global const float *values, global const float *x) {
    local float partial[128];
    int l = get_local_id(0), lane = l & 31, row = get_global_id(0) / 32;
    float sum = 0;
    for (int i = starts[row] + lane; i < starts[row + 1]; i += 32)
        sum += values[i] * x[columns[i]];
    partial[l] = sum;
    for (int gap = 16; gap > 0; gap >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < gap)
            partial[l] += partial[l + gap];
    }
    if (lane == 0)
        y[row] = partial[l];
}
