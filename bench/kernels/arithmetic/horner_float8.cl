// A long polynomial on explicit float8.
kernel void horner_float8(global float8 *out, global const float8 *in, constant float *terms, int count) {
    float8 x = in[get_global_id(0)], sum = 0;
    for (int i = 0; i < count; i++)
        sum = mad(sum, x, terms[i]);
    out[get_global_id(0)] = sum;
}
