// The STREAM triad in double precision, in groups of 1024.
kernel void triad_double(global double *restrict a, global const double *restrict b,
                         global const double *restrict c, double scale) {
    size_t i = get_global_id(0);
    a[i] = b[i] + scale * c[i];
}
