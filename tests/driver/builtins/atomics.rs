//! The atomic functions, with every work-item of several groups on one address.

use crate::harness::Test;

const ITEMS: usize = 1000;

fn contended(source: &str) -> Test {
    Test::new(source).options("-cl-std=CL3.0").global([ITEMS]).local([50])
}

#[test]
fn the_older_atomics_lose_no_update() {
    let source = "kernel void k(global int *a, global uint *u, global long *wide) {
        int i = get_global_id(0);
        local int count;
        count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&count);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(a, count), atomic_sub(a + 1, i), atomic_dec(a + 2);
        atomic_min(a + 3, 5 - i), atomic_max(a + 4, 5 - i), atomic_xor(a + 5, i + 1);
        atomic_max(u, 5u - i), atomic_or(u + 1, i), atomic_and(u + 2, ~i);
        for (uint seen = 0, old; (old = atomic_cmpxchg(u + 3, seen, seen + 2)) != seen;) seen = old;
        atom_add(wide, 1L << 32), atom_min(wide + 1, -((long)i << 32));
    }";
    contended(source)
        .update(&[0; 6], &[50_000, -499_500, -1000, -994, 5, 1000])
        .update(&[0, 0, 0xffff, 0], &[u32::MAX, 1023, 0xfc00, 2000])
        .update(&[0; 2], &[1000i64 << 32, -999 << 32])
        .run();
}

#[test]
fn c11_atomics_lose_no_update() {
    let source = "kernel void k(global atomic_uint *u, global atomic_float *f, global atomic_double *d) {
        uint i = get_global_id(0), seen = 0;
        atomic_fetch_add_explicit(u, i, memory_order_relaxed, memory_scope_device);
        while (!atomic_compare_exchange_weak(u + 1, &seen, seen + 3)) {}
        if (!atomic_flag_test_and_set((global atomic_flag *)u + 2)) atomic_fetch_add(u + 3, 1);
        atomic_fetch_add(f, 0.5f), atomic_fetch_min(f + 1, i ? -(float)i : NAN);
        atomic_fetch_sub(d, 0.25), atomic_fetch_max(d + 1, (double)i);
        if (i == 7) atomic_store(d + 2, atomic_exchange(d + 3, 2.0) + atomic_load(d + 3));
    }";
    contended(source)
        .update(&[0; 4], &[499_500u32, 3000, 1, 1])
        .update(&[0.0; 2], &[500f32, -999.0])
        .update(&[0.0, 0.0, 0.0, 1.0], &[-250f64, 999.0, 3.0, 2.0])
        .run();
}
