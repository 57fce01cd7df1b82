// Streaming on explicit wide vectors.
kernel void blend_float16(global float16 *out, global const float16 *a, global const float16 *b, float t) {
    size_t i = get_global_id(0);
    out[i] = mix(a[i], b[i], t);
}
