use super::{noise, table, test};

#[test]
fn work_items_that_have_returned_do_not_hold_up_a_barrier() {
    let source = "kernel void k(global uint *out, global const uint *x, uint n) {
        local uint row[50];
        uint l = get_local_id(0), g = get_global_id(0), sum = 0;
        if (g >= n) return;
        for (uint round = 0; round < x[get_group_id(0)] % 4; round++) {
            row[l] = x[g] + round;
            barrier(CLK_LOCAL_MEM_FENCE);
            sum += row[l / 2];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[g] = sum;
    }";
    let (x, n) = (noise(2100), 2063);
    let sum = |g: usize| {
        (0..x[g / 50] % 4)
            .fold(0u32, |sum, round| sum.wrapping_add(x[g - g % 50 + g % 50 / 2].wrapping_add(round)))
    };
    test(source, [2100]).local([50]).expect(&table(n, sum)).buffer(&x).scalar(n as u32).run();
}

#[test]
fn values_that_trade_places_survive_barriers_in_a_loop() {
    let source = "kernel void k(global uint2 *out, global const uint *x, int rounds) {
        uint a = x[get_global_id(0)], b = get_local_id(0);
        for (int i = 0; i < rounds; i++) {
            uint next = a * 3 + b;
            barrier(CLK_LOCAL_MEM_FENCE);
            b = a;
            a = next;
        }
        out[get_global_id(0)] = (uint2)(a, b);
    }";
    let x = noise(2100);
    let pair =
        |g: usize| (0..7).fold([x[g], g as u32 % 30], |[a, b], _| [a.wrapping_mul(3).wrapping_add(b), a]);
    test(source, [2100]).local([30]).expect(table(2100, pair).as_flattened()).buffer(&x).scalar(7).run();
}

#[test]
fn a_tree_is_summed_at_every_size() {
    let source = "kernel void k(global uint *sums, global const uint *x, local uint *part) {
        uint l = get_local_id(0);
        part[l] = x[get_global_id(0)];
        for (uint left = get_local_size(0); left > 1; left = (left + 1) / 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l < left / 2) part[l] += part[l + (left + 1) / 2];
        }
        if (l == 0) sums[get_group_id(0)] = part[0];
    }";
    for size in [1, 2, 7, 30, 64, 100, 1024] {
        let x = noise(2048usize.next_multiple_of(size));
        let sums: Vec<u32> =
            x.chunks(size).map(|group| group.iter().fold(0, |sum: u32, &x| sum.wrapping_add(x))).collect();
        test(source, [x.len()]).local([size]).expect(&sums).buffer(&x).local_memory(4 * size).run();
    }
}

#[test]
fn a_private_array_lives_across_a_barrier() {
    let source = "kernel void k(global uint *out, global const uint *x) {
        uint own[40], g = get_global_id(1) * get_global_size(0) + get_global_id(0);
        for (uint i = 0; i < 40; i++) own[(i + x[g] % 8) % 40] = g + i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[g] = own[x[g] % 40];
    }";
    let x = noise(60 * 36);
    let expected = table(x.len(), |g| g as u32 + (x[g] % 40 + 40 - x[g] % 8) % 40);
    test(source, [60, 36]).local([6, 3]).expect(&expected).buffer(&x).run();
}

#[test]
fn what_was_read_under_a_lock_stays_apart_across_a_barrier() {
    let source = "kernel void k(global uint *out) {
        local atomic_int lock;
        local uint next;
        if (get_local_id(0) == 0) {
            atomic_init(&lock, 0);
            next = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_exchange(&lock, 1)) {}
        uint mine = next++;
        atomic_store(&lock, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_group_id(0) * 30 + mine] = mine + next;
    }";
    let expected = table(2100, |g| g as u32 % 30 + 30);
    test(source, [2100]).options("-cl-std=CL3.0").local([30]).expect(&expected).run();
}
