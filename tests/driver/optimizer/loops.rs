use super::{ITEMS, floats, noise, table, test};

#[test]
fn a_strided_loop_ends_at_any_bound() {
    let source = "kernel void k(global uint *x, uint n) {
        for (uint i = get_global_id(0); i < n; i += get_global_size(0)) x[i] += i;
    }";
    let x = noise(7000);
    for n in [0, 5, 2085, 6999] {
        let expected = table(7000, |i| x[i].wrapping_add(if i < n { i as u32 } else { 0 }));
        test(source, [ITEMS]).update(&x, &expected).scalar(n as u32).run();
    }
}

#[test]
fn rows_of_any_length_are_summed_in_batches() {
    let source = "kernel void k(global float *sums, global const int *ends, global const float *x) {
        int row = get_global_id(0);
        sums[row] = 1;
        for (int i = row; i <= ends[row]; i++) sums[row] += x[i];
    }";
    let (x, lengths) = (floats(ITEMS + 16), noise(ITEMS));
    let ends = table(ITEMS, |row| row as i32 + (lengths[row] % 14) as i32 - 3);
    let sums = table(ITEMS, |row| 1.0 + (row as i32..=ends[row]).map(|i| x[i as usize]).sum::<f32>());
    test(source, [ITEMS]).expect(&sums).buffer(&ends).buffer(&x).run();
}

#[test]
fn a_loop_that_never_runs_touches_nothing() {
    let source = "kernel void k(global int *out, global int *null, global const int *counts) {
        int i = get_global_id(0);
        for (int j = 0; j < counts[i]; j++) null[i] += null[0] ^ j;
        out[i] = i;
    }";
    test(source, [ITEMS]).expect(&table(ITEMS, |i| i as i32)).scalar(0usize).buffer(&[0; ITEMS]).run();
}

#[test]
fn one_work_item_runs_its_iterations_side_by_side() {
    let source = "kernel void k(global long *totals, global int *y, global const int *x, int from, int n) {
        int least = 0, mixed = 9, place = 3;
        long sum = 1;
        for (int i = from; i < n; i++, place += 2) {
            sum += x[i], least = min(least, x[i]), mixed ^= x[i] + place;
            if (x[i] & 1) y[i] = x[i] / 2;
        }
        vstore4((long4)(sum, least, mixed, place), 0, totals);
    }";
    let x: Vec<i32> = noise(300).iter().map(|&bits| bits as i32 >> 1).collect();
    for range in [0..0, 3..30, 5..69, 1..300] {
        let part = &x[range.clone()];
        let mixed = part.iter().zip((3..).step_by(2)).fold(9, |mixed, (x, place)| mixed ^ (x + place));
        let sum = part.iter().fold(1, |sum, &x| sum + i64::from(x));
        let totals = [
            sum,
            part.iter().fold(0, |least, &x| x.min(least)).into(),
            mixed.into(),
            3 + 2 * part.len() as i64,
        ];
        let y = table(300, |i| if range.contains(&i) && x[i] & 1 == 1 { x[i] / 2 } else { 0 });
        test(source, [1])
            .expect(&totals)
            .update(&[0; 300], &y)
            .buffer(&x)
            .scalar(range.start as i32)
            .scalar(range.end as i32)
            .run();
    }
}

#[test]
fn iterations_that_depend_on_each_other_keep_their_order() {
    for step in ["x[i] = x[i - 1] + 1", "x[i] = x[i - gap] + 1", "x[i] = ++x[0]", "x[i] = last += 1"] {
        let source = format!(
            "kernel void k(global int *x, int gap, int n) {{ int last = 0; for (int i = 1; i < n; i++) {step}; x[0] = 0; }}"
        );
        test(source, [1]).update(&[0; 200], &table(200, |i| i as i32)).scalar(1).scalar(200).run();
    }
}

#[test]
fn an_inner_loop_sees_the_bound_that_the_outer_one_writes() {
    let source = "kernel void k(global int *sums, global int *counts, global const int *x, int n) {
        int g = get_global_id(0);
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < counts[g]; j++) sums[g] += x[j];
            counts[g] = i + 1;
        }
    }";
    let test = test(source, [ITEMS]).update(&[7; ITEMS], &[27; ITEMS]).update(&[0; ITEMS], &[5; ITEMS]);
    test.buffer(&[1, 2, 3, 4]).scalar(5).run();
}

#[test]
fn a_shift_count_wraps_in_a_loop_that_never_repeats() {
    let source = "kernel void k(global ulong *out, global const uint *in) {
        uint g = get_global_id(0), x = in[g], none = 0, all = 32, three = 35, high, left, right;
        ulong last = -1, top;
        for (int once = 1;; none++, all--, three++, last++) {
            high = x >> three << three;
            left = x << none, right = x >> all;
            top = (ulong)x << last;
            if (once) break;
        }
        vstore3((ulong3)(x - high, left + right, top << 3), g, out);
    }";
    test(source, [2]).expect(&[5u64, 202, 0, 6, 204, 0]).buffer(&[101u32, 102]).run();
}
