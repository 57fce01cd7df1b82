// A tuned GPU product: groups of 8 x 8, each work-item with 4 x 4 results in registers.
#define GROUP 8
#define WORK 4
#define TILE (GROUP * WORK)

kernel __attribute__((reqd_work_group_size(GROUP, GROUP, 1)))
void matmul_blocked(global float *c, global const float *a, global const float *b, int n) {
    local float left[TILE][GROUP], right[GROUP][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int column = get_group_id(0) * TILE + tx, row = get_group_id(1) * TILE + ty;
    float sums[WORK][WORK] = {{0}};
    for (int start = 0; start < n; start += GROUP) {
        for (int w = 0; w < WORK; w++) {
            left[ty + w * GROUP][tx] = a[(row + w * GROUP) * n + start + tx];
            right[ty][tx + w * GROUP] = b[(start + ty) * n + column + w * GROUP];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < GROUP; k++)
            for (int i = 0; i < WORK; i++)
                for (int j = 0; j < WORK; j++)
                    sums[i][j] += left[ty + i * GROUP][k] * right[k][tx + j * GROUP];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < WORK; i++)
        for (int j = 0; j < WORK; j++)
            c[(row + i * GROUP) * n + column + j * GROUP] = sums[i][j];
}
