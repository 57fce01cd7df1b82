// NCHW to NHWC from a flat index: division by values that are known only at launch.
kernel void permute_axes(global float *out, global const float *in, int channels, int height, int width) {
    int i = get_global_id(0);
    int c = i % channels, x = i / channels % width;
    int y = i / (channels * width) % height, n = i / (channels * width * height);
    out[i] = in[((n * channels + c) * height + y) * width + x];
}
