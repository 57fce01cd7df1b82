//! The functions that work-groups and sub-groups call together.

use std::ops::Range;

use super::PRELUDE;
use crate::harness::Test;

/// Gives a work-item's result from the values of its group and its place among them.
type Meaning = fn(&[i32], usize) -> i32;

/// The same, where a work-item that does not make the call has no value.
type ActiveMeaning = fn(&[Option<i32>], usize) -> i32;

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
    let cases: [(&str, Meaning); 13] = [
        ("get_sub_group_eq_mask().x", |_, own| 1 << own),
        ("get_sub_group_lt_mask().x", |_, own| (1 << own) - 1),
        ("get_sub_group_le_mask().x", |_, own| (2 << own) - 1),
        ("get_sub_group_gt_mask().x", |_, own| 0x10000 - (2 << own)),
        ("get_sub_group_ge_mask().x", |_, own| 0x10000 - (1 << own)),
        ("get_sub_group_id() * 16 + get_sub_group_local_id() == get_local_linear_id()", |_, _| 1),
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

/// Checks calls that only the work-items with a positive `x` make.
fn check_divergent<F: Fn(&[Option<i32>], usize) -> i32>(
    ty: &str,
    cases: impl IntoIterator<Item = (String, F)>,
) {
    let divergent = |(call, meaning): (String, F)| {
        let expected = move |all: &[i32], own: usize| {
            let active: Vec<_> = all.iter().map(|&x| (x > 0).then_some(x)).collect();
            active[own].map_or(-1, |_| meaning(&active, own))
        };
        (format!("in[i] > 0 ? (int)sub_group_{call} : -1"), expected)
    };
    check(ty, [21, 2], 16, &cases.into_iter().map(divergent).collect::<Vec<_>>());
}

#[test]
fn sub_group_functions_see_only_the_active_work_items() {
    fn above(least: i32, all: &[Option<i32>]) -> impl DoubleEndedIterator<Item = i32> {
        all.iter().enumerate().filter(move |(_, x)| **x > Some(least)).map(|(lane, _)| lane as i32)
    }
    let cases: [(&str, ActiveMeaning); 14] = [
        ("elect()", |all, own| (above(0, all).next() == Some(own as i32)).into()),
        ("broadcast_first(x)", |all, _| *all.iter().flatten().next().unwrap()),
        ("non_uniform_broadcast(x, sub_group_ballot_find_msb(sub_group_ballot(1)))", |all, _| {
            *all.iter().flatten().last().unwrap()
        }),
        ("non_uniform_all(x > 0)", |_, _| 1),
        ("non_uniform_all(x > 1)", |all, _| above(0, all).eq(above(1, all)).into()),
        ("non_uniform_any(x <= 0)", |_, _| 0),
        ("non_uniform_any(x == 1)", |all, _| all.contains(&Some(1)).into()),
        ("non_uniform_all_equal(x)", |all, own| all.iter().flatten().all(|&x| Some(x) == all[own]).into()),
        ("ballot(x > 1).x", |all, _| above(1, all).map(|lane| 1 << lane).sum()),
        ("inverse_ballot(sub_group_ballot(x > 1))", |all, own| (all[own] > Some(1)).into()),
        ("ballot_bit_extract(sub_group_ballot(1), 3)", |all, _| all[3].is_some().into()),
        ("ballot_inclusive_scan(sub_group_ballot(x > 1))", |all, own| above(1, &all[..=own]).count() as i32),
        ("ballot_exclusive_scan(sub_group_ballot(x > 1))", |all, own| above(1, &all[..own]).count() as i32),
        ("ballot_find_lsb(sub_group_ballot(1))", |all, _| above(0, all).next().unwrap()),
    ];
    check_divergent("int", cases.map(|(call, meaning)| (call.to_owned(), meaning)));
}

/// The name of what a reduction does, its identity, and its meaning.
type Operation = (&'static str, i32, fn(i32, i32) -> i32);

const OPERATIONS: [Operation; 10] = [
    ("add", 0, i32::wrapping_add),
    ("mul", 1, i32::wrapping_mul),
    ("min", i32::MAX, i32::min),
    ("max", i32::MIN, i32::max),
    ("and", -1, |a, b| a & b),
    ("or", 0, |a, b| a | b),
    ("xor", 0, |a, b| a ^ b),
    ("logical_and", 1, |a, b| (a != 0 && b != 0).into()),
    ("logical_or", 0, |a, b| (a != 0 || b != 0).into()),
    ("logical_xor", 0, |a, b| ((a != 0) != (b != 0)).into()),
];

#[test]
fn non_uniform_and_clustered_arithmetic() {
    /// The start of a name, the end of its arguments, and the work-items that it covers for one of them.
    type Form = (&'static str, &'static str, fn(usize) -> Range<usize>);
    let forms: [Form; 6] = [
        ("non_uniform_reduce", "", |_| 0..16),
        ("non_uniform_scan_inclusive", "", |own| 0..own + 1),
        ("non_uniform_scan_exclusive", "", |own| 0..own),
        ("clustered_reduce", ", 1", |own| own..own + 1),
        ("clustered_reduce", ", 4", |own| own & !3..(own | 3) + 1),
        ("clustered_reduce", ", 16", |_| 0..16),
    ];
    for (name, identity, apply) in OPERATIONS {
        let case = |(form, cluster, covered): Form| {
            let meaning = move |all: &[Option<i32>], own| {
                covered(own).filter_map(|lane| Some((*all.get(lane)?)? - 1)).fold(identity, apply)
            };
            (format!("{form}_{name}(x - 1{cluster})"), meaning)
        };
        check_divergent("int", forms.map(case));
    }
}

#[test]
fn sub_group_functions_take_every_type() {
    let cases: [(&str, Meaning); 5] = [
        ("sub_group_scan_inclusive_add(Y)", |all, own| all[..=own].iter().map(|x| x + 4).sum()),
        ("sub_group_clustered_reduce_max(Y, 2)", |all, own| all[own].max(all[own ^ 1]) + 4),
        ("sub_group_rotate(Y, 3)", |all, own| all[(own + 3) % 16] + 4),
        ("sub_group_rotate(Y, -17)", |all, own| all[(own + 15) % 16] + 4),
        ("sub_group_broadcast((T3)(1, 2, Y), 5).z", |all, _| all[5] + 4),
    ];
    for ty in "char uchar short ushort int uint long ulong half float double".split(' ') {
        let typed = |call: &str| call.replace('Y', "(T)(in[i] + 4)").replace('T', ty);
        check(ty, [32, 1], 16, &cases.map(|(call, meaning)| (typed(call), meaning)));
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

#[test]
fn collectives_keep_nans_and_negative_zeros() {
    let expected = [[f32::NAN, f32::INFINITY, -0.0, 0.0], [f32::NAN, f32::NAN, -0.0, -0.0]];
    for scope in ["work", "sub"] {
        let source = format!(
            "kernel void k(global const float2 *in, global float4 *out) {{
                size_t i = get_global_id(0);
                out[i].x = {scope}_group_reduce_max(in[i].x);
                out[i].y = {scope}_group_scan_exclusive_min(in[i].x);
                out[i].z = {scope}_group_reduce_add(in[i].y);
                out[i].w = {scope}_group_scan_exclusive_add(in[i].y);
            }}"
        );
        let test = Test::new(source).options("-cl-std=CL3.0").global([2]).local([2]);
        test.buffer(&[[f32::NAN, -0.0]; 2]).expect(&expected).run();
    }
}
