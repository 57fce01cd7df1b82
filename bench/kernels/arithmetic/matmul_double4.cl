// A product in which each work-item makes four columns, on double4.
kernel void matmul_double4(global double *c, global const double *a, global const double *b, int n) {
    int quad = get_global_id(0), row = get_global_id(1);
    double4 sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * vload4(quad, b + k * n);
    vstore4(sum, quad, c + row * n);
}
