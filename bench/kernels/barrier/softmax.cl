// A row for each group, with two reductions in a function.
#define GROUP 128

float reduce(local float *scratch, float value, bool largest) {
    int l = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[l] = value;
    for (int gap = GROUP / 2; gap > 0; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < gap)
            scratch[l] = largest ? fmax(scratch[l], scratch[l + gap]) : scratch[l] + scratch[l + gap];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch[0];
}

kernel void softmax(global float *out, global const float *in, int length) {
    local float scratch[GROUP];
    in += get_group_id(0) * length;
    out += get_group_id(0) * length;
    float top = -INFINITY, sum = 0;
    for (int i = get_local_id(0); i < length; i += GROUP)
        top = fmax(top, in[i]);
    top = reduce(scratch, top, true);
    for (int i = get_local_id(0); i < length; i += GROUP)
        sum += out[i] = exp(in[i] - top);
    sum = reduce(scratch, sum, false);
    for (int i = get_local_id(0); i < length; i += GROUP)
        out[i] /= sum;
}
