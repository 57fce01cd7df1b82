// Counts bytes straight into global memory, one to a work-item.
kernel void global_histogram(global uint *total, global const uchar *in) {
    atomic_inc(&total[in[get_global_id(0)]]);
}
