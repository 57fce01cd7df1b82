//! Kernels whose lanes may hold the components of a vector type.

use super::{ITEMS, floats, table, test};

#[test]
fn components_go_through_loops_and_branches_together() {
    for count in [4, 8, 16] {
        let source = format!(
            "kernel void k(global float{count} *y, global const float{count} *x, global int *flags, int rounds) {{
                int i = get_global_id(0);
                float{count} sum = y[i];
                for (int round = 0; round < rounds + i % 2; round++) sum += x[i + round] * x[round].s1;
                if (i % 3 == 0) sum -= x[i];
                y[i] = sum;
                flags[i] += 1;
            }}"
        );
        let x = floats((ITEMS + 4) * count);
        let answer = |at: usize| {
            let (i, start) = (at / count, x[at + 1]);
            let sum =
                (0..3 + i % 2).fold(start, |sum, round| sum + x[at + round * count] * x[round * count + 1]);
            if i % 3 == 0 { sum - x[at] } else { sum }
        };
        let (before, after) = (&x[1..][..ITEMS * count], table(ITEMS * count, answer));
        test(source, [ITEMS])
            .update(before, &after)
            .buffer(&x)
            .update(&[1; ITEMS], &[2; ITEMS])
            .scalar(3)
            .run();
    }
}

#[test]
fn components_that_trade_places_are_read_before_they_are_written() {
    let source = "kernel void k(global float4 *x, global const float4 *y) {
        size_t i = get_global_id(0);
        x[i] = x[i].wzyx * y[i] + (float4)(1, 2, 3, 4);
    }";
    let (x, y) = (floats(4 * ITEMS), floats(4 * ITEMS + 1).split_off(1));
    let expected = table(x.len(), |at| x[at ^ 3] * y[at] + (at % 4 + 1) as f32);
    test(source, [ITEMS]).update(&x, &expected).buffer(&y).run();
}

#[test]
fn the_later_of_two_overlapping_vector_stores_wins() {
    // A sine may call the host, so nothing is known of the addresses.
    let source = "kernel void k(global float *out, global const float4 *x, global const int *angle, int n) {
        size_t i = get_global_id(0);
        int at = 8 * i + (int)(3 * sin((float)angle[i]));
        float4 sum = 0;
        for (int j = 0; j < n; j++) sum += x[i * n + j] * x[i * n + j + 1];
        vstore4(sum, 0, out + at);
        vstore4(sum + 1, 0, out + at + 1);
    }";
    let x = floats(12 * ITEMS + 4);
    let sum = |first: usize| (0..3).map(|j| x[first + 4 * j] * x[first + 4 * j + 4]).sum::<f32>();
    let expected = table(8 * ITEMS, |at| match at % 8 {
        0 => sum(at / 8 * 12),
        place @ 1..=4 => sum(at / 8 * 12 + place - 1) + 1.0,
        _ => 0.0,
    });
    let before = vec![0f32; expected.len()];
    test(source, [ITEMS]).update(&before, &expected).buffer(&x).buffer(&[0; ITEMS]).scalar(3).run();
}
