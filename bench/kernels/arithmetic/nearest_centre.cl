// The assignment step of k-means, with features stored by column.
kernel void nearest_centre(global int *labels, global const float *points, global const float *centres,
                           int n, int count, int features) {
    int i = get_global_id(0), label = 0;
    float best = FLT_MAX;
    for (int c = 0; c < count; c++) {
        float distance = 0;
        for (int f = 0; f < features; f++) {
            float d = points[f * n + i] - centres[c * features + f];
            distance += d * d;
        }
        if (distance < best) {
            best = distance;
            label = c;
        }
    }
    labels[i] = label;
}
