"""Faults that pyvkfft, ArrayFire, ASL, pyFAI and clFFT met on other drivers."""

import os
import time

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose as close, assert_array_equal as same

from support import (
    bind,
    build,
    case,
    device,
    f32,
    i32,
    need,
    queue,
    run,
    scratch,
    slow_case,
    smoke,
    spawn,
    u32,
    upload,
)


@slow_case
def test_processes_share_one_cold_cache():
    children = [spawn(smoke, 3, 100 + n) for n in range(8)]
    codes = [child.wait() for child in children]
    assert codes == [0] * 8, codes


@case
def test_required_group_of_30_with_local_float2_and_fma():
    source = """
    kernel __attribute__((reqd_work_group_size(30, 1, 1)))
    void k(global float2 *o, global const float2 *x, global const float2 *root) {
        __local float2 row[30];
        uint l = get_local_id(0), g = get_global_id(0);
        row[l] = x[g];
        barrier(CLK_LOCAL_MEM_FENCE);
        float2 sum = 0;
        for (uint j = 0; j < 30; j++) {
            float2 w = root[j * l % 30];
            sum = fma(row[j].xx, w, fma(row[j].yy, (float2)(-w.y, w.x), sum));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        row[29 - l] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        o[g] = row[l];
    }"""
    x = np.random.default_rng(1).normal(size=(4, 60)).astype(f32).view(np.complex64)
    roots = np.exp(-2j * np.pi * np.arange(30) / 30).astype(np.complex64)
    close(run(source, (120,), (30,), np.zeros_like(x), x, roots), np.fft.fft(x)[:, ::-1], atol=1e-4)


def complex_doubles_from_binary():
    program = cl.Program(queue().context, [device()], [scratch("program.bin").read_bytes()]).build()
    z = np.random.default_rng(2).normal(size=128).view(complex)
    got = run(program, (64,), None, z.copy(), np.complex128(0.5 - 3j))
    close(got, z * z / (0.5 - 3j), rtol=1e-13)


@case
def test_binary_round_trip_with_complex_doubles():
    need(device().double_fp_config)
    scratch("program.bin").write_bytes(
        build("""
    typedef struct { double re, im; } cplx;
    cplx mul(cplx a, cplx b) { return (cplx){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
    kernel void k(global cplx *z, cplx d) {
        double n = d.re * d.re + d.im * d.im;
        cplx v = z[get_global_id(0)], inverse = {d.re / n, -d.im / n};
        z[get_global_id(0)] = mul(mul(v, v), inverse);
    }""").binaries[0]
    )
    elsewhere = dict(os.environ, XDG_CACHE_HOME=str(scratch("other cache")))
    assert spawn(complex_doubles_from_binary, env=elsewhere).wait() == 0


@case
def test_native_rsqrt_of_double():
    need(device().double_fp_config)
    x = np.linspace(0.25, 900, 64)
    source = "kernel void k(global double *x) { x[get_global_id(0)] = native_rsqrt(x[get_global_id(0)]); }"
    close(run(source, (64,), None, x.copy()), x**-0.5, rtol=2e-3)


@case
def test_zero_cast_to_event_in_async_copy():
    source = """kernel void k(global int *x) {
        local int tile[12];
        global int *mine = x + 12 * get_group_id(0);
        event_t done = (event_t)0;
        done = async_work_group_copy(tile, mine, 12, (event_t)0);
        wait_group_events(1, &done);
        tile[get_local_id(0)] *= -3;
        barrier(CLK_LOCAL_MEM_FENCE);
        done = async_work_group_copy(mine, tile, 12, (event_t)0);
        wait_group_events(1, &done);
    }"""
    same(run(source, (60,), (12,), np.arange(60, dtype=i32)), np.arange(60) * -3)


@case
def test_fp64_disable_pragma():
    source = """#pragma OPENCL EXTENSION cl_khr_fp64 : disable
    kernel void k(global float *x) { x[get_global_id(0)] = x[get_global_id(0)] * 0.5 + 2.; }"""
    same(run(source, (16,), None, np.arange(16, dtype=f32)), np.arange(16) / 2 + 2)


@case
def test_static_functions_with_storage_class_pragma():
    source = """#pragma OPENCL EXTENSION cl_clang_storage_class_specifiers : enable
    static int twice(int v) { return 2 * v; }
    static inline int odd(int v) { return twice(v) + 1; }
    kernel void k(global int *o) { o[get_global_id(0)] = odd(get_global_id(0)); }"""
    same(run(source, (16,), None, np.zeros(16, i32)), np.arange(16) * 2 + 1)


@case
def test_shuffle_and_shuffle2():
    source = """kernel void k(global float8 *o, global const float4 *x, global const uint8 *mask) {
        o[0] = shuffle(x[0], *mask);
        o[1] = shuffle2(x[0], x[1], *mask);
        o[2] = (float8)(shuffle(x[1], (uint4)(3, 2, 1, 0)), shuffle2(x[0], x[1], (uint4)(0, 4, 1, 5)));
    }"""
    x, mask = np.arange(10, 18, dtype=f32), u32([7, 0, 5, 2, 9, 14, 3, 260])
    want = [x[mask % 4], x[mask % 8], x[[7, 6, 5, 4, 0, 4, 1, 5]]]
    same(run(source, (1,), None, np.zeros((3, 8), f32), x, mask), want)


@case
def test_define_and_include_options_with_a_space_after_the_flag():
    scratch("inc").mkdir()
    scratch("inc/base.h").write_text("#define BASE (40 + X)\n")
    source = '#include "base.h"\nkernel void k(global int *o) { *o = BASE + Y; }'
    program = build(source, f"-D X=1 -D Y=300 -I {scratch('inc')}")
    same(run(program, (1,), None, i32([0])), [341])


@case
def test_float2_pointer_converts_to_float4_pointer():
    source = """kernel void k(global float2 *pairs) {
        global float4 *quads = pairs;
        quads[get_global_id(0)] = quads[get_global_id(0)].wzyx;
    }"""
    x = np.arange(32, dtype=f32).reshape(8, 4)
    same(run(source, (8,), None, x.copy()), x[:, ::-1])


@case
def test_unknown_attribute_is_ignored():
    source = """__attribute__((vendor_hint(2))) int next(int v) { return v + 1; }
    kernel void k(global int *o, constant int *c __attribute__((max_constant_size(64)))) {
        *o = next(c[1]);
    }"""
    same(run(source, (1,), None, i32([0]), i32([5, 8])), [9])


@case
def test_profiling_times_are_ordered():
    q = cl.CommandQueue(queue().context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    x = np.ones(1 << 18, f32)
    buffer = upload(x)
    kernel = bind(build("kernel void k(global float *x) { x[get_global_id(0)] += 1; }"), buffer)
    began = time.monotonic_ns()
    events = [
        cl.enqueue_copy(q, buffer, x, is_blocking=False),
        *(cl.enqueue_nd_range_kernel(q, kernel, x.shape, None) for _ in range(4)),
        cl.enqueue_copy(q, x, buffer),
    ]
    q.finish()
    wall, previous = time.monotonic_ns() - began, 0
    for p in (event.profile for event in events):
        assert 0 <= p.queued <= p.submit <= p.start <= p.end < 1 << 63, (p.queued, p.submit, p.start, p.end)
        assert previous <= p.start
        previous = p.end
    assert 0 < previous - events[0].profile.start <= wall * 1.05
    same(x, 5)
