//! Small host programs, each an ignored test.

use ferrocl_client::{Context, Program, Range};

use crate::harness::context;

const SOURCE: &str = include_str!("sample.cl");

fn run_sample(context: &Context, program: &Program) {
    let (queue, out) = (context.queue().unwrap(), context.buffer(&[0f32; 8]).unwrap());
    let mut kernel = program.kernel("sample").unwrap();
    kernel.set_memory(0, &out).unwrap();
    kernel.set_bytes(1, &4i32.to_ne_bytes()).unwrap();
    queue.launch(&kernel, &Range::new(&[8], &[4])).unwrap();
    println!("{:?}", queue.read::<f32>(&out).unwrap());
}

#[test]
#[ignore = "a program for other tests to watch"]
fn both_kernels() {
    let context = context();
    let program = context.build(SOURCE, "").unwrap();
    run_sample(&context, &program);
    let (queue, out) = (context.queue().unwrap(), context.buffer(&[0i32; 256]).unwrap());
    let mut kernel = program.kernel("exchange").unwrap();
    kernel.set_memory(0, &out).unwrap();
    kernel.set_local(1, 16).unwrap();
    for _ in 0..2 {
        queue.launch(&kernel, &Range::new(&[8], &[4])).unwrap().wait().unwrap();
    }
}

#[test]
#[ignore = "a program for other tests to watch"]
fn from_a_binary_built_with_g() {
    let context = context();
    let binary = context.build(SOURCE, "-g").unwrap().binary().unwrap();
    let program = context.program_from_binary(&binary).unwrap();
    program.build("").unwrap();
    run_sample(&context, &program);
}

#[test]
#[ignore = "a program for other tests to watch"]
fn a_null_pointer() {
    let context = context();
    let mut kernel = context.build(SOURCE, "").unwrap().kernel("stray").unwrap();
    kernel.set_bytes(0, &0usize.to_ne_bytes()).unwrap();
    context.queue().unwrap().launch(&kernel, &Range::new(&[8], &[4])).unwrap().wait().unwrap();
}
