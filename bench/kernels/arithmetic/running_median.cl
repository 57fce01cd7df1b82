// Insertion sort in a private array, indexed by data.
#define WINDOW 9

kernel void running_median(global float *out, global const float *in) {
    size_t first = get_global_id(0);
    float sorted[WINDOW];
    for (int i = 0; i < WINDOW; i++) {
        float value = in[first + i];
        int j = i;
        for (; j > 0 && sorted[j - 1] > value; j--)
            sorted[j] = sorted[j - 1];
        sorted[j] = value;
    }
    out[first] = sorted[WINDOW / 2];
}
