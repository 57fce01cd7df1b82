//! That common kernels get the code that they should, as far as its text shows.

use ferrocl_client::Explanation;

use crate::harness::context_with;

/// Every CPU has this back end, with four lanes.
fn explain(source: &str, what: Explanation, local: Option<[usize; 3]>) -> String {
    let context = context_with("backend=cranelift").unwrap();
    context.build(source, "").unwrap().kernel("k").unwrap().explain(what, local).unwrap()
}

#[test]
fn a_small_local_size_still_fills_the_lanes() {
    let source =
        "kernel void k(global float *x) { x[get_group_id(0) * get_local_size(0) + get_local_id(0)] *= 2; }";
    let report = explain(source, Explanation::Vectorisation, Some([1, 1, 1]));
    assert!(report.contains("across groups") && report.contains("of 4x1x1"), "{report}");
}

#[test]
fn the_lanes_of_a_float4_kernel_hold_components() {
    let source = "kernel void k(global float4 *x, global float4 *y) { x[get_global_id(0)] += 2 * y[get_global_id(0)]; }";
    let code = explain(source, Explanation::WideIr, None);
    assert!(code.contains("f32xN = fma") && !code.contains("shuffle"), "{code}");
}

#[test]
fn only_a_loop_that_may_wait_loses_its_vectors() {
    let report = |test: &str| {
        let source = format!("kernel void k(global int *p) {{ int old; do old = *p; while ({test}); }}");
        explain(&source, Explanation::Vectorisation, None)
    };
    assert!(report("atomic_cmpxchg(p, 0, old)").contains("may wait"));
    assert!(!report("atomic_cmpxchg(p, old, old * 3) != old").contains("may wait"));
}

#[test]
fn a_stretch_that_only_hands_values_on_has_a_line() {
    let source = "kernel void k(global float *x, int n) {
        float sum = 0;
        for (int i = 0; i < n; i++) {
            barrier(CLK_GLOBAL_MEM_FENCE);
            sum += x[i + get_local_id(0)];
        }
        x[get_global_id(0)] = sum;
    }";
    let report = explain(source, Explanation::Vectorisation, Some([16, 1, 1]));
    assert!(report.contains("to line 3") && !report.contains("to line 0"), "{report}");
}
