//! The order of commands, user events, callbacks and profiling.

use std::sync::Barrier;
use std::sync::mpsc::{Sender, channel};

use super::prelude::*;

fn fill(queue: &Queue, buffer: &Memory, value: u32, after: &Event) -> Event {
    enqueue!(clEnqueueFillBuffer(queue.raw(), buffer.raw(), pointer(&value), 4, 0, 4), after)
}

fn user_event(context: &Context) -> Event {
    new!(Event, clCreateUserEvent(context.raw()))
}

#[test]
fn an_in_order_queue_holds_everything_behind_a_waiting_command() {
    let (context, queue) = open();
    let (buffer, gate) = (context.buffer(&[0u32]).unwrap(), user_event(&context));
    fill(&queue, &buffer, 1, &gate);
    // So long a chain would overflow the stack if each command called the next.
    (2..50_000u32).for_each(|value| drop(queue.fill(&buffer, value).unwrap()));
    let last = queue.fill(&buffer, 50_000u32).unwrap();
    assert_eq!(last.status().unwrap(), CL_QUEUED);
    ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
    refused!(CL_INVALID_OPERATION: call clSetUserEventStatus(gate.raw(), CL_COMPLETE););
    assert_eq!(queue.read::<u32>(&buffer).unwrap(), [50_000]);
}

#[test]
fn an_out_of_order_queue_is_held_only_by_barriers() {
    let context = context();
    let queue = context.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    let (buffer, gate) = (context.buffer(&[0u32]).unwrap(), user_event(&context));
    fill(&queue, &buffer, 1, &gate);
    let marker = enqueue!(clEnqueueMarkerWithWaitList(queue.raw()));
    queue.fill(&buffer, 2u32).unwrap().wait().unwrap();
    ok!(clEnqueueBarrier(queue.raw()));
    let behind = queue.fill(&buffer, 3u32).unwrap();
    assert_eq!([&marker, &behind].map(|event| event.status().unwrap()), [CL_QUEUED; 2]);
    ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
    queue.finish().unwrap();
    assert_eq!((marker.status().unwrap(), queue.read::<u32>(&buffer).unwrap()), (CL_COMPLETE, vec![3]));
}

#[test]
fn failure_follows_wait_lists_and_spares_the_rest_of_the_queue() {
    let (context, queue) = open();
    for is_released in [false, true] {
        let (buffer, gate) = (context.buffer(&[5u32]).unwrap(), user_event(&context));
        let second = fill(&queue, &buffer, 2, &fill(&queue, &buffer, 1, &gate));
        if is_released {
            drop(gate);
        } else {
            ok!(clSetUserEventStatus(gate.raw(), -1));
        }
        assert_eq!(second.wait().unwrap_err().status(), Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
        assert!(fill(&queue, &buffer, 3, &second).wait().is_err());
        assert_eq!(queue.read::<u32>(&buffer).unwrap(), [5]);
    }
}

#[test]
fn callbacks_come_in_the_order_of_their_states_even_after_a_release() {
    extern "C" fn send(_: cl_event, status: cl_int, data: *mut c_void) {
        // SAFETY: each callback is given a box of its own.
        unsafe { Box::<Sender<cl_int>>::from_raw(data.cast()) }.send(status).unwrap();
    }
    let ((context, queue), (sender, receiver)) = (open(), channel::<cl_int>());
    let (buffer, gate) = (context.buffer(&[0u32]).unwrap(), user_event(&context));
    let command = fill(&queue, &buffer, 1, &gate);
    for trigger in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        ok!(clSetEventCallback(
            command.raw(),
            trigger,
            Some(send),
            Box::into_raw(Box::new(sender.clone())).cast()
        ));
    }
    drop((command, queue, buffer, sender));
    ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
    assert_eq!(receiver.iter().collect::<Vec<_>>(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn independent_native_kernels_overlap_and_get_their_buffers() {
    #[repr(C)]
    struct Arguments<'a>(*mut c_void, &'a Barrier);
    extern "C" fn meet(arguments: *mut c_void) {
        // SAFETY: this is a copy of the arguments below, with the buffer's address in place of its handle.
        unsafe {
            let Arguments(buffer, barrier) = arguments.cast::<Arguments>().read();
            *buffer.cast::<u32>() = u32::from(barrier.wait().is_leader()) + 1;
        }
    }
    if ran_in_child(&[("FERROCL_THREADS", "2")]) {
        return;
    }
    let (context, barrier) = (context(), Barrier::new(2));
    let queue = context.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    let buffers = [(); 2].map(|()| context.buffer(&[0u32]).unwrap());
    for buffer in &buffers {
        let mut arguments = Arguments(buffer.raw(), &barrier);
        let start = pointer_mut(&mut arguments);
        enqueue!(clEnqueueNativeKernel(
            queue.raw(),
            Some(meet),
            start,
            16,
            1,
            &buffer.raw(),
            &mut start.cast_const()
        ));
    }
    queue.finish().unwrap();
    assert_eq!(buffers.iter().map(|buffer| queue.read::<u32>(buffer).unwrap()[0]).sum::<u32>(), 3);
}

#[test]
fn profiling_times_rise_on_the_clock_of_the_device() {
    let (context, plain) = open();
    let (queue, buffer) =
        (context.queue_with(CL_QUEUE_PROFILING_ENABLE).unwrap(), context.buffer(&[0u32]).unwrap());
    let (gate, mut before, mut after, mut host) = (user_event(&context), 0, 0, 0);
    ok!(clGetHostTimer(driver().device(), &mut before));
    let command = fill(&queue, &buffer, 1, &gate);
    for event in [&command, &gate, &plain.fill(&buffer, 0u32).unwrap()] {
        assert_eq!(
            event.time(CL_PROFILING_COMMAND_QUEUED).unwrap_err().status(),
            Some(CL_PROFILING_INFO_NOT_AVAILABLE)
        );
    }
    ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
    command.wait().unwrap();
    ok!(clGetDeviceAndHostTimer(driver().device(), &mut after, &mut host));
    let times =
        (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE).map(|name| command.time(name).unwrap());
    assert!([before].into_iter().chain(times).chain([after]).is_sorted());
}
