// Uninitialised values.

kernel void sum_never_zeroed(global float *out) {
    float sum;
    for (int k = 0; k < 4; k++)
        sum += k;
    out[get_global_id(0)] = sum; // <- uninitialised
}

kernel void set_on_one_path(global int *out) {
    size_t i = get_global_id(0);
    int found;
    if (i % 2)
        found = 1;
    if (found) // <- uninitialised
        out[i] = 1;
}

kernel void unset_index(global int *out, global const int *in) {
    int best;
    for (int k = 0; k < 4; k++)
        if (in[k] > 100)
            best = k;
    out[get_global_id(0)] = in[best & 3]; // <- uninitialised
}

kernel void private_array_half_filled(global int *out) {
    int values[8];
    for (int k = 0; k < 4; k++)
        values[k] = k;
    out[get_global_id(0)] = values[get_global_id(0) & 7]; // <- uninitialised
}

// run: 64/16 256 int=60
kernel void tile_tail_not_zeroed(global int *data, int n) {
    local int tile[16];
    int l = get_local_id(0), i = get_global_id(0), sum = 0;
    if (i < n)
        tile[l] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++)
        sum += tile[k];
    data[i] = sum; // <- uninitialised
}

kernel void local_histogram_not_zeroed(global int *out) {
    local int bins[4];
    atomic_inc(&bins[get_local_id(0) & 3]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = bins[get_local_id(0) & 3]; // <- uninitialised
}

// run: 64/16 256,unset
kernel void accumulates_into_a_new_buffer(global int *out, global const int *in) {
    out[get_global_id(0)] += in[get_global_id(0)]; // <- uninitialised
}

// run: 64/16 4,unset
kernel void counter_never_zeroed(global int *count) {
    atomic_inc(count); // <- uninitialised
}

// run: 16/16
kernel void vector_lane_forgotten(global float4 *out) {
    float4 colour;
    colour.xyz = 1.0f;
    out[get_global_id(0)] = colour; // <- uninitialised
}

typedef struct {
    int key, value;
} Pair;

// run: 32/16
kernel void member_forgotten(global Pair *out) {
    Pair pair;
    pair.key = 1;
    out[get_global_id(0)] = pair; // <- uninitialised
}

void halve(int n, int *result) {
    if (n % 2 == 0)
        *result = n / 2;
}

kernel void output_parameter_not_set(global int *out) {
    int result;
    halve(get_global_id(0), &result);
    out[get_global_id(0)] = result; // <- uninitialised
}

int sign_of(int n) {
    if (n > 0)
        return 1;
}

kernel void missing_return(global int *out) {
    out[get_global_id(0)] = sign_of(get_global_id(0)); // <- uninitialised
}

kernel void through_the_library(global float *out) {
    float angle;
    out[get_global_id(0)] = sin(angle); // <- uninitialised
}

kernel void stale_from_the_last_iteration(global int *out) {
    int sum = 0;
    for (int k = 0; k < 2; k++) {
        int carry;
        if (k == 0)
            carry = 1;
        sum += carry;
    }
    out[get_global_id(0)] = sum; // <- uninitialised
}
