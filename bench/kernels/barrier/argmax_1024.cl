// The place of each row's largest value: groups of 1024, and a tree with interleaved addresses.
kernel void argmax_1024(global int *places, global const float *in, int length) {
    local float values[1024];
    local int indices[1024];
    global const float *row = in + get_group_id(0) * length;
    int l = get_local_id(0), place = l;
    float best = row[l];
    for (int i = l + 1024; i < length; i += 1024)
        if (row[i] > best) {
            best = row[i];
            place = i;
        }
    values[l] = best;
    indices[l] = place;
    for (int gap = 1; gap < 1024; gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l % (2 * gap) == 0 && values[l + gap] > values[l]) {
            values[l] = values[l + gap];
            indices[l] = indices[l + gap];
        }
    }
    if (l == 0)
        places[get_group_id(0)] = indices[0];
}
