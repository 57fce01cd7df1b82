// A fixed number of work-items walk the array a grid at a time.
kernel void grid_stride(global float *out, global const float *in, float slope, uint n) {
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
        float x = in[i];
        out[i] = x > 0 ? x : slope * x;
    }
}
