"""Measures how much a process grows when it runs a kernel on two buffers, as a multiple of their size.

ferrocl check -- python3 memory.py [CASE]      one case, or each in a process of its own
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

BYTES = 8 << 20

SOURCE = """
// A permutation of the numbers below `n`, which is a power of two.
uint scatter(uint i, uint n) {
    i = i * 0x9E3779B1 & n - 1;
    return (i ^ i >> 9) * 0x85EBCA6B & n - 1;
}

kernel void copy_floats(global float *a, global const float *b, uint n) {
    a[get_global_id(0)] = b[get_global_id(0)];
}

kernel void update_floats(global float *a, global float *b, uint n) {
    a[get_global_id(0)] += b[get_global_id(0)]++;
}

kernel void update_bytes(global uchar *a, global uchar *b, uint n) {
    a[get_global_id(0)] += b[get_global_id(0)]++;
}

kernel void share_bytes(global uchar *a, global uchar *b, uint n) {
    uint i = get_global_id(0);
    a[i] = b[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (a[i ^ 1] != b[i ^ 1]) printf("wrong");
}

// Cells are split late, in a random order. Then any group reads any byte, which is a race.
kernel void scatter_bytes(global uchar *a, global uchar *b, uint n) {
    uint i = get_global_id(0), to = scatter(i, n), from = scatter(to, n);
    if (i < n / 16) vstore2(vload2(to / 2, a), to / 2, b), vstore2(vload2(from / 2, b), from / 2, a);
    switch (i % 3) {
    case 0: a[to] = b[from], b[to] = a[from]; break;
    case 1: b[to] = a[from], a[to] = b[from]; break;
    default: a[to] = b[from] + 1, b[to] = a[from] + 1;
    }
}

// No group is like the one before.
kernel void tiny_groups(global uchar *a, global uchar *b, uint n) {
    uint i = get_global_id(0);
    a[i] = b[i] = i;
    if (i % 2) barrier(CLK_GLOBAL_MEM_FENCE);
    if (a[i ^ 2] != b[i ^ 2]) printf("wrong");
}

// Every access waits for an atomic that comes only at the end.
kernel void one_group(global uchar *a, global uchar *b, uint n) {
    local int done;
    done = 0;
    for (uint i = get_local_id(0); i < n; i += get_local_size(0)) a[i] = b[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < n; i += get_local_size(0))
        if (a[i ^ 1] != b[i ^ 1]) printf("wrong");
    barrier(CLK_LOCAL_MEM_FENCE);
    if (atomic_inc(&done) < 0) printf("wrong");
}
"""

# The global and the local size of each kernel.
CASES = {
    "copy_floats": (BYTES // 4, 256),
    "update_floats": (BYTES // 4, 256),
    "update_bytes": (BYTES, 256),
    "share_bytes": (BYTES, 256),
    "scatter_bytes": (BYTES, 256),
    "tiny_groups": (BYTES, 1),
    "one_group": (256, 256),
}


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])


def growth(name):
    """From before the program is built and the buffers are made, to the peak."""
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, before = cl.CommandQueue(context), resident("VmRSS")
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(cache_dir=False), name)
    buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, BYTES) for _ in range(2)]
    for buffer in buffers:
        cl.enqueue_fill_buffer(queue, buffer, np.uint8(0), 0, BYTES)
    kernel(queue, *[(size,) for size in CASES[name]], *buffers, np.uint32(BYTES)).wait()
    return (resident("VmHWM") - before) / (2 * BYTES)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(sys.argv[1], f"{growth(sys.argv[1]):.2f}")
    else:
        for name in CASES:
            subprocess.run([sys.executable, __file__, name], check=True)
