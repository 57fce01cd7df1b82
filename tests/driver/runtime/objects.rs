//! Handles, reference counts, contexts and devices.

use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use super::prelude::*;

type Log = Mutex<Vec<String>>;

fn log(data: *mut c_void, entry: String) {
    // SAFETY: each test passes its own `Log`, which outlives the callbacks.
    unsafe { &*data.cast::<Log>() }.lock().unwrap().push(entry);
}

extern "C" fn note<const N: u8>(_: *mut c_void, data: *mut c_void) {
    log(data, N.to_string());
}

#[test]
fn a_handle_of_another_kind_is_refused() {
    let (context, queue) = open();
    refused! {
        CL_INVALID_CONTEXT: call clRetainContext(queue.raw());
        CL_INVALID_COMMAND_QUEUE: call clFinish(context.raw());
        CL_INVALID_COMMAND_QUEUE: call clFinish(null_mut());
        CL_INVALID_MEM_OBJECT: call clReleaseMemObject(queue.raw());
        CL_INVALID_PLATFORM: info clGetPlatformInfo(driver().device(), CL_PLATFORM_NAME);
        CL_INVALID_DEVICE: info clGetDeviceInfo(driver().platform(), CL_DEVICE_NAME);
        CL_INVALID_EVENT: call clWaitForEvents(1, &context.raw());
    }
}

#[test]
fn every_slot_of_the_dispatch_table_is_filled() {
    let table = driver().dispatch();
    // SAFETY: the table is nothing but function pointers.
    let slots = unsafe { std::slice::from_raw_parts(pointer(table).cast::<usize>(), size_of_val(table) / 8) };
    assert!(!slots.contains(&0));
    let (context, queue) = open();
    refused! {
        CL_INVALID_OPERATION: new clCreateFromGLBuffer(context.raw(), 0, 1);
        CL_INVALID_OPERATION: enqueue clEnqueueAcquireGLObjects(queue.raw(), 0, null());
        CL_INVALID_OPERATION: new clCreatePipe(context.raw(), 0, 4, 4, null());
        CL_INVALID_OPERATION: new clCreateProgramWithIL(context.raw(), pointer(&0u32), 4);
    }
}

#[test]
fn a_query_checks_its_name_and_its_room() {
    let (device, mut small) = (driver().device(), 0u32);
    refused! {
        CL_INVALID_VALUE: info clGetDeviceInfo(device, 0);
        CL_INVALID_VALUE: call clGetDeviceInfo(device, CL_DEVICE_TYPE, 4, pointer_mut(&mut small), null_mut());
    }
    assert_eq!(small, 0);
}

#[test]
fn a_count_shows_only_the_references_of_the_application() {
    let (context, queue) = open();
    let count = || info!(clGetContextInfo(context.raw(), CL_CONTEXT_REFERENCE_COUNT)).value::<u32>();
    assert_eq!(count(), 1);
    ok!(clRetainContext(context.raw()));
    drop(queue);
    assert_eq!(count(), 2);
    ok!(clReleaseContext(context.raw()));
    assert_eq!(count(), 1);
}

#[test]
fn a_queue_keeps_its_released_context_usable() {
    let (context, queue) = open();
    drop(context);
    let context = info!(clGetCommandQueueInfo(queue.raw(), CL_QUEUE_CONTEXT)).value::<usize>() as cl_context;
    let buffer = new!(Memory, clCreateBuffer(context, 0, 4, null_mut()));
    assert_eq!(queue.read::<u32>(&buffer).unwrap(), [0]);
    refused!(CL_INVALID_CONTEXT: call clReleaseContext(context););
}

#[test]
fn destructors_run_last_first_once_nothing_needs_the_object() {
    let heard = Log::default();
    let (context, data) = (context(), pointer(&heard).cast_mut());
    let buffer = context.buffer(&[0u8; 256]).unwrap();
    let region = cl_buffer_region { origin: 128, size: 8 };
    let part =
        new!(Memory, clCreateSubBuffer(buffer.raw(), 0, CL_BUFFER_CREATE_TYPE_REGION, pointer(&region)));
    ok!(clSetContextDestructorCallback(context.raw(), Some(note::<3>), data));
    ok!(clSetMemObjectDestructorCallback(buffer.raw(), Some(note::<2>), data));
    ok!(clSetMemObjectDestructorCallback(buffer.raw(), Some(note::<1>), data));
    drop((context, buffer));
    assert!(heard.lock().unwrap().is_empty());
    drop(part);
    assert_eq!(*heard.lock().unwrap(), ["1", "2", "3"]);
}

