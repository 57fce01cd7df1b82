//! The functions that work-groups and sub-groups call together.

use super::PRELUDE;
use crate::harness::Test;

/// Gives a work-item's result from the values of its group and its place among them.
type Meaning = fn(&[i32], usize) -> i32;

const COLLECTIVES: &[(&str, Meaning)] = &[
    ("reduce_add(x)", |all, _| all.iter().sum()),
    ("reduce_min(x)", |all, _| *all.iter().min().unwrap()),
    ("scan_inclusive_max(x)", |all, own| *all[..=own].iter().max().unwrap()),
    ("scan_exclusive_add(x)", |all, own| all[..own].iter().sum()),
    ("all(x > -4)", |all, _| all.iter().all(|&x| x > -4).into()),
    ("any(x > 4)", |all, _| all.iter().any(|&x| x > 4).into()),
    ("broadcast(x, 0)", |all, _| all[0]),
];

/// Checks expressions over groups of a shape, whose work-items act together in runs of `together`.
fn check(ty: &str, shape: [usize; 2], together: usize, cases: &[(String, impl Fn(&[i32], usize) -> i32)]) {
    let size = shape[0] * shape[1];
    let inputs: Vec<i32> = (0..3 * size as i32).map(|i| i * i % 11 - 4).collect();
    let stores: String = cases.iter().map(|(expression, _)| format!("*out++ = {expression};\n")).collect();
    let source = format!(
        "{PRELUDE}kernel void k(global const int *in, global int *out) {{
            size_t i = get_global_linear_id();
            {ty} x = in[i];
            out += i * {};
            {stores}
        }}",
        cases.len()
    );
    let runs = inputs.chunks(size).flat_map(|group| group.chunks(together));
    let items = runs.flat_map(|run| (0..run.len()).map(move |own| (run, own)));
    let expected: Vec<i32> =
        items.flat_map(|(run, own)| cases.iter().map(move |case| case.1(run, own))).collect();
    let test = Test::new(source).options("-cl-std=CL3.0").global([shape[0], 3 * shape[1]]).local(shape);
    test.buffer(&inputs).expect(&expected).run();
}

fn collectives(scope: &str) -> Vec<(String, Meaning)> {
    COLLECTIVES.iter().map(|&(name, meaning)| (format!("{scope}_group_{name}"), meaning)).collect()
}

#[test]
fn work_group_collectives() {
    for (ty, shape) in [("int", [64, 1]), ("long", [7, 3]), ("float", [1, 1]), ("half", [30, 1])] {
        check(ty, shape, usize::MAX, &collectives("work"));
    }
}

#[test]
fn sub_group_collectives() {
    for (ty, shape) in [("int", [64, 1]), ("double", [7, 3]), ("short", [5, 1]), ("float", [8, 8])] {
        check(ty, shape, 16, &collectives("sub"));
    }
}

#[test]
fn sub_group_shuffles_and_ids() {
    let cases: [(&str, Meaning); 7] = [
        ("sub_group_ballot_bit_count((uint4)~0)", |_, _| 16),
        ("sub_group_clustered_rotate(x, -1, 4)", |all, own| all[own / 4 * 4 + (own + 3) % 4]),
        ("sub_group_shuffle(x, get_sub_group_size() - 1 - get_sub_group_local_id())", |all, own| {
            all[all.len() - 1 - own]
        }),
        ("sub_group_shuffle_xor(x, 5)", |all, own| all[own ^ 5]),
        ("sub_group_shuffle_up(x, get_sub_group_local_id() / 2)", |all, own| all[own - own / 2]),
        ("sub_group_shuffle_down(x, ~get_sub_group_local_id() & 1)", |all, own| all[own | 1]),
        ("get_num_sub_groups() * 100 + get_max_sub_group_size()", |_, _| 316),
    ];
    check("char", [20, 2], 16, &cases.map(|(expression, meaning)| (expression.to_owned(), meaning)));
}

#[test]
fn sub_group_functions_see_only_the_active_work_items() {
    fn active(all: &[i32]) -> impl Iterator<Item = i32> {
        all.iter().copied().filter(|&x| x > 0)
    }
    let cases: [(&str, Meaning); 9] = [
        ("elect()", |all, own| (active(&all[..own]).count() == 0).into()),
        ("broadcast_first(x)", |all, _| active(all).next().unwrap()),
        ("non_uniform_all(x > 0)", |_, _| 1),
        ("non_uniform_all_equal(x)", |all, own| active(all).all(|x| x == all[own]).into()),
        ("ballot_exclusive_scan(sub_group_ballot(x > 1))", |all, own| {
            active(&all[..own]).filter(|&x| x > 1).count() as i32
        }),
        ("ballot_find_msb(sub_group_ballot(1))", |all, _| all.iter().rposition(|&x| x > 0).unwrap() as i32),
        ("non_uniform_reduce_mul(x)", |all, _| active(all).product()),
        ("non_uniform_scan_inclusive_xor(x)", |all, own| active(&all[..=own]).fold(0, |sum, x| sum ^ x)),
        ("clustered_reduce_add(x, 4)", |all, own| active(all.chunks(4).nth(own / 4).unwrap()).sum()),
    ];
    for (call, meaning) in cases {
        let expected = move |all: &[i32], own: usize| if all[own] > 0 { meaning(all, own) } else { -1 };
        check("int", [21, 2], 16, &[(format!("x > 0 ? sub_group_{call} : -1"), expected)]);
    }
}

#[test]
fn async_copies_reach_every_work_item() {
    let source = "kernel void k(global const int3 *in, global int3 *out, global int *strided) {
        local int3 tile[21];
        event_t event = async_work_group_copy(tile, in, 21, 0);
        wait_group_events(1, &event);
        if (get_local_id(0) == 0) tile[20].x = -tile[1].x;
        barrier(CLK_LOCAL_MEM_FENCE);
        event = async_work_group_copy(out, tile, 21, 0);
        event = async_work_group_strided_copy(strided, (local int *)tile, 3, 2, event);
        wait_group_events(1, &event);
    }";
    let input: Vec<i32> = (0..84).collect();
    let output: Vec<i32> = (0..84).map(|i| if i == 80 { -4 } else { i }).collect();
    let test = Test::new(source).global([8]).local([8]).buffer(&input).expect(&output);
    test.update(&[9; 6], &[0, 9, 1, 9, 2, 9]).run();
}

#[test]
fn dimensions_past_the_last_have_one_work_item() {
    let source = "kernel void k(global ulong *out, uint far) {
        out[0] = get_global_size(far), out[1] = get_local_id(far), out[2] = get_num_groups(3);
        out[3] = get_global_offset(far - 6), out[4] = get_global_linear_id();
    }";
    let test = Test::new(source).options("-cl-std=CL3.0").global([1, 1]).offset([4, 5]);
    test.expect(&[1u64, 0, 1, 5, 0]).scalar(7).run();
}

#[test]
fn generic_pointers_know_their_space() {
    let source = "int space(int *p) { return !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p); }
    kernel void k(global int *out) {
        local int shared;
        int own, i = get_global_id(0);
        out[i] = space(i == 0 ? (int *)out : i == 1 ? (int *)&shared : (int *)&own);
    }";
    Test::new(source).options("-cl-std=CL3.0").global([3]).expect(&[1, 2, 4]).run();
}
