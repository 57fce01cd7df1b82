//! The driver inside someone else's process.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::prelude::*;

/// A line of `status` for each of the driver's threads.
fn workers(field: &str) -> Vec<String> {
    let status =
        |task: std::io::Result<fs::DirEntry>| fs::read_to_string(task.ok()?.path().join("status")).ok();
    let ours = fs::read_dir("/proc/self/task")
        .unwrap()
        .filter_map(status)
        .filter(|text| text.starts_with("Name:\tferrocl-"));
    ours.map(|text| text.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().to_owned())
        .collect()
}

/// A kernel that takes a while, and adds one to each number in its buffer.
fn slow_kernel(context: &Context) -> (Kernel, Memory) {
    let source = "kernel void k(global volatile int *o, int n) {
        o += get_global_id(0);
        for (int i = 0; i < n; i++) *o += i == 0; }";
    let (mut kernel, buffer) =
        (context.build(source, "").unwrap().kernel("k").unwrap(), context.buffer(&[0; 256]).unwrap());
    kernel.set_memory(0, &buffer).and_then(|()| kernel.set_value(1, 20_000)).unwrap();
    (kernel, buffer)
}

fn passes_in_fork(test: impl FnOnce()) -> bool {
    let mut status = -1;
    // SAFETY: no other thread of this process is in the test harness or the allocator's caller.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(catch_unwind(AssertUnwindSafe(test)).is_err().into()),
            process => libc::waitpid(process, &mut status, 0) == process && status == 0,
        }
    }
}

#[test]
fn a_forked_child_can_use_new_and_inherited_objects() {
    if ran_in_child(&[]) {
        return;
    }
    let (context, queue) = open();
    assert!(passes_in_fork(|| smoke(&context, 2)));
    let (kernel, buffer) = slow_kernel(&context);
    let launch = || drop(queue.launch(&kernel, &Range::new(&[256], &[])).unwrap());
    let go_on = || {
        launch();
        assert_eq!(queue.read::<i32>(&buffer).unwrap(), [6; 256]);
        assert!(passes_in_fork(|| smoke(&self::context(), 3)));
    };
    (0..5).for_each(|_| launch());
    assert!(passes_in_fork(go_on));
    go_on();
}

#[test]
fn a_fork_waits_for_a_command_that_another_thread_runs_itself() {
    // With one thread, no worker has a part in a blocking read.
    if ran_in_child(&[("FERROCL_THREADS", "1")]) {
        return;
    }
    let ((context, queue), mut data) = (open(), vec![1u8; 16 << 20]);
    let (buffer, is_over) = (context.buffer(&data).unwrap(), AtomicBool::new(false));
    let use_queue = || {
        // SAFETY: the call has no preconditions. Its signal ends a child that hangs.
        unsafe { libc::alarm(30) };
        assert_eq!(queue.read::<u8>(&buffer).unwrap().last(), Some(&1));
    };
    let passed = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                queue.read_into(&buffer, &mut data).unwrap();
            }
        });
        let passed = (0..4).all(|_| {
            std::thread::sleep(Duration::from_millis(10));
            passes_in_fork(use_queue)
        });
        is_over.store(true, Relaxed);
        passed
    });
    assert!(passed);
}

#[test]
fn the_process_exits_with_work_still_queued() {
    if ran_in_child(&[]) {
        return;
    }
    let (context, queue) = open();
    let (mut kernel, _buffer) = slow_kernel(&context);
    kernel.set_value(1, i32::MAX).unwrap();
    (0..100).for_each(|_| drop(queue.launch(&kernel, &Range::new(&[256], &[])).unwrap()));
    std::process::exit(0);
}

#[test]
fn workers_start_on_first_use_take_no_signals_and_then_sleep() {
    if ran_in_child(&[("FERROCL_THREADS", "3")]) {
        return;
    }
    let (context, queue) = open();
    let (kernel, _buffer) = slow_kernel(&context);
    assert!(workers("State:").is_empty());
    queue.launch(&kernel, &Range::new(&[256], &[])).unwrap().wait().unwrap();
    let is_quiet = || {
        let before = workers("voluntary_ctxt_switches:");
        std::thread::sleep(Duration::from_millis(50));
        workers("State:") == ["S (sleeping)"; 3] && workers("voluntary_ctxt_switches:") == before
    };
    assert!((0..200).any(|_| is_quiet()));
    for mask in workers("SigBlk:") {
        let is_blocked = |signal: i32| u64::from_str_radix(&mask, 16).unwrap() >> (signal - 1) & 1 == 1;
        assert_eq!([libc::SIGINT, libc::SIGCHLD, libc::SIGSEGV].map(is_blocked), [true, true, false]);
    }
}

#[test]
fn a_thread_with_a_small_stack_can_build_and_run() {
    let nested =
        format!("kernel void k(global int *o) {{ *o = {}0{}; }}", "(".repeat(200), " + 1)".repeat(200));
    let test = move || drop(Test::new(nested).expect(&[200]).run());
    std::thread::Builder::new().stack_size(64 << 10).spawn(test).unwrap().join().unwrap();
}

unsafe extern "C" {
    safe fn fegetround() -> i32;
    fn fesetround(mode: i32) -> i32;
}

const TOWARD_ZERO: i32 = if cfg!(target_arch = "x86_64") { 0xC00 } else { 0xC0_0000 };

