//! Long use, and use from many threads. `FERROCL_TEST_SCALE=100` gives a million launches and 10,000 builds.

use std::fs;

use super::prelude::*;

/// The threads, file descriptors and mappings of this process, and its resident megabytes.
fn footprint() -> [usize; 4] {
    let count = |folder| fs::read_dir(folder).unwrap().count();
    let pages: usize =
        fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap();
    let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    [count("/proc/self/task"), count("/proc/self/fd"), mappings, pages >> 8]
}

#[test]
fn launches_and_builds_leave_nothing_behind() {
    if ran_in_child(&[("FERROCL_THREADS", "2")]) {
        return;
    }
    let (context, out_of_order) = (context(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let queues = [0, out_of_order].map(|flags| context.queue_with(flags).unwrap());
    let mut kernel =
        context.build("kernel void k(global int *o, int n) { *o = n; }", "").unwrap().kernel("k").unwrap();
    let (buffer, range) = (context.buffer(&[0; 1 << 18]).unwrap(), Range::new(&[1], &[]));
    kernel.set_memory(0, &buffer).unwrap();
    let mut work = |builds: usize| {
        for round in 0..builds {
            smoke(&self::context(), round as u32);
            queues[0].fill(&buffer, 0).unwrap().wait().unwrap();
            for step in round * 100..(round + 1) * 100 {
                kernel.set_value(1, step as i32).unwrap();
                queues[step % 2].launch(&kernel, &range).unwrap().wait().unwrap();
            }
        }
        footprint()
    };
    let (before, after) = (work(20), work(rounds(100)));
    let slack = [0, 0, 12, 4];
    assert!((0..4).all(|kind| after[kind] <= before[kind] + slack[kind]), "{before:?} became {after:?}");
}

#[test]
fn eight_threads_call_at_random() {
    let context = context();
    let queues =
        [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|flags| context.queue_with(flags).unwrap());
    let source = "kernel void k(global int *total, int n) { for (int i = 0; i < n; i++) atomic_inc(total); }";
    let (program, total) = (context.build(source, "").unwrap(), context.buffer(&[0]).unwrap());
    let last = std::sync::Mutex::new(std::sync::Arc::new(queues[0].fill(&total, 0).unwrap()));
    let caller = |seed| {
        let (mut random, mut added) = (fastrand::Rng::with_seed(seed), 0);
        for _ in 0..rounds(300) {
            let (queue, earlier) = (&queues[random.usize(..3)], last.lock().unwrap().clone());
            let event = match random.u8(..40) {
                0..20 => {
                    let (mut kernel, items, each) =
                        (program.kernel("k").unwrap(), 64 << random.u8(..3), random.i32(..).rem_euclid(30));
                    kernel.set_memory(0, &total).and_then(|()| kernel.set_value(1, each)).unwrap();
                    added += items as i32 * each;
                    enqueue!(
                        clEnqueueNDRangeKernel(queue.raw(), kernel.raw(), 1, null(), &items, null()),
                        earlier
                    )
                }
                20..25 => {
                    let gate = new!(Event, clCreateUserEvent(context.raw()));
                    let barrier = enqueue!(clEnqueueBarrierWithWaitList(queue.raw()), gate, earlier);
                    ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
                    barrier
                }
                25..30 => {
                    let data = vec![random.u8(..); random.usize(1..1 << 20)];
                    assert!(queue.read::<u8>(&context.buffer(&data).unwrap()).unwrap() == data);
                    continue;
                }
                30 => {
                    smoke(&context, random.u32(..100));
                    continue;
                }
                _ => {
                    earlier.wait().and_then(|()| queue.finish()).unwrap();
                    enqueue!(clEnqueueMarkerWithWaitList(queue.raw()))
                }
            };
            *last.lock().unwrap() = event.into();
        }
        added
    };
    let added: i32 = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|seed| scope.spawn(move || caller(seed))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    queues.iter().for_each(|queue| queue.finish().unwrap());
    assert_eq!(queues[0].read::<i32>(&total).unwrap(), [added]);
}
