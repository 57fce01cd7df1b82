// The sRGB transfer curve: pow under a branch.
kernel void gamma(global float *out, global const float *in, float exponent) {
    size_t i = get_global_id(0);
    float x = in[i];
    out[i] = x <= 0.0031308f ? 12.92f * x : 1.055f * pow(x, exponent) - 0.055f;
}
