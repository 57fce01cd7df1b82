//! The API and the runtime: everything about the driver but the compiler.

/// Calls an entry point and gives its status.
macro_rules! cl {
    ($($call:tt)*) => {
        // SAFETY: each test passes valid pointers, or ones that the specification says are refused.
        unsafe { ferrocl_client::call!(crate::harness::driver(), $($call)*) }
    };
}

/// Calls an entry point that must succeed.
macro_rules! ok {
    ($($call:tt)*) => {
        assert_eq!(cl!($($call)*), CL_SUCCESS, "{}", stringify!($($call)*))
    };
}

/// Calls an entry point that makes an object, and gives the client's owner of it.
macro_rules! new {
    ($type:ident, $name:ident($($argument:expr),*)) => {{
        let mut status = 1;
        let raw = cl!($name($($argument,)* &mut status));
        assert_eq!(status, CL_SUCCESS, "{}", stringify!($name));
        // SAFETY: the call has just given this reference.
        unsafe { ferrocl_client::$type::from_raw(crate::harness::driver(), raw) }
    }};
}

/// Enqueues a command that must be accepted, after some events, and gives its own.
macro_rules! enqueue {
    ($name:ident($($argument:expr),*) $(, $after:expr)*) => {{
        let (after, mut raw): (&[cl_event], _) = (&[$($after.raw()),*], null_mut());
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        ok!($name($($argument,)* after.len() as u32, list, &mut raw));
        // SAFETY: the call has just given this reference.
        unsafe { ferrocl_client::Event::from_raw(crate::harness::driver(), raw) }
    }};
}

/// The answer to a query.
macro_rules! info {
    ($($call:tt)*) => {
        // SAFETY: the object is live.
        unsafe { ferrocl_client::query!(crate::harness::driver(), $($call)*) }.unwrap()
    };
}

/// Asserts the code of each call. `new`, `enqueue` and `info` supply the last parameters of their kinds.
macro_rules! refused {
    ($($code:ident: $kind:ident $name:ident($($argument:expr),*);)*) => {$(
        assert_eq!(refused!(@$kind $name $($argument),*), $code, "{}", stringify!($name($($argument),*)));
    )*};
    (@call $name:ident $($argument:expr),*) => { cl!($name($($argument),*)) };
    (@enqueue $name:ident $($argument:expr),*) => { cl!($name($($argument,)* 0, null(), null_mut())) };
    (@info $name:ident $($argument:expr),*) => { cl!($name($($argument,)* 0, null_mut(), null_mut())) };
    (@new $name:ident $($argument:expr),*) => {{
        let mut status = CL_SUCCESS;
        assert!(cl!($name($($argument,)* &mut status)).is_null(), "{}", stringify!($name($($argument),*)));
        status
    }};
}

mod binaries;
mod buffers;
mod cache;
mod events;
mod extensions;
mod guest;
mod images;
mod launches;
mod objects;
mod programs;
mod settings;
mod stress;

mod prelude {
    pub use std::ffi::c_void;
    pub use std::ptr::{null, null_mut};

    pub use ferrocl_client::sys::*;
    pub use ferrocl_client::{Context, Event, Kernel, Memory, Program, Queue, Range};

    pub use super::{child, in_child, open, pointer, pointer_mut, ran_in_child, rounds, smoke};
    pub use crate::harness::{Test, context, context_with, driver};
}

use std::env;
use std::process::Command;

use prelude::*;

const CHILD: &str = "FERROCL_TEST_CHILD";

pub fn open() -> (Context, Queue) {
    let context = context();
    let queue = context.queue().unwrap();
    (context, queue)
}

pub fn pointer<T: ?Sized>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

pub fn pointer_mut<T: ?Sized>(value: &mut T) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}

/// Builds, runs and checks a kernel that is different for each factor, and large enough for all threads.
pub fn smoke(context: &Context, factor: u32) {
    const ITEMS: u32 = 1 << 14;
    let source =
        format!("kernel void k(global uint *o) {{ uint g = get_global_id(0); o[g] = g * {factor}u + 1; }}");
    let mut kernel = context.build(source, "").unwrap().kernel("k").unwrap();
    let (queue, buffer) = (context.queue().unwrap(), context.buffer(&[0u32; ITEMS as usize]).unwrap());
    kernel.set_memory(0, &buffer).unwrap();
    queue.launch(&kernel, &Range::new(&[ITEMS as usize], &[])).unwrap();
    assert!(
        queue.read::<u32>(&buffer).unwrap().into_iter().eq((0..ITEMS).map(|g| g.wrapping_mul(factor) + 1))
    );
}

/// A count that `FERROCL_TEST_SCALE` multiplies, for a long run.
pub fn rounds(quick: usize) -> usize {
    quick * env::var("FERROCL_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// Whether this process was started by [`child`].
pub fn in_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// Has a [`child`] pass the current test, unless this is that child.
pub fn ran_in_child(variables: &[(&str, &str)]) -> bool {
    (!in_child()).then(|| child(variables).passes()).is_some()
}

/// Runs the current test again, alone in a new process, with these variables.
pub struct Child(pub Command);

pub fn child(variables: &[(&str, &str)]) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture", "--include-ignored"]);
    command.env(CHILD, "1").envs(variables.iter().copied());
    Child(command)
}

impl Child {
    /// Asserts that the child passes, and gives what it wrote to stdout and then to stderr.
    #[track_caller]
    pub fn passes(mut self) -> String {
        let output = self.0.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && text.contains("running 1 test"), "{}\n{text}", output.status);
        text
    }
}
