// Stores through a permutation.
kernel void scatter(global float *out, global const float *in, global const uint *places) {
    size_t i = get_global_id(0);
    out[places[i]] = in[i];
}
