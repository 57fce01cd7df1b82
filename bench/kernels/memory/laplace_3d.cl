// A seven-point stencil on a periodic cube, in three dimensions.
#define AT(x, y, z) in[((z) * n + (y)) * n + (x)]

kernel void laplace_3d(global float *out, global const float *in, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int left = x > 0 ? x - 1 : n - 1, right = x < n - 1 ? x + 1 : 0;
    int up = y > 0 ? y - 1 : n - 1, down = y < n - 1 ? y + 1 : 0;
    int front = z > 0 ? z - 1 : n - 1, back = z < n - 1 ? z + 1 : 0;
    out[(z * n + y) * n + x] = AT(left, y, z) + AT(right, y, z) + AT(x, up, z) + AT(x, down, z) +
                               AT(x, y, front) + AT(x, y, back) - 6 * AT(x, y, z);
}
