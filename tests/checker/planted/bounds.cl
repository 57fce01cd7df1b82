// Stray accesses. See cases.py for the comments that say how a kernel is run and where its bug is.

kernel void read_past_end(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[i + 1]; // <- out-of-bounds
}

kernel void write_before_start(global int *out) {
    int i = get_global_id(0);
    out[i - 1] = i; // <- out-of-bounds
}

// run: 80/16
kernel void rounded_up_launch(global int *out) {
    out[get_global_id(0)] = 1; // <- out-of-bounds
}

kernel void index_lands_in_another_buffer(global int *out, global int *other) {
    long gap = other - out;
    out[gap + get_global_id(0)] = 1; // <- out-of-bounds
}

kernel void huge_index(global int *out) {
    uint below = get_global_id(0) - 1;
    out[below] = 1; // <- out-of-bounds
}

kernel void vector_load_straddles_the_end(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = vload4(0, in + i).x; // <- out-of-bounds
}

kernel void local_halo(global int *out) {
    local int tile[16];
    size_t l = get_local_id(0);
    tile[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[l + 1]; // <- out-of-bounds
}

// run: 64/16 local=32
kernel void local_argument_too_small(local int *tile) {
    tile[get_local_id(0)] = 1; // <- out-of-bounds
}

kernel void private_off_by_one(global int *out) {
    int counts[4];
    for (int k = 0; k <= 4; k++)
        counts[k] = k; // <- out-of-bounds
    out[get_global_id(0)] = counts[get_global_id(0) & 3];
}

void fill(int *values, int count) {
    for (int k = 0; k < count; k++)
        values[k] = k; // <- out-of-bounds
}

kernel void private_overflow_in_a_callee(global int *out) {
    int roomy[8], tight[4];
    fill(roomy, 8);
    fill(tight, 8);
    out[get_global_id(0)] = roomy[7] + tight[get_global_id(0) & 3];
}

constant int weights[3] = {1, 2, 1};

kernel void constant_table(global int *out) {
    out[get_global_id(0)] = weights[get_global_id(0) & 3]; // <- out-of-bounds
}

// run: 64/16 256 128
kernel void constant_argument(global int *out, constant int *table) {
    out[get_global_id(0)] = table[get_global_id(0)]; // <- out-of-bounds
}

typedef struct {
    global int *rows[2];
} View;

// run: 64/16 256 128
kernel void pointer_kept_in_memory(global int *large, global int *small) {
    View view = {{large, small}};
    size_t i = get_global_id(0);
    view.rows[i & 1][i] = 1; // <- out-of-bounds
}

// run: 64/16 64,zero
kernel void atomic_past_the_bins(global int *bins, global const int *in) {
    atomic_inc(&bins[in[get_global_id(0)] % 17]); // <- out-of-bounds
}

// run: 64/16 256 null
kernel void null_argument(global int *out, global const int *optional) {
    out[get_global_id(0)] = optional[get_global_id(0)]; // <- null-pointer
}

// run: 8/8
kernel void misaligned_vector(global int *out, global const int *in) {
    int4 four = *(global const int4 *)(in + get_global_id(0)); // <- misaligned
    out[get_global_id(0)] = four.x + four.w;
}

kernel void misaligned_word(global int *out, global const uchar *bytes) {
    out[get_global_id(0)] = *(global const int *)(bytes + get_global_id(0)); // <- misaligned
}

// run: 64/16 256,read-only
kernel void write_to_read_only(global int *in) {
    in[get_global_id(0)] = 0; // <- read-only
}

// run: 64/16 256,write-only
kernel void read_of_write_only(global int *out) {
    out[get_global_id(0)] += 1; // <- write-only
}

// run: 8x8/4x4 256 image=8x8
kernel void image_read_outside(global float *out, read_only image2d_t image) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[at.y * 8 + at.x] = read_imagef(image, at + (int2)(1, 0)).x; // <- out-of-bounds
}

// run: 8x8/4x4 image=8x4
kernel void image_write_outside(write_only image2d_t image) {
    write_imagef(image, (int2)(get_global_id(0), get_global_id(1)), 1.0f); // <- out-of-bounds
}

kernel void division_by_zero(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = 100 / in[i]; // <- division-by-zero
}

// run: 64/16 256 int=0
kernel void remainder_by_zero(global uint *out, uint period) {
    out[get_global_id(0)] = get_global_id(0) % period; // <- division-by-zero
}
