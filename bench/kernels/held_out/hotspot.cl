// One step of a chip's temperature, a tile and its rim at a time.
#define SIDE 16

kernel void hotspot(global float *next, global const float *heat, global const float *power, int n) {
    local float tile[SIDE][SIDE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int x = get_group_id(0) * (SIDE - 2) + tx - 1, y = get_group_id(1) * (SIDE - 2) + ty - 1;
    tile[ty][tx] = heat[clamp(y, 0, n - 1) * n + clamp(x, 0, n - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tx > 0 && tx < SIDE - 1 && ty > 0 && ty < SIDE - 1 && x < n && y < n) {
        float own = tile[ty][tx];
        float flow = tile[ty - 1][tx] + tile[ty + 1][tx] + tile[ty][tx - 1] + tile[ty][tx + 1] - 4 * own;
        next[y * n + x] = own + 0.1f * (power[y * n + x] + flow + 0.01f * (80 - own));
    }
}
