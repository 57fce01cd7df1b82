//! The thinnest paths through the driver. When these fail, start here.

use ferrocl_client::sys::{CL_FLOAT, CL_R};

use crate::harness::{Test, build_error};

#[test]
fn vectors_are_added() {
    let source = "kernel void k(global float *sum, global const float *a, float b) {
        size_t i = get_global_id(0);
        sum[i] = a[i] + b;
    }";
    let a: Vec<f32> = (0..100).map(|i| i as f32).collect();
    let sum: Vec<f32> = a.iter().map(|a| a + 0.5).collect();
    Test::new(source).global([100]).expect(&sum).buffer(&a).scalar(0.5f32).run();
}

#[test]
fn a_group_is_reversed_through_local_memory() {
    let source = "kernel void k(global int *x, local int *row) {
        row[get_local_id(0)] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = row[get_local_size(0) - 1 - get_local_id(0)];
    }";
    let test = Test::new(source).global([6]).local([3]);
    test.update(&[1, 2, 3, 4, 5, 6], &[3, 2, 1, 6, 5, 4]).local_memory(12).run();
}

#[test]
fn an_image_is_transposed() {
    let source = "kernel void k(write_only image2d_t out, read_only image2d_t in) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(out, at.yx, read_imagef(in, at));
    }";
    let test = Test::new(source).global([3, 2]).image((CL_R, CL_FLOAT), [2, 3], &[0f32; 6]);
    let outputs = test.image((CL_R, CL_FLOAT), [3, 2], &[1f32, 2., 3., 4., 5., 6.]).run();
    assert_eq!(outputs.get::<f32>(0), [1., 4., 2., 5., 3., 6.]);
}

#[test]
fn an_unknown_name_is_reported_with_its_place() {
    let log = build_error("kernel void k(global int *out) {\n    *out = missing;\n}", "");
    assert!(log.contains(":2:12:") && log.contains("missing"), "{log}");
}
