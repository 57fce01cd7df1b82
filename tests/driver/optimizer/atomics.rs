use super::{ITEMS, noise, table, test};

#[test]
fn updates_of_one_place_each_get_their_own_old_value() {
    let source = "kernel void k(global uint *counter, global uint *tickets, global const uint *x) {
        size_t i = get_global_id(0);
        tickets[i] = x[i] % 3 ? atomic_add(counter, 2) : UINT_MAX;
    }";
    let x = noise(ITEMS);
    let takers = x.iter().filter(|&x| x % 3 != 0).count();
    let test =
        test(source, [ITEMS]).update(&[10u32], &[10 + 2 * takers as u32]).output::<u32>(ITEMS).buffer(&x);
    for outputs in test.run_each() {
        let mut tickets = outputs.get::<u32>(1);
        tickets.sort_unstable();
        assert_eq!(tickets[..takers], table(takers, |i| 10 + 2 * i as u32));
    }
}

#[test]
fn every_kind_of_update_of_one_place_is_combined() {
    let source = "kernel void k(global int *all, global const int *x) {
        int v = x[get_global_id(0)];
        if (v & 4) {
            atomic_sub(all, v), atomic_min(all + 1, v), atomic_max(all + 2, v), atomic_xor(all + 3, v);
            atomic_and(all + 4, v | 0x30), atomic_or(all + 5, v & 0xF00), atomic_min((global uint *)all + 6, v);
        }
    }";
    let x: Vec<i32> = bytemuck::cast_vec(noise(ITEMS));
    let expected = x.iter().filter(|&v| v & 4 != 0).fold(
        [0, 0, 0, 0, -1, 0, -1],
        |[a, b, c, d, e, f, g]: [i32; 7], &v| {
            [
                a.wrapping_sub(v),
                b.min(v),
                c.max(v),
                d ^ v,
                e & (v | 0x30),
                f | (v & 0xF00),
                (g as u32).min(v as u32) as i32,
            ]
        },
    );
    test(source, [ITEMS]).update(&[0, 0, 0, 0, -1, 0, -1], &expected).buffer(&x).run();
}

#[test]
fn lanes_that_collide_all_count() {
    let source = "kernel void k(global uint *total, global const uint *x) {
        local uint bins[4];
        size_t l = get_local_id(0);
        if (l < 4) bins[l] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l % 5) atomic_inc(&bins[x[get_global_id(0)] % 4]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < 4) atomic_add(&total[l], bins[l]);
    }";
    let x = noise(2100);
    let counts = table(4, |bin| (0..2100).filter(|i| i % 5 != 0 && x[*i] as usize % 4 == bin).count() as u32);
    test(source, [2100]).local([100]).update(&[0u32; 4], &counts).buffer(&x).run();
}

#[test]
fn locks_do_not_hang() {
    for (take, give) in [
        ("while (atomic_cmpxchg(lock, 0, 1)) {}", "atomic_xchg(lock, 0);"),
        (
            "bool mine = false; while (!mine) { if (!atomic_xchg(lock, 1)) mine = true; }",
            "atomic_xchg(lock, 0);",
        ),
        ("int ticket = atomic_inc(lock); while (lock[1] != ticket) {}", "atomic_inc(lock + 1);"),
        (
            "int seen; do { seen = *lock; } while (seen || atomic_cmpxchg(lock, seen, 1) != seen);",
            "atomic_xchg(lock, 0);",
        ),
    ] {
        let source = format!(
            "kernel void k(volatile global int *lock, volatile global int *sum) {{ {take} *sum += 1; {give} }}"
        );
        test(source, [64]).buffer(&[0; 2]).update(&[0], &[64]).run_each();
    }
}

#[test]
fn a_float_is_added_by_retrying() {
    let source = "kernel void k(volatile global int *sums) {
        volatile global int *sum = sums + get_global_id(0) % 2;
        int old, seen = *sum;
        do {
            old = seen;
            seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + 1));
        } while (seen != old);
    }";
    test(source, [ITEMS]).update(&[0f32; 2], &[1043.0, 1042.0]).run();
}

