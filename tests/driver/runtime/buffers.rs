//! Buffers and shared virtual memory.

use super::prelude::*;

fn part(buffer: &Memory, flags: cl_mem_flags, origin: usize, size: usize) -> Memory {
    let region = cl_buffer_region { origin, size };
    new!(Memory, clCreateSubBuffer(buffer.raw(), flags, CL_BUFFER_CREATE_TYPE_REGION, pointer(&region)))
}

#[test]
fn a_new_buffer_is_zero_and_aligned_whatever_was_there_before() {
    for size in [1, 100, 5000, 300_000, (3 << 20) + 1] {
        let (context, queue) = open();
        for owner in [&context, &self::context()] {
            drop(owner.buffer(&vec![0xEEu8; size]).unwrap());
        }
        let buffer = new!(Memory, clCreateBuffer(context.raw(), 0, size, null_mut()));
        assert!(queue.read::<u8>(&buffer).unwrap().iter().all(|&byte| byte == 0));
        let mapped = cl!(clEnqueueMapBuffer(
            queue.raw(),
            buffer.raw(),
            CL_TRUE,
            CL_MAP_READ,
            0,
            size,
            0,
            null(),
            null_mut(),
            null_mut()
        ));
        assert!(!mapped.is_null() && mapped.addr().is_multiple_of(128));
    }
}

#[test]
fn buffers_together_cannot_exceed_the_memory_of_the_device() {
    if ran_in_child(&[]) {
        return;
    }
    let (context, size) =
        (context(), driver().device_info(CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap().value::<usize>() / 4 * 3);
    let create = || new!(Memory, clCreateBuffer(context.raw(), 0, size, null_mut()));
    let (first, _second) = (create(), create());
    refused!(CL_MEM_OBJECT_ALLOCATION_FAILURE: new clCreateBuffer(context.raw(), 0, size, null_mut()););
    drop(first);
    create();
}

#[test]
fn large_copies_and_fills_touch_exactly_their_bytes() {
    // Past the size of the cache, they are done in another way.
    let cache = driver().device_info(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE).unwrap().value::<usize>();
    [1 << 19, cache].into_iter().for_each(|size| copy_and_fill(size + 48));
}

fn copy_and_fill(size: usize) {
    let (context, queue) = open();
    let data: Vec<u8> = (0..251).collect::<Vec<_>>().repeat(size / 251 + 1);
    let (source, target) = (context.buffer(&data).unwrap(), context.buffer(&vec![7u8; size]).unwrap());
    let (mut expected, pattern) = (vec![7u8; size], *b"0123456789abcdef");
    enqueue!(clEnqueueCopyBuffer(queue.raw(), source.raw(), target.raw(), 3, 5, size - 9));
    expected[5..size - 4].copy_from_slice(&data[3..size - 6]);
    assert!(queue.read::<u8>(&target).unwrap() == expected);
    enqueue!(clEnqueueFillBuffer(queue.raw(), target.raw(), pointer(&pattern), 16, 16, size - 32));
    expected[16..size - 16].copy_from_slice(&pattern.repeat(size / 16 - 2));
    assert!(queue.read::<u8>(&target).unwrap() == expected);
}

#[test]
fn a_rectangle_follows_the_pitches_of_each_side() {
    let (context, queue) = open();
    let buffer = context.buffer(&(0..64).collect::<Vec<u8>>()).unwrap();
    let (mut host, origin, host_origin, shape) = ([0u8; 14], [1, 1, 1], [1, 0, 0], [2, 2, 2]);
    let [origin, host_origin, shape] =
        [&origin, &host_origin, &shape].map(|sizes: &[usize; 3]| sizes.as_ptr());
    enqueue!(clEnqueueReadBufferRect(
        queue.raw(),
        buffer.raw(),
        CL_TRUE,
        origin,
        host_origin,
        shape,
        4,
        16,
        3,
        0,
        pointer_mut(&mut host)
    ));
    assert_eq!(host, [0, 21, 22, 0, 25, 26, 0, 37, 38, 0, 41, 42, 0, 0]);
}

#[test]
fn a_copy_is_refused_only_if_a_byte_is_in_both_regions() {
    let (context, queue) = open();
    let buffer = context.buffer(&(0..=255).collect::<Vec<u8>>()).unwrap();
    let (queue, whole, upper) = (&queue, buffer.raw(), part(&buffer, 0, 128, 128));
    let (start, shape) = ([0; 3], [2, 4, 1]);
    refused! {
        CL_MEM_COPY_OVERLAP: enqueue clEnqueueCopyBuffer(queue.raw(), whole, whole, 0, 7, 8);
        CL_MEM_COPY_OVERLAP: enqueue clEnqueueCopyBuffer(queue.raw(), whole, upper.raw(), 121, 0, 8);
        CL_MEM_COPY_OVERLAP: enqueue clEnqueueCopyBufferRect(queue.raw(), whole, whole, start.as_ptr(), [1, 3, 0].as_ptr(), shape.as_ptr(), 4, 0, 4, 0);
    }
    enqueue!(clEnqueueCopyBufferRect(
        queue.raw(),
        whole,
        whole,
        start.as_ptr(),
        [2, 0, 0].as_ptr(),
        shape.as_ptr(),
        4,
        0,
        4,
        0
    ));
    assert_eq!(queue.read::<u8>(&buffer).unwrap()[..9], [0, 1, 0, 1, 4, 5, 4, 5, 8]);
}

#[test]
fn a_host_pointer_is_used_where_it_lies() {
    let ((context, queue), mut host) = (open(), [1u32; 66]);
    let start = pointer_mut(&mut host[1..]);
    let buffer = new!(Memory, clCreateBuffer(context.raw(), CL_MEM_USE_HOST_PTR, 256, start));
    let upper = part(&buffer, 0, 128, 128);
    assert_eq!(upper.info(CL_MEM_HOST_PTR).unwrap().value::<usize>(), start.addr() + 128);
    let mut kernel = context
        .build("kernel void k(global int *o) { o[get_global_id(0)] *= 3; }", "")
        .unwrap()
        .kernel("k")
        .unwrap();
    kernel.set_memory(0, &upper).unwrap();
    queue.launch(&kernel, &Range::new(&[32], &[])).unwrap().wait().unwrap();
    assert_eq!(host[..], [&[1; 33][..], &[3; 32], &[1]].concat());
}

#[test]
fn bad_buffers_and_transfers_are_refused() {
    let ((context, queue), other) = (open(), self::context().buffer(&[0u8; 8]).unwrap());
    let (context, queue, mut host) = (context.raw(), queue.raw(), [0u8; 256]);
    let (host, region) = (pointer_mut(&mut host), CL_BUFFER_CREATE_TYPE_REGION);
    let owner =
        new!(Memory, clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY, 256, null_mut()));
    let (buffer, hidden) = (owner.raw(), part(&owner, CL_MEM_HOST_NO_ACCESS, 0, 8));
    assert_eq!(hidden.info(CL_MEM_FLAGS).unwrap().value::<u64>(), CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
    refused! {
        CL_INVALID_BUFFER_SIZE: new clCreateBuffer(context, 0, 0, null_mut());
        CL_INVALID_BUFFER_SIZE: new clCreateBuffer(context, 0, usize::MAX, null_mut());
        CL_INVALID_VALUE: new clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 8, null_mut());
        CL_INVALID_HOST_PTR: new clCreateBuffer(context, 0, 8, host);
        CL_INVALID_HOST_PTR: new clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, null_mut());
        CL_INVALID_PROPERTY: new clCreateBufferWithProperties(context, [1, 1, 0].as_ptr(), 0, 8, null_mut());
        CL_INVALID_VALUE: new clCreateSubBuffer(buffer, CL_MEM_READ_WRITE, region, pointer(&[0usize, 8]));
        CL_INVALID_VALUE: new clCreateSubBuffer(buffer, 0, region, pointer(&[128, usize::MAX]));
        CL_MISALIGNED_SUB_BUFFER_OFFSET: new clCreateSubBuffer(buffer, 0, region, pointer(&[4usize, 8]));
        CL_INVALID_MEM_OBJECT: new clCreateSubBuffer(hidden.raw(), 0, region, pointer(&[0usize, 4]));
        CL_INVALID_VALUE: enqueue clEnqueueReadBuffer(queue, buffer, CL_TRUE, usize::MAX, 2, host);
        CL_INVALID_VALUE: enqueue clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 2, null_mut());
        CL_INVALID_CONTEXT: enqueue clEnqueueReadBuffer(queue, other.raw(), CL_TRUE, 0, 2, host);
        CL_INVALID_OPERATION: enqueue clEnqueueReadBuffer(queue, hidden.raw(), CL_TRUE, 0, 2, host);
        CL_INVALID_OPERATION: enqueue clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 2, host);
        CL_INVALID_VALUE: enqueue clEnqueueFillBuffer(queue, buffer, host, 3, 0, 6);
        CL_INVALID_VALUE: enqueue clEnqueueFillBuffer(queue, buffer, host, 4, 2, 8);
        CL_INVALID_VALUE: enqueue clEnqueueUnmapMemObject(queue, buffer, host);
        CL_INVALID_EVENT_WAIT_LIST: call clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 2, host, 1, null(), null_mut());
    }
}

