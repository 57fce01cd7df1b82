"""Builtins at their edge cases."""

import subprocess

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose as close, assert_array_equal as same

from support import case, device, f32, i32, need, queue, run, spawn


@case
def test_integer_division_by_zero_spares_the_host():
    source = """kernel void k(global int2 *o, global const int *a, global const int *b) {
        int g = get_global_id(0);
        o[g] = (int2)(a[g] / b[g], a[g] % b[g]);
    }"""
    got = run(source, (4,), None, np.zeros((4, 2), i32), i32([7, 9, -(2**31), -17]), i32([2, 0, -1, 5]))
    same(got[[0, 3]], [[3, 1], [-3, -2]])  # The other two values are unspecified.


@case
def test_maths_edge_values_and_half_rounding():
    source = """kernel void k(global float *o, global half *h, global const float *x) {
        vstore8((float8)(sin(x[0]), pow(x[1], 3.0f), pown(x[1], -2), rootn(x[1] * 4, 3), fmod(x[0], 7.0f),
                         ldexp(x[1], 126), round(x[2]), rint(x[2])), 0, o);
        for (int i = 0; i < 4; i++) vstore_half(x[3 + i], i, h);
        o[8] = vload_half(1, h);
    }"""
    x, h = f32([3e20, -2, 2.5, 2049, 2051, 65520, 1e-7]), np.zeros(4, np.float16)
    big = float(x[0])
    close(
        run(source, (1,), None, np.zeros(9, f32), h, x),
        [np.sin(big), -8, 0.25, -2, big % 7, -(2.0**127), 3, 2, 2052],
        rtol=2e-6,
    )
    same(h, [2048, 2052, np.inf, 2.0**-23])


def print_from_kernel():
    run(
        r"""kernel void k(int n) {
        printf("%5d|%-4x|%+.2f|%s|%c|%%|%ld\n", n, 255, n / 8.0f, "ok", 'z', (long)n << 33);
        printf("%v4hld %.1v2hlf %v3hhu\n", (int4)(n, 1, 2, 3), (float2)(0.5f, n), (uchar3)(1, 2, 250));
    }""",
        (1,),
        None,
        i32(-6),
    )
    queue().finish()


@case
def test_printf_scalars_and_vectors():
    text = spawn(print_from_kernel, stdout=subprocess.PIPE, text=True).communicate()[0]
    assert text == "   -6|ff  |-0.75|ok|z|%|-51539607552\n-6,1,2,3 0.5,-6.0 1,2,250\n", text


@case
def test_image_reads_outside_the_edge():
    need(device().image_support)
    pixels = np.arange(1, 25, dtype=f32).reshape(2, 3, 4)
    source = """kernel void k(global float4 *o, read_only image2d_t image) {
        const sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        const sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        int x = get_global_id(0), y = get_global_id(1);
        o[y * 7 + x] = read_imagef(image, edge, (int2)(x - 2, y - 2));
        o[42 + y * 7 + x] = read_imagef(image, border, (int2)(x - 2, y - 2));
    }"""
    got = run(
        source, (7, 6), None, np.zeros((2, 6, 7, 4), f32), cl.image_from_array(queue().context, pixels, 4)
    )
    same(got, [np.pad(pixels, [(2, 2), (2, 2), (0, 0)], mode) for mode in ("edge", "constant")])