#[test]
fn the_context_hears_why_a_call_was_refused() {
    extern "C" fn hear(message: *const c_char, _: *const c_void, _: usize, data: *mut c_void) {
        // SAFETY: the message is a C string.
        log(data, unsafe { CStr::from_ptr(message) }.to_str().unwrap().into());
    }
    let heard = Log::default();
    let context = new!(
        Context,
        clCreateContextFromType(null(), CL_DEVICE_TYPE_ALL, Some(hear), pointer(&heard).cast_mut())
    );
    let (queue, buffer) = (context.queue().unwrap(), context.buffer(&[0u8; 4]).unwrap());
    assert!(queue.write(&buffer, &[0u8; 5]).is_err());
    let expected = "clEnqueueWriteBuffer: CL_INVALID_VALUE: bytes 0..5 are not within the object's 4";
    assert_eq!(*heard.lock().unwrap(), [expected]);
}

#[test]
fn contexts_queues_and_samplers_check_their_properties() {
    let (context, device, platform) = (context(), driver().device(), driver().platform() as isize);
    let twice = [CL_CONTEXT_PLATFORM, platform, CL_CONTEXT_PLATFORM, platform, 0];
    let on_device =
        [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0];
    refused! {
        CL_INVALID_PROPERTY: new clCreateContext(twice.as_ptr(), 1, &device, None, null_mut());
        CL_INVALID_PLATFORM: new clCreateContext([CL_CONTEXT_PLATFORM, 8, 0].as_ptr(), 1, &device, None, null_mut());
        CL_INVALID_VALUE: new clCreateContext(null(), 0, &device, None, null_mut());
        CL_INVALID_VALUE: new clCreateContext(null(), 1, &device, None, device);
        CL_DEVICE_NOT_FOUND: new clCreateContextFromType(null(), CL_DEVICE_TYPE_ACCELERATOR, None, null_mut());
        CL_INVALID_DEVICE_TYPE: new clCreateContextFromType(null(), 0, None, null_mut());
        CL_INVALID_VALUE: new clCreateCommandQueue(context.raw(), device, 1 << 20);
        CL_INVALID_QUEUE_PROPERTIES: new clCreateCommandQueueWithProperties(context.raw(), device, on_device.as_ptr());
        CL_INVALID_VALUE: new clCreateSampler(context.raw(), CL_TRUE, CL_FILTER_LINEAR, CL_FILTER_LINEAR);
        CL_INVALID_VALUE: new clCreateSamplerWithProperties(context.raw(), [1, 1, 0].as_ptr());
    }
}

#[test]
fn sub_devices_divide_the_compute_units() {
    if ran_in_child(&[("FERROCL_THREADS", "5"), ("FERROCL_CACHE", "0")]) {
        return;
    }
    let (root, mut parts, mut count) = (driver().device(), [null_mut(); 2], 0);
    let (equally, by_counts) = (CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS);
    refused! {
        CL_INVALID_VALUE: call clCreateSubDevices(root, [equally, 1, 0].as_ptr(), 2, parts.as_mut_ptr(), null_mut());
        CL_INVALID_DEVICE_PARTITION_COUNT: call clCreateSubDevices(root, [equally, 6, 0].as_ptr(), 0, null_mut(), &mut count);
        CL_DEVICE_PARTITION_FAILED: call clCreateSubDevices(root, [equally, 5, 0].as_ptr(), 0, null_mut(), &mut count);
        CL_INVALID_DEVICE_PARTITION_COUNT: call clCreateSubDevices(root, [by_counts, 3, 3, 0, 0].as_ptr(), 0, null_mut(), &mut count);
    }
    ok!(clCreateSubDevices(root, [equally, 2, 0].as_ptr(), 0, null_mut(), &mut count));
    assert_eq!(count, 2);
    ok!(clCreateSubDevices(root, [by_counts, 1, 3, 0, 0].as_ptr(), 2, parts.as_mut_ptr(), null_mut()));
    assert_eq!(
        parts.map(|part| info!(clGetDeviceInfo(part, CL_DEVICE_MAX_COMPUTE_UNITS)).value::<u32>()),
        [1, 3]
    );
    let context = new!(Context, clCreateContext(null(), 2, parts.as_ptr(), None, null_mut()));
    refused!(CL_INVALID_DEVICE: new clCreateCommandQueue(context.raw(), root, 0););
    let program = context.program("kernel void k(global int *o) { atomic_inc(o); }").unwrap();
    ok!(clBuildProgram(program.raw(), 0, null(), null(), None, null_mut()));
    let (mut kernel, total) = (program.kernel("k").unwrap(), context.buffer(&[0]).unwrap());
    kernel.set_memory(0, &total).unwrap();
    for (part, expected) in parts.into_iter().zip([1000, 2000]) {
        let queue = new!(Queue, clCreateCommandQueue(context.raw(), part, 0));
        ok!(clReleaseDevice(part));
        queue.launch(&kernel, &Range::new(&[1000], &[])).unwrap();
        assert_eq!(queue.read::<i32>(&total).unwrap(), [expected]);
    }
}
