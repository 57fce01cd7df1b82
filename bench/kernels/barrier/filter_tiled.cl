// A 5 x 5 filter whose group first loads its tile and a halo together.
#define TILE 16
#define RADIUS 2
#define SIDE (TILE + 2 * RADIUS)

kernel void filter_tiled(global float *out, global const float *in, constant float *weights,
                         int width, int height) {
    local float tile[SIDE][SIDE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int left = get_group_id(0) * TILE - RADIUS, top = get_group_id(1) * TILE - RADIUS;
    for (int y = ty; y < SIDE; y += TILE)
        for (int x = tx; x < SIDE; x += TILE)
            tile[y][x] = in[clamp(top + y, 0, height - 1) * width + clamp(left + x, 0, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int y = 0; y <= 2 * RADIUS; y++)
        for (int x = 0; x <= 2 * RADIUS; x++)
            sum += weights[y * (2 * RADIUS + 1) + x] * tile[ty + y][tx + x];
    out[get_global_id(1) * width + get_global_id(0)] = sum;
}
