// Uninitialised bytes that do no harm.

typedef struct {
    char tag;
    int value;
} Padded;

// run: 32/16 256,unset
kernel void struct_with_padding(global Padded *out) {
    Padded record;
    record.tag = 1;
    record.value = get_global_id(0);
    out[get_global_id(0)] = record;
}

// run: 32/16 256 256,unset
kernel void padding_copied_by_hand(global int *out, global uchar *bytes) {
    Padded record;
    record.tag = 1;
    record.value = get_global_id(0);
    for (int k = 0; k < sizeof record; k++)
        bytes[8 * get_global_id(0) + k] = ((uchar *)&record)[k];
    out[get_global_id(0)] = bytes[8 * get_global_id(0) + 4];
}

typedef struct {
    Padded records[70];
} Large;

// run: 2/1 256 1120,unset
kernel void large_struct_with_padding(global int *out, global Large *all) {
    Large large;
    for (int k = 0; k < 70; k++)
        large.records[k].tag = large.records[k].value = k;
    all[get_global_id(0)] = large;
    out[get_global_id(0)] = all[get_global_id(0)].records[69].value;
}

typedef union {
    char small;
    int large;
} Either;

// run: 64/16 256,unset
kernel void short_member_of_a_union(global Either *out) {
    Either either;
    either.small = 3;
    out[get_global_id(0)] = either;
}

// run: 16/16 256,unset
kernel void three_components(global float3 *out) {
    float3 point;
    point.x = 1, point.y = 2, point.z = 3;
    out[get_global_id(0)] = 2 * point;
}

kernel void unused_lanes(global float *out) {
    float4 some;
    some.xy = (float2)(get_global_id(0), 2);
    float4 result = sqrt(some) + pow(some, 2) * cos(some);
    out[get_global_id(0)] = result.x + result.y;
}

kernel void selected_away(global int *out) {
    int2 values;
    values.x = get_global_id(0);
    out[get_global_id(0)] = select(values.y, values.x, get_global_id(0) < 64);
}

kernel void filled_byte_by_byte(global uint *out) {
    uint word;
    for (int k = 0; k < 32; k += 8)
        word = (word & ~(0xffu << k)) | (uint)get_global_id(0) << k;
    out[get_global_id(0)] = word;
}

kernel void shifted_out(global uint *out) {
    uint window;
    for (int k = 0; k < 4; k++)
        window = window << 8 | k;
    out[get_global_id(0)] = window;
}

kernel void set_and_used_under_one_condition(global int *out) {
    size_t i = get_global_id(0);
    int value;
    if (i % 3 == 0)
        value = i;
    out[i] = 0;
    if (i % 3 == 0)
        out[i] = value;
}

// run: 64/16 256 int=60
kernel void idle_items_compute_on_garbage(global float *out, int n) {
    local float tile[16];
    int l = get_local_id(0), i = get_global_id(0);
    if (i < n)
        tile[l] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    float doubled = tile[l] > 10 ? 2 * tile[l] : 0;
    if (i < n)
        out[i] = doubled;
}

int first_of(int used, int unused) {
    return used;
}

kernel void passed_and_ignored(global int *out) {
    int nothing;
    out[get_global_id(0)] = first_of(3, nothing);
}

kernel void set_by_the_library(global float *out) {
    float cosine, whole;
    int exponent;
    float sum = sincos(1.0f, &cosine) + fract(2.5f, &whole) + frexp(8.0f, &exponent);
    out[get_global_id(0)] = sum + cosine + whole + exponent;
}

// run: 64/16 256 256,unset 256,unset
kernel void copies_unwritten_memory(global int *out, global int *to, global const int *from) {
    int moved = from[get_global_id(0)];
    to[get_global_id(0)] = moved;
    out[get_global_id(0)] = 1;
}

// run: 64/16 256 256,unset
kernel void reads_what_it_wrote(global int *out, global int *scratch) {
    scratch[get_global_id(0)] = 4;
    out[get_global_id(0)] = scratch[get_global_id(0)] + 1;
}

kernel void rest_of_an_initialiser(global int *out) {
    int values[300] = {get_global_id(0)};
    out[get_global_id(0)] = values[4 * get_global_id(0)];
}
