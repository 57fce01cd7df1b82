"""Barriers under control flow."""

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal as same

from support import build, case, i32, run, u32


@case
def test_conditional_barriers_in_nested_loops():
    program = build("""kernel void k(global int *o, int a, int b) {
        local int t[8];
        int l = get_local_id(0), v = l;
        for (int i = 0; i < 3; i++)
            for (int j = 0; j <= i; j++) {
                if (a > j) {
                    t[l] = v; barrier(CLK_LOCAL_MEM_FENCE);
                    v += t[7 - l]; barrier(CLK_LOCAL_MEM_FENCE);
                }
                if (b > i) barrier(CLK_GLOBAL_MEM_FENCE);
                o[l] += v + l;
            }
        if (b) barrier(CLK_GLOBAL_MEM_FENCE);
        o[l] += 1;
    }""")
    for a, b in (0, 0), (0, 2), (1, 0), (2, 3):
        v, want = np.arange(8), 1
        for j in 0, 0, 1, 0, 1, 2:
            v = v + v[::-1] if a > j else v
            want = want + v + np.arange(8)
        same(run(program, (8,), (8,), np.zeros(8, i32), i32(a), i32(b)), want)


@case
def test_early_return_and_bounds_checks_around_barriers():
    program = build("""kernel void k(global int *o, global const int *x, int n) {
        local int hit;
        int g = get_global_id(0);
        if (get_group_id(0) * 64 >= n) return;
        if (get_local_id(0) == 0) hit = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (g < n && x[g] % 50 == 49) atomic_add(&hit, x[g]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (g >= n) return;
        o[g] = hit + g;
    }""")
    g = np.arange(256, dtype=i32)
    for n in 1, 64, 65, 150:
        hits = np.where((g < n) & (g % 50 == 49), g, 0).reshape(4, 64).sum(1).repeat(64)
        same(run(program, (256,), (64,), np.full(256, -1, i32), g, i32(n)), np.where(g < n, hits + g, -1))


@case
def test_barriers_in_called_functions_inside_a_switch():
    source = """
    int fetch(local int *t, int v, int from) {
        t[get_local_id(0)] = v;
        barrier(CLK_LOCAL_MEM_FENCE);
        v = t[from & 15];
        barrier(CLK_LOCAL_MEM_FENCE);
        return v;
    }
    kernel void k(global int *o) {
        local int t[16];
        int l = get_local_id(0), v = l * l, kept = l;
        if (l == 0) v = 500;
        switch (get_group_id(0)) {
        case 0: v = fetch(t, v, l + 1);
        case 1: v += fetch(t, v, 15 - l); break;
        case 2: break;
        default: v = fetch(t, v, 0);
        }
        if (l == 0) kept = -9;
        o[get_global_id(0)] = v * 100 + kept;
    }"""
    l = np.arange(16)
    v = np.where(l, l * l, 500)
    w = np.roll(v, -1)
    want = np.array([w + w[::-1], v + v[::-1], v, np.full(16, 500)]) * 100 + np.where(l, l, -9)
    same(run(source, (64,), (16,), np.zeros((4, 16), i32)), want)


@case
def test_strided_loop_then_tree_reduction():
    program = build("""kernel void k(global int *o, global const int *x, uint n, local int *best) {
        uint l = get_local_id(0), size = get_local_size(0);
        int mine = INT_MIN;
        for (uint i = l; i < n; i += size) mine = max(mine, x[i]);
        best[l] = mine;
        for (uint gap = 1; gap < size; gap <<= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (!(l & (2 * gap - 1)) && l + gap < size) best[l] = max(best[l], best[l + gap]);
        }
        if (l == 0) *o = best[0];
    }""")
    x = np.arange(1000, dtype=i32) * 7 - 5000
    for n in 1, 37, 100, 1000:
        same(run(program, (100,), (100,), i32([0]), x, u32(n), cl.LocalMemory(400)), x[n - 1])
