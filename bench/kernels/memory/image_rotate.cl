// Rotation of a float image about its centre, with bilinear filtering.
constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void image_rotate(global float *out, read_only image2d_t in, float cosine, float sine) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 centre = convert_float2(get_image_dim(in)) / 2;
    float2 d = (float2)(x, y) - centre;
    float2 from = centre + (float2)(d.x * cosine - d.y * sine, d.x * sine + d.y * cosine);
    out[y * get_global_size(0) + x] = read_imagef(in, linear, from).x;
}
