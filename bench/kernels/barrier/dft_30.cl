// A direct transform in groups of 30.
kernel __attribute__((reqd_work_group_size(30, 1, 1)))
void dft_30(global float2 *out, global const float2 *in, global const float2 *roots) {
    local float2 data[30];
    uint l = get_local_id(0);
    data[l] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float2 sum = 0;
    for (uint j = 0; j < 30; j++) {
        float2 w = roots[j * l % 30], x = data[j];
        sum.x = fma(x.x, w.x, fma(-x.y, w.y, sum.x));
        sum.y = fma(x.x, w.y, fma(x.y, w.x, sum.y));
    }
    out[get_global_id(0)] = sum;
}
