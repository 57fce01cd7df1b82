typedef struct { int count; float weights[2]; } Tally;
typedef struct { int cells[40]; } Large;
constant int primes[3] = {2, 3, 5};

float scale(float x, int by) {
    float scaled = x * by;
    return scaled;
}

int last(Large large) { return large.cells[39]; }

kernel void sample(global float *out, int factor) {
    int id = get_global_id(0);
    float4 colour = (float4)(id, 0.5f, -2, primes[id % 3]);
    uchar3 bytes = (uchar3)(1, 2, 200);
    Tally tally = {id, {1.5f, 2.5f}};
    Large large = {{[39] = 7}};
    half small = 0.25f;
    float sum = 0;
    for (int i = 0; i < 9; i++) {
        int id = 100 + i;
        if (i == 1)
            break;
        sum += scale(colour.w, factor);
    }
    out[id] = sum + last(large) + sin(colour.y) * 0;
}

kernel void exchange(global int *out, local int *extra) {
    local int tile[4];
    int own = get_local_id(0), kept = 10 * get_global_id(0);
    tile[own] = extra[own] = kept;
    barrier(CLK_LOCAL_MEM_FENCE);
    int other = tile[3 - own];
    printf("item %d\n", kept / 10);
    out[get_global_id(0)] = other + kept;
}

kernel void stray(global int *nowhere) {
    if (get_global_id(0) == 3)
        *nowhere = 1;
}
