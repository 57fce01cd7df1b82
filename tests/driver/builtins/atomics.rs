//! The atomic functions, with every work-item of several groups on one address.

use half::f16;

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

#[test]
fn atomic_halves_lose_no_update_and_spare_their_neighbours() {
    let source = "kernel void k(global atomic_half *h, global half *swapped) {
        int i = get_global_id(0);
        local atomic_half count[3];
        if (get_local_id(0) < 3) atomic_init(count + get_local_id(0), 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(count + 1 + i % 2, 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(h, atomic_load(count + 1) + atomic_load(count + 2) - atomic_load(count) - 49);
        atomic_fetch_sub_explicit(h + 1, 0.5h, memory_order_relaxed);
        atomic_fetch_min(h + 2, i ? (half)-i : (half)NAN), atomic_fetch_max(h + 3, i);
        if (i == 7) atomic_store(h + 5, atomic_exchange(h + 6, 2) + atomic_fetch_add(h + 6, 1));
        if (i == 900) ((global half *)h)[4] = 9;
        swapped[i] = atomic_exchange((global atomic_half *)swapped + i, 0) + 1;
    }";
    let halves = |numbers: &[f32]| numbers.iter().copied().map(f16::from_f32).collect::<Vec<_>>();
    let (before, after) =
        ([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], [1000.0, -500.0, -999.0, 999.0, 9.0, 3.0, 3.0]);
    contended(source)
        .update(&halves(&before), &halves(&after))
        .update(&halves(&[3.0; ITEMS]), &halves(&[4.0; ITEMS]))
        .hot_too()
        .run();
}

/// Each result is the old value, which is 6 for the first function and what the one before left for the others.
#[test]
fn every_atomic_gives_the_old_value_in_each_type_space_order_and_scope() {
    const OLDER: &str = "add(p, 3), sub(p, 2), inc(p), dec(p), min(p, 5), max(p, 12), and(p, 6), or(p, 3), \
        xor(p, 9), xchg(p, 1), cmpxchg(p, 1, 8), cmpxchg(p, 1, 2), add(p, 0)";
    const OLDER_RESULTS: &[i32] = &[6, 9, 7, 8, 7, 5, 12, 4, 7, 14, 1, 8, 8];
    const NEWER: &str = "fetch_add_explicit(a, 3, memory_order_acq_rel, memory_scope_work_group), \
        fetch_sub_explicit(a, 2, memory_order_release, memory_scope_sub_group), \
        fetch_min_explicit(a, 5, memory_order_acquire, memory_scope_device), \
        fetch_max_explicit(a, 12, memory_order_seq_cst, memory_scope_all_devices), \
        exchange_explicit(a, 1, memory_order_relaxed, memory_scope_all_svm_devices), \
        load_explicit(a, memory_order_acquire)";
    const NEWER_RESULTS: &[i32] = &[6, 9, 7, 5, 12, 1];
    let older = ["int", "uint", "long", "ulong"].map(|ty| (ty, "atom", OLDER, OLDER_RESULTS));
    let newer = ["int", "uint", "long", "ulong", "half", "float", "double"]
        .map(|ty| (ty, "atomic", NEWER, NEWER_RESULTS));
    for (ty, prefix, calls, results) in older.into_iter().chain(newer) {
        let stores: String = calls
            .split("), ")
            .map(|call| format!("*out++ = {prefix}_{});", call.trim_end_matches(')')))
            .collect();
        let source = format!(
            "#define TRY(space, cell) {{ space {ty} *p = cell; space atomic_{ty} *a = (space void *)p; \
                atomic_store_explicit(a, 6, memory_order_release); \
                atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device); {stores} }}
            kernel void k(global int *out, global {ty} *far, local {ty} *near) {{
                TRY(global, far) TRY(local, near) TRY(generic, near + 1)
            }}"
        );
        Test::new(source)
            .options("-cl-std=CL3.0 -Werror")
            .expect(&results.repeat(3))
            .buffer(&[0u64])
            .local_memory(16)
            .run();
    }
}
