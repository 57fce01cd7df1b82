//! Ranges, arguments and variants.

use super::prelude::*;

fn kernel(context: &Context, source: &str) -> Kernel {
    context.build(source, "").unwrap().kernel("k").unwrap()
}

#[test]
fn every_work_item_runs_once_in_a_group_of_the_right_size() {
    let source = "kernel void k(global uint *o) {
        o[get_global_linear_id()] += get_local_size(0) * get_local_size(1) * get_local_size(2) + 1000 * get_group_id(2); }";
    for (global, local) in [([37, 9, 5], [8, 4, 2]), ([3, 1, 200], [4, 1, 7]), ([1000, 3, 1], [30, 1, 1])] {
        let side = |axis: usize, id: usize| local[axis].min(global[axis] - id / local[axis] * local[axis]);
        let value = |at: usize| {
            let (x, y, z) = (at % global[0], at / global[0] % global[1], at / global[0] / global[1]);
            (side(0, x) * side(1, y) * side(2, z) + 1000 * (z / local[2])) as u32
        };
        let expected: Vec<_> = (0..global.iter().product()).map(value).collect();
        let test = Test::new(source).options("-cl-std=CL3.0").global(global).local(local).offset([5, 0, 2]);
        test.update(&vec![0; expected.len()], &expected).run();
    }
}

#[test]
fn the_chosen_local_size_divides_the_range_and_is_the_one_suggested() {
    type Suggest =
        unsafe extern "C" fn(cl_command_queue, cl_kernel, u32, *const usize, *const usize, *mut usize) -> i32;
    let (context, queue) = open();
    let mut kernel = kernel(&context, "kernel void k(global ulong *o) {
        if (!get_global_id(0) && !get_global_id(1)) { o[0] = get_local_size(0); o[1] = get_local_size(1); } }");
    let sizes = context.buffer(&[0usize; 2]).unwrap();
    kernel.set_memory(0, &sizes).unwrap();
    for (global, expected) in
        [([1 << 16, 1], [256, 1]), ([1200, 10], [240, 1]), ([7, 1000], [7, 25]), ([10007, 1], [1, 1])]
    {
        let mut suggested = [0; 2];
        // SAFETY: this is the extension's signature, and both arrays have two sizes.
        unsafe {
            let suggest: Suggest = driver().extension(c"clGetKernelSuggestedLocalWorkSizeKHR").unwrap();
            assert_eq!(
                suggest(queue.raw(), kernel.raw(), 2, null(), global.as_ptr(), suggested.as_mut_ptr()),
                0
            );
        }
        queue.launch(&kernel, &Range::new(&global, &[])).unwrap();
        assert_eq!((queue.read::<usize>(&sizes).unwrap(), suggested), (expected.to_vec(), expected));
    }
}

#[test]
fn a_launch_keeps_the_arguments_that_it_was_enqueued_with() {
    let (context, queue) = open();
    let mut kernel = kernel(
        &context,
        "kernel void k(global int *o, global const int *x, int n) { *o = *o * 10 + *x + n; }",
    );
    let (out, gate) = (context.buffer(&[0]).unwrap(), new!(Event, clCreateUserEvent(context.raw())));
    enqueue!(clEnqueueBarrierWithWaitList(queue.raw()), gate);
    kernel.set_memory(0, &out).unwrap();
    for n in 1..=3 {
        let input = context.buffer(&[n]).unwrap();
        kernel.set_memory(1, &input).and_then(|()| kernel.set_value(2, n)).unwrap();
        let copy = new!(Kernel, clCloneKernel(kernel.raw()));
        kernel.set_value(2, 100).unwrap();
        enqueue!(clEnqueueTask(queue.raw(), copy.raw()));
    }
    ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
    assert_eq!(queue.read::<i32>(&out).unwrap(), [246]);
    refused!(CL_INVALID_MEM_OBJECT: enqueue clEnqueueTask(queue.raw(), kernel.raw()););
}

#[test]
fn each_launch_gets_a_variant_that_suits_it_however_many_there_are() {
    let context = context_with("hot=1").unwrap();
    let (queue, out, other) =
        (context.queue().unwrap(), context.buffer(&[0; 2]).unwrap(), context.buffer(&[0; 2]).unwrap());
    let mut kernel = kernel(
        &context,
        "kernel void k(global int *a, global int *b, int n) { *a = n; *b = -n; a[1] = *a; }",
    );
    kernel.set_memory(0, &out).unwrap();
    for n in (1..80).chain(1..4) {
        let is_aliased = n % 3 == 0;
        kernel
            .set_memory(1, if is_aliased { &out } else { &other })
            .and_then(|()| kernel.set_value(2, n))
            .unwrap();
        queue.launch(&kernel, &Range::new(&[1], &[])).unwrap();
        assert_eq!(queue.read::<i32>(&out).unwrap(), [if is_aliased { -n } else { n }; 2]);
    }
}

#[test]
fn local_and_private_memory_show_nothing_of_another_context() {
    let source = "kernel void k(global int *o, local volatile int *passed, int secret, int step) {
        local volatile int declared[64];
        volatile int own[64];
        for (int i = 0; i < 64; i += step) {
            if (secret) declared[i] = passed[i] = own[i] = secret;
            *o |= declared[i] | passed[i] | own[i];
        } }";
    for secret in [0x5EC, 0, 0x5EC, 0] {
        let (context, queue) = open();
        let (mut kernel, out) = (kernel(&context, source), context.buffer(&[0]).unwrap());
        kernel.set_memory(0, &out).and_then(|()| kernel.set_local(1, 256)).unwrap();
        kernel.set_value(2, secret).and_then(|()| kernel.set_value(3, 1)).unwrap();
        // The later launches are known to be brief, and so run on this thread.
        (0..4).for_each(|_| queue.launch(&kernel, &Range::new(&[1], &[1])).unwrap().wait().unwrap());
        assert_eq!(queue.read::<i32>(&out).unwrap(), [secret]);
    }
}

