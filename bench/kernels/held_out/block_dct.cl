// A transform of each 8 x 8 block of a picture, by its columns and then by its rows.
kernel void block_dct(global float *out, global const float *in, global const float *basis, uint width,
                      local float *half_done) {
    uint x = get_local_id(0), y = get_local_id(1);
    uint corner = get_group_id(1) * 8 * width + get_group_id(0) * 8;
    float sum = 0;
    for (uint k = 0; k < 8; k++) sum += basis[y * 8 + k] * in[corner + k * width + x];
    half_done[y * 8 + x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint k = 0; k < 8; k++) sum += half_done[y * 8 + k] * basis[x * 8 + k];
    out[corner + y * width + x] = sum;
}