#[test]
fn the_rounding_mode_of_the_host_is_neither_used_nor_changed() {
    let source = "kernel void k(global float *o, float three) { o[0] = 1 / three; o[1] = 1.0f / 3; }";
    let test = Test::new(source).expect(&[1.0f32 / 3.0; 2]).scalar(3.0f32);
    // SAFETY: this thread does no floating-point arithmetic of its own until the mode is back.
    unsafe {
        assert_eq!(fesetround(TOWARD_ZERO), 0);
        test.run();
        assert_eq!(fegetround(), TOWARD_ZERO);
        fesetround(0);
    }
}

#[test]
fn an_image_is_filled_alike_in_any_rounding_mode() {
    let (context, queue) = open();
    let image = context.image((CL_RGBA, CL_UNORM_INT8), [1, 1], &[0u8; 4]).unwrap();
    let (colour, origin, region) = ([0.5f32, 0.999, 0.1, 0.25], [0; 3], [1; 3]);
    // SAFETY: this thread does no floating-point arithmetic of its own until the mode is back.
    assert_eq!(unsafe { fesetround(TOWARD_ZERO) }, 0);
    enqueue!(clEnqueueFillImage(
        queue.raw(),
        image.raw(),
        pointer(&colour),
        origin.as_ptr(),
        region.as_ptr()
    ));
    // SAFETY: this is the default mode.
    assert_eq!(unsafe { fesetround(0) }, 0);
    assert_eq!(queue.read::<u8>(&image).unwrap(), [128, 255, 26, 64]);
}

#[test]
fn running_out_of_memory_is_an_error_code() {
    if ran_in_child(&[]) {
        return;
    }
    let (context, size, mut held) = (context(), 32 << 20, Vec::new());
    // SAFETY: the limit is plain data.
    let status =
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: 8 << 30, rlim_max: 8 << 30 }) };
    assert_eq!(status, 0);
    let mut status = CL_SUCCESS;
    while status == CL_SUCCESS {
        held.push(cl!(clCreateBuffer(context.raw(), 0, size, null_mut(), &mut status)));
    }
    assert_eq!((status, held.pop()), (CL_MEM_OBJECT_ALLOCATION_FAILURE, Some(null_mut())));
    held.into_iter().for_each(|buffer| ok!(clReleaseMemObject(buffer)));
    smoke(&context, 4);
}

#[test]
fn the_library_exports_only_opencl() {
    use object::{Object, ObjectSymbol};
    let bytes = fs::read(crate::harness::library()).unwrap();
    let library = object::File::parse(&*bytes).unwrap();
    let exported: Vec<_> = library
        .dynamic_symbols()
        .filter(ObjectSymbol::is_definition)
        .map(|symbol| symbol.name().unwrap())
        .collect();
    assert!(exported.contains(&"clEnqueueNDRangeKernel"));
    assert!(
        exported.iter().all(|name| name.starts_with("cl") || name.starts_with("__jit_debug_")),
        "{exported:?}"
    );
}

#[test]
fn no_other_user_can_read_the_sources_that_are_written_for_gdb() {
    const VARIABLE: &str = "FERROCL_DEBUG_SOURCES";
    let parent = tempfile::TempDir::new().unwrap();
    if ran_in_child(&[(VARIABLE, parent.path().to_str().unwrap())]) {
        return;
    }
    // SAFETY: the call has no preconditions.
    unsafe { libc::umask(0) };
    let _program = context().build("kernel void k() {}", "-g").unwrap();
    let folders = fs::read_dir(std::env::var_os(VARIABLE).unwrap()).unwrap();
    let modes: Vec<_> = folders.map(|folder| folder.unwrap().metadata().unwrap().mode() & 0o777).collect();
    assert_eq!(modes, [0o700]);
}

#[test]
fn a_fork_handler_of_the_host_can_wait_for_a_command() {
    static TURN: Barrier = Barrier::new(2);
    extern "C" fn wait_for_the_read() {
        TURN.wait();
        TURN.wait();
    }
    if ran_in_child(&[]) {
        return;
    }
    // SAFETY: the calls have no preconditions. A handler from before the driver's runs after it.
    unsafe {
        libc::alarm(60);
        libc::pthread_atfork(Some(wait_for_the_read), None, None);
    }
    let (context, queue) = open();
    let buffer = context.buffer(&[7]).unwrap();
    let forker = std::thread::spawn(|| passes_in_fork(|| ()));
    TURN.wait();
    assert_eq!(queue.read::<i32>(&buffer).unwrap(), [7]);
    TURN.wait();
    assert!(forker.join().unwrap());
}

#[test]
fn a_child_that_a_callback_forks_keeps_the_commands_that_wait() {
    extern "C" fn fork(_: cl_event, _: cl_int, data: *mut c_void) {
        // SAFETY: the callback runs within the call that sets its event, while these are alive.
        let (gate, marker, passed) = unsafe { &*data.cast::<(Event, Event, AtomicBool)>() };
        let go_on = || {
            ok!(clSetUserEventStatus(gate.raw(), CL_COMPLETE));
            marker.wait().unwrap();
        };
        passed.store(passes_in_fork(go_on), Relaxed);
    }
    if ran_in_child(&[]) {
        return;
    }
    let (context, queue) = open();
    let [gate, trigger] = [(); 2].map(|()| new!(Event, clCreateUserEvent(context.raw())));
    let marker = enqueue!(clEnqueueMarkerWithWaitList(queue.raw()), gate);
    let data = (gate, marker, AtomicBool::new(false));
    ok!(clSetEventCallback(trigger.raw(), CL_COMPLETE, Some(fork), pointer(&data).cast_mut()));
    ok!(clSetUserEventStatus(trigger.raw(), CL_COMPLETE));
    assert!(data.2.load(Relaxed));
}