#[test]
fn bad_arguments_and_ranges_are_refused() {
    let (context, queue) = open();
    let free = kernel(&context, "kernel void k() {}");
    let fixed = kernel(&context, "kernel __attribute__((reqd_work_group_size(4, 1, 1))) void k() {}");
    let mut kernel = kernel(&context, "kernel void k(global int *p, local int *l, short n) { *p = *l + n; }");
    let sampling = self::kernel(&context, "kernel void k(sampler_t s) {}");
    let image = context.image((CL_R, CL_FLOAT), [1, 1], &[0f32]).unwrap();
    let (queue, free, raw) = (queue.raw(), free.raw(), kernel.raw());
    refused! {
        CL_INVALID_ARG_INDEX: call clSetKernelArg(raw, 3, 8, null());
        CL_INVALID_ARG_SIZE: call clSetKernelArg(raw, 0, 4, pointer(&0usize));
        CL_INVALID_MEM_OBJECT: call clSetKernelArg(raw, 0, 8, pointer(&image.raw()));
        CL_INVALID_ARG_VALUE: call clSetKernelArg(raw, 1, 8, pointer(&0usize));
        CL_INVALID_ARG_SIZE: call clSetKernelArg(raw, 1, 0, null());
        CL_INVALID_ARG_SIZE: call clSetKernelArg(raw, 2, 4, pointer(&0u32));
        CL_INVALID_ARG_VALUE: call clSetKernelArg(raw, 2, 2, null());
        CL_INVALID_SAMPLER: call clSetKernelArg(sampling.raw(), 0, 8, null());
        CL_INVALID_KERNEL_ARGS: enqueue clEnqueueTask(queue, raw);
        CL_INVALID_WORK_DIMENSION: enqueue clEnqueueNDRangeKernel(queue, free, 4, null(), [1; 4].as_ptr(), null());
        CL_INVALID_WORK_GROUP_SIZE: enqueue clEnqueueNDRangeKernel(queue, free, 1, null(), &10, &3);
        CL_INVALID_WORK_GROUP_SIZE: enqueue clEnqueueNDRangeKernel(queue, free, 1, null(), &10, &0);
        CL_INVALID_WORK_GROUP_SIZE: enqueue clEnqueueNDRangeKernel(queue, free, 2, null(), [128; 2].as_ptr(), [128; 2].as_ptr());
        CL_INVALID_WORK_GROUP_SIZE: enqueue clEnqueueNDRangeKernel(queue, fixed.raw(), 1, null(), &8, &8);
        CL_INVALID_GLOBAL_OFFSET: enqueue clEnqueueNDRangeKernel(queue, free, 1, &usize::MAX, &8, null());
        CL_SUCCESS: enqueue clEnqueueNDRangeKernel(queue, free, 1, null(), &0, null());
    }
    kernel
        .set_value(0, 0usize)
        .and_then(|()| kernel.set_local(1, usize::MAX))
        .and_then(|()| kernel.set_value(2, 0i16))
        .unwrap();
    refused!(CL_OUT_OF_RESOURCES: enqueue clEnqueueTask(queue, raw););
}

#[test]
#[cfg(target_arch = "x86_64")]
fn denormals_are_flushed_only_where_the_build_allows_and_never_in_halves() {
    let source = "kernel void k(global float *x, global half *h) { x[0] += x[1]; vstore_half_rtp(vload_half(0, h) * 3, 0, h); }";
    let tiny = f32::from_bits(64);
    for (options, sum) in [("-cl-denorms-are-zero", 0.0), ("", tiny)] {
        Test::new(source).options(options).update(&[0.0, tiny], &[sum, tiny]).update(&[1u16], &[3]).run();
    }
}

#[test]
fn as_many_groups_as_threads_can_wait_for_each_other_in_every_launch() {
    if ran_in_child(&[("FERROCL_THREADS", "2")]) {
        return;
    }
    let (context, queue) = open();
    let source = "kernel void k(global int *arrived, int all) {
        atomic_inc(arrived);
        while (atomic_add(arrived, 0) < all) {} }";
    let (mut kernel, arrived) = (kernel(&context, source), context.buffer(&[0]).unwrap());
    kernel.set_memory(0, &arrived).unwrap();
    for launch in 1..=100 {
        kernel.set_value(1, 2 * launch).unwrap();
        queue.launch(&kernel, &Range::new(&[2], &[1])).unwrap();
    }
    assert_eq!(queue.read::<i32>(&arrived).unwrap(), [200]);
}

#[test]
fn a_running_kernel_hears_from_the_host_through_a_pointer_in_a_struct() {
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
    let (context, queue) = open();
    let source = "typedef struct { global atomic_int *flag; } mailbox;
        kernel void k(mailbox m) {
            while (!atomic_load_explicit(m.flag, memory_order_acquire, memory_scope_all_devices)) {}
            atomic_store(m.flag, 2); }";
    let mut kernel = context.build(source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
    for first in [1, 0] {
        let flag = AtomicI32::new(first);
        kernel.set_value(0, flag.as_ptr().expose_provenance()).unwrap();
        let launched = queue.launch(&kernel, &Range::new(&[1], &[])).unwrap();
        flag.fetch_max(1, SeqCst);
        launched.wait().unwrap();
        assert_eq!(flag.load(SeqCst), 2);
    }
}
