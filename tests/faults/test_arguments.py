"""Kernel arguments and memory objects."""

import resource
import struct

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal as same

from support import MEM, NO_ROOM, case, device, download, f32, i32, queue, run, u32, unless_refused


@case
def test_struct_float3_and_null_arguments():
    source = """typedef struct { char c; long big; short s; float f; } mixed;
    kernel void k(global float *o, char tag, mixed m, float3 v, global int *absent, short last) {
        vstore8((float8)(tag, m.c, m.big >> 32, m.s, m.f, v), 0, o);
        o[8] = absent ? *absent : -1;
        o[9] = last;
    }"""
    mixed, v = struct.pack("b7xqh2xf", -2, 3 << 32, -4, 5.5), struct.pack("4f", 6, 7, 8, 0)
    got = run(source, (1,), None, np.zeros(10, f32), np.int8(1), mixed, v, None, np.int16(-10))
    same(got, [1, -2, 3, -4, 5.5, 6, 7, 8, -1, -10])


@case
def test_sub_buffer_of_a_barely_aligned_host_pointer():
    step = device().mem_base_addr_align // 32
    store = np.zeros(4 * step + 64, f32)
    host = store[(-store.ctypes.data % 128) // 4 + 1 :][: 4 * step]  # aligned for float and no more
    host[:] = want = np.arange(4 * step, dtype=f32)
    whole = cl.Buffer(queue().context, MEM.USE_HOST_PTR, hostbuf=host)
    run(
        "kernel void k(global float *x) { int g = get_global_id(0); vstore8(-vload8(g, x), g, x); }",
        (step // 4,),
        None,
        whole.get_sub_region(4 * step, 8 * step),
    )
    want[step : 3 * step] *= -1
    mapped, _ = cl.enqueue_map_buffer(queue(), whole, cl.map_flags.READ, 0, host.shape, f32)
    assert mapped.ctypes.data == host.ctypes.data
    same(host, want)


@case
def test_large_private_arrays_across_a_barrier():
    """64 KiB in each of 256 work-items: the right sums or an out-of-resources code, never a crash."""
    source = """kernel void k(global uint *o, uint stride) {
        uint table[16384], g = get_global_id(0), sum = 0;
        for (uint i = 0; i < 16384; i++) table[i * stride % 16384] = i + g;
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (uint i = 0; i < 16384; i++) sum += table[i];
        o[g] = sum;
    }"""
    want = 16384 * np.arange(512) + 16383 * 8192
    unless_refused(lambda: same(run(source, (512,), (256,), np.zeros(512, u32), u32(5)), want), *NO_ROOM)


@case
def test_mapped_buffers_are_freed():
    def cycle(times):
        for n in range(times):
            buffer = cl.Buffer(queue().context, MEM.ALLOC_HOST_PTR, 2 << 20)
            view, _ = cl.enqueue_map_buffer(queue(), buffer, cl.map_flags.WRITE, 0, (1 << 19,), i32)
            view[:] = n
            view.base.release(queue())
            assert download(buffer, i32)[-1] == n
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

    warm = cycle(20)
    growth = cycle(200) - warm
    assert growth < 64, f"grew by {growth} MiB"
