// Interference of point sources: sin, cos and atan2 in single precision.
kernel void waves(global float *out, constant float2 *sources, int count) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < count; i++) {
        float2 d = (float2)(x, y) * 0.01f - sources[i];
        sum += sin(6 * length(d)) * cos(atan2(d.y, d.x));
    }
    out[y * get_global_size(0) + x] = sum;
}
