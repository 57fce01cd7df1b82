// A radix-2 Stockham transform of 256 points in each group of 128.
#define N 256

kernel void fft_256(global float2 *out, global const float2 *in, constant float2 *roots) {
    local float2 data[N];
    uint l = get_local_id(0), base = get_group_id(0) * N;
    float2 a = in[base + l], b = in[base + l + N / 2];
    for (uint span = 1; span < N; span <<= 1) {
        uint k = l & (span - 1), to = 2 * l - k;
        float2 w = roots[k * (N / 2 / span)];
        b = (float2)(b.x * w.x - b.y * w.y, b.x * w.y + b.y * w.x);
        data[to] = a + b;
        data[to + span] = a - b;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = data[l];
        b = data[l + N / 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[base + l] = a;
    out[base + l + N / 2] = b;
}