#[test]
fn small_buffers_that_are_only_accumulated_into_keep_what_they_held() {
    let source =
        "kernel void k(global uint *sums, global long *most, global int *mixed, global const uint *x) {
        uint v = x[get_global_id(0)];
        if (v & 8) atomic_add(&sums[v % 7], v); else atomic_dec(&sums[v % 7]);
        atom_max(&most[v % 3], -(long)v * 1000);
        atomic_add(mixed, 1), atomic_max(mixed + 1, v >> 1);
    }";
    let x = noise(50_000);
    let (mut sums, mut most) = ([5u32; 8], [i64::MIN, i64::MIN, 1, -9]);
    let (sums_before, most_before) = (sums, most);
    for &v in &x {
        sums[v as usize % 7] = sums[v as usize % 7].wrapping_add(if v & 8 != 0 { v } else { u32::MAX });
        most[v as usize % 3] = most[v as usize % 3].max(-i64::from(v) * 1000);
    }
    let mixed = [3 + x.len() as u32, x.iter().max().unwrap() >> 1];
    let test = test(source, [x.len()]).update(&sums_before, &sums).update(&most_before, &most);
    test.update(&[3u32, 0], &mixed).buffer(&x).run();
}

#[test]
fn an_accumulated_buffer_that_is_read_shows_the_updates() {
    let source = "kernel void k(volatile global uint *count, global uint *seen) {
        atomic_inc(count);
        seen[get_global_id(0)] = *count > 0;
    }";
    test(source, [ITEMS]).update(&[0u32], &[ITEMS as u32]).expect(&[1u32; ITEMS]).run();
}

/// Has every work-item count itself while it holds a lock. `own` is zeros, one for each.
fn count_under_lock(take: &str) {
    let source = format!(
        "kernel void k(volatile global int *lock, volatile global int *sum, global int *own) {{
            size_t i = get_global_id(0);
            {take}
            *sum += 1;
            atomic_xchg(lock, 0);
        }}"
    );
    test(source, [64]).buffer(&[0]).update(&[0], &[64]).buffer(&[0; 64]).run_each();
}

#[test]
fn a_lock_that_looks_like_a_retry_does_not_hang() {
    count_under_lock("int open = own[i]; while (atomic_cmpxchg(lock, open, 1) != open) {}");
    count_under_lock("int open; do open = own[i]; while (atomic_cmpxchg(lock, open, 1) != open);");
    count_under_lock(
        "int open;
        do { open = *lock; if (open & 1) open--; } while (atomic_cmpxchg(lock, open, open + 1) != open);",
    );
    count_under_lock(
        "int open = 0, seen; while ((seen = atomic_cmpxchg(lock, open, open | 1)) != open) open = seen & ~1;",
    );
}

#[test]
fn a_lock_whose_outcome_is_kept_in_memory_does_not_hang() {
    count_under_lock("own[i] = 1; while (own[i]) own[i] = atomic_xchg(lock, 1);");
    count_under_lock("while (!own[i]) if (!atomic_xchg(lock, 1)) own[i] = 1;");
}

#[test]
fn a_kept_address_of_a_counter_is_followed_through_choices_and_loops() {
    let context = crate::harness::context();
    for read in [
        "*(n > 5 ? x : old)",
        "*(n > 5 ? 0 : old)",
        "((global uchar *)old)[get_global_offset(0)]",
        "({ global uint *p = x; for (int i = 0; i < n; i++) { x[i + 1] = *p; p = old; } *p; })",
    ] {
        let source = format!(
            "kernel void k(global ulong *kept, global uint *counter, global uint *x, int n) {{
                if (get_global_id(0) != 0) return;
                global uint *old = (global uint *)*kept;
                atomic_add(counter, 7);
                *kept = {read};
            }}
            kernel void keep(global ulong *kept, global uint *counter, global uint *x, int n) {{
                *kept = (ulong)counter;
            }}"
        );
        let (kept, counter) = (context.buffer(&[0u64]).unwrap(), context.buffer(&[0u32]).unwrap());
        let x = context.buffer(&[0u32; 4]).unwrap();
        let (program, queue) = (context.build(source, "").unwrap(), context.queue().unwrap());
        for (name, items) in [("keep", 1), ("k", ITEMS)] {
            let mut kernel = program.kernel(name).unwrap();
            kernel.set_memory(0, &kept).and(kernel.set_memory(1, &counter)).unwrap();
            kernel.set_memory(2, &x).and(kernel.set_value(3, 2)).unwrap();
            queue.launch(&kernel, &ferrocl_client::Range::new(&[items], &[])).unwrap();
        }
        assert_eq!(queue.read::<u64>(&kept).unwrap(), [7], "{read}");
    }
}