#[test]
fn a_kernel_follows_pointers_through_shared_and_system_memory() {
    let (context, queue) = open();
    let source = "typedef struct { global int *target; long value; } node;
        kernel void k(global node *n) { n += get_global_id(0); *n->target += n->value; }";
    let kernel = context.build(source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
    assert!(cl!(clSVMAlloc(context.raw(), CL_MEM_SVM_ATOMICS, 32, 0)).is_null());
    let (shared, mut targets) =
        (cl!(clSVMAlloc(context.raw(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 32, 1024)), [10, 20]);
    assert!(!shared.is_null() && shared.addr().is_multiple_of(1024));
    let first = targets.as_mut_ptr().expose_provenance();
    enqueue!(clEnqueueSVMMemcpy(queue.raw(), CL_TRUE, shared, pointer(&[first + 4, 1, first, 2]), 32));
    ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, shared));
    queue.launch(&kernel, &Range::new(&[2], &[])).unwrap();
    enqueue!(clEnqueueSVMFree(queue.raw(), 1, [shared].as_mut_ptr(), None, null_mut())).wait().unwrap();
    assert_eq!(std::hint::black_box(targets), [12, 21]);
}

#[test]
fn a_running_kernel_hears_from_the_host_through_an_atomic() {
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
    let (context, queue) = open();
    let source = "kernel void k(global atomic_int *flag) {
        while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_devices)) {}
        atomic_store(flag, 2); }";
    let kernel = context.build(source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
    // The first launch is over at once, which must not make the next one run inside the call.
    for first in [1, 0] {
        let flag = AtomicI32::new(first);
        ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, pointer(&flag)));
        let launched = queue.launch(&kernel, &Range::new(&[1], &[])).unwrap();
        flag.fetch_max(1, SeqCst);
        launched.wait().unwrap();
        assert_eq!(flag.load(SeqCst), 2);
    }
}
