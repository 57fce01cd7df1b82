// A matrix product through 16 x 16 tiles of local memory.
#define TILE 16

kernel void matmul_tiled(global float *c, global const float *a, global const float *b, int n) {
    local float left[TILE][TILE], right[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int column = get_group_id(0) * TILE + tx, row = get_group_id(1) * TILE + ty;
    float sum = 0;
    for (int tile = 0; tile < n / TILE; tile++) {
        left[ty][tx] = a[row * n + tile * TILE + tx];
        right[ty][tx] = b[(tile * TILE + ty) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += left[ty][k] * right[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
