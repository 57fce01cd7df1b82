//! Kernels give the same results with `-g`, which runs them without the optimiser.

use crate::harness::{Test, build_log};

#[track_caller]
fn with_and_without_g(test: Test) {
    for options in ["-cl-std=CL3.0 -g", "-cl-std=CL3.0"] {
        test.clone().options(options).run();
    }
}

#[test]
fn sub_groups_that_take_different_paths_meet_again() {
    let source = "
        int total(int x) { return sub_group_reduce_add(x); }
        kernel void k(global int *out) {
            local int shared;
            int sum = 0;
            for (int round = 1; round <= 3; round++) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (round > 1) sum += shared;
                barrier(CLK_LOCAL_MEM_FENCE);
                if (get_sub_group_id() == 1) shared = total(round);
            }
            out[get_global_id(0)] = sum;
        }";
    with_and_without_g(Test::new(source).global([96]).local([48]).expect(&[16 + 32; 96]));
}

#[test]
fn collectives_on_different_paths_do_not_disturb_each_other() {
    let source = "
        uint voters(int lane) { if (lane >= 12) return 0; return sub_group_ballot(1).x; }
        kernel void k(global uint *out) {
            int lane = get_sub_group_local_id();
            uint mask = lane < 4 ? sub_group_ballot(1).x : voters(lane);
            out[lane] = mask + (sub_group_ballot(lane == 15).x << 1);
        }";
    let expected = [0xf, 0xff0, 0xff0, 0].map(|mask: u32| [mask + 0x1_0000; 4]).concat();
    with_and_without_g(Test::new(source).global([16]).local([16]).expect(&expected));
}

#[test]
fn work_items_may_return_before_a_barrier_in_groups_that_are_not_uniform() {
    let source = "
        kernel void k(global int *out, local int *tile) {
            int id = get_global_id(0) - 100, own = get_local_id(0);
            tile[own] = out[id] = id;
            if (own == 0) return;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[id] = 10 * tile[get_local_size(0) - 1] + get_enqueued_local_size(0);
        }";
    let test = Test::new(source).global([7]).local([4]).offset([100]);
    with_and_without_g(test.expect(&[0, 34, 34, 34, 4, 64, 64]).local_memory(16));
}

#[test]
fn generic_pointers_know_their_space() {
    let source = "
        int space(int *p) { return (to_private(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_global(p) != 0); }
        global int counter = 5;
        kernel void k(global int *out, local int *argument) {
            int own;
            local int shared;
            int *pointers[] = {&own, &shared, argument + 3, out, &counter};
            for (int i = 0; i < 5; i++) out[i] = space(pointers[i]);
            out[5] = counter;
        }";
    with_and_without_g(Test::new(source).expect(&[1, 2, 2, 4, 4, 5]).local_memory(16));
}

#[test]
fn the_largest_group_keeps_large_variables_across_a_barrier() {
    let source = "
        kernel void k(global int *out) {
            int values[500], id = get_global_id(0);
            for (int i = 0; i < 500; i++) values[i] = id + i;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[id] = values[499 - id % 2];
        }";
    let expected: Vec<i32> = (0..4096).map(|id| id + 499 - id % 2).collect();
    with_and_without_g(Test::new(source).global([4096]).local([4096]).expect(&expected));
}

#[test]
fn odd_sources_build() {
    let long_name = format!("kernel void {}() {{}}", "k".repeat(400));
    for source in [
        "",
        "int unused(void) { return 1; }",
        "#line 2000000000 \"\"\nkernel void k() { { int idle; } }",
        "#line 0 \"a/\\0/..\"\nkernel void k(global int *p) { *p = 1; }",
        "struct node { global struct node *next; struct {} none; }; kernel void k(global struct node *p) { p++; }",
        &long_name,
    ] {
        build_log(source, "-g");
    }
}
