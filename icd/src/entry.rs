//! The kinds of entry point, as attributes: `#[apply(status!)]` and so on.

use std::ffi::c_void;

use ferrocl_runtime::{
    Context, Event, Kernel, Memory, Platform, Program, Queue, Ref, Result, Sampler, contain_panic,
};
use opencl_sys::{CL_SUCCESS, cl_int};

use crate::dispatch::platform;
use crate::parameter::Out;

/// Exports a function with C's parameters and `$extra` ones. `$finish` makes C's result of `$run`, a closure
/// that converts the parameters and calls the body, and `$call`, the [`Call`] to do that under.
macro_rules! export {
    (
        [$(#[$doc:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $returned:ty $body:block]
        ($($extra:tt)*) -> $result:ty, |$call:ident, $run:ident| $finish:expr
    ) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// The pointers must be as the OpenCL specification requires.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            $($parameter: <$type as $crate::parameter::Parameter>::C,)* $($extra)*
        ) -> $result {
            fn body($($parameter: $type),*) -> $returned $body
            let subject = None$(.or(<$type as $crate::parameter::Parameter>::handle(&$parameter)))*;
            // SAFETY: the caller vouches for every pointer.
            #[allow(unused_unsafe)]
            unsafe {
                let $call = $crate::entry::Call::new(stringify!($name), subject);
                let $run = || body($($crate::parameter::Parameter::from_c($parameter)?),*);
                $finish
            }
        }
    };
}

/// For a body that gives `Result<()>`: returns the status.
macro_rules! status {
    ($($function:tt)*) => {
        $crate::entry::export!([$($function)*] () -> cl_int, |call, run| call.status(run));
    };
}

/// For a body that gives an object: adds `errcode_ret`, and returns the handle.
macro_rules! create {
    ($($function:tt)*) => {
        $crate::entry::export!([$($function)*] (status: *mut cl_int) -> *mut std::ffi::c_void, |call, run| {
            call.create(Out::new(status), run)
        });
    };
}

/// For a body that gives a pointer, with no place for a status.
macro_rules! pointer {
    ($($function:tt)*) => {
        $crate::entry::export!([$($function)*] () -> *mut c_void, |call, run| call.create(Out::NOWHERE, run));
    };
}

/// For a body that gives an [`Info`](crate::info::Info): adds the three parameters that take the answer.
macro_rules! query {
    ($($function:tt)*) => {
        $crate::entry::export!(
            [$($function)*] (room: usize, value: *mut std::ffi::c_void, size: *mut usize) -> cl_int,
            |call, run| call.status(|| run()?.deliver(room, Out::new(value.cast()), Out::new(size)))
        );
    };
}

/// For a body that gives a command for its first parameter: adds the wait list and the event, and enqueues it.
macro_rules! enqueue {
    ($(#[$doc:meta])* fn $name:ident($queue:ident $($parameters:tt)*) $($rest:tt)*) => {
        $crate::entry::export!(
            [$(#[$doc])* fn $name($queue $($parameters)*) $($rest)*]
            (count: cl_uint, list: *const cl_event, event: *mut cl_event) -> cl_int,
            |call, run| call.status(|| {
                let (queue, list) = (Parameter::from_c($queue)?, Parameter::from_c(list)?);
                Submission::new(queue, count, list, Out::new(event))?.submit(run()?)
            })
        );
    };
}

pub(crate) use {create, enqueue, export, pointer, query, status};

/// One call from the application. It lets no panic out, and says why a call was refused.
pub struct Call {
    name: &'static str,
    /// The first handle among the parameters, which leads to the context that should hear of a failure.
    subject: Option<*mut c_void>,
}

/// What an entry point with `errcode_ret` can give.
pub trait Created {
    /// The pointer to return, and a failure to report in spite of it.
    fn into_c(self) -> (*mut c_void, Result<()>);
}

impl<T: ferrocl_runtime::Kind> Created for Ref<T> {
    fn into_c(self) -> (*mut c_void, Result<()>) {
        (self.retain(), Ok(()))
    }
}

impl Created for *mut c_void {
    fn into_c(self) -> (*mut c_void, Result<()>) {
        (self, Ok(()))
    }
}

impl Created for (*mut c_void, Result<()>) {
    fn into_c(self) -> Self {
        self
    }
}

impl Call {
    /// # Safety
    /// `subject` must be fit for [`Ref::from_handle`] until the call ends, unless the call releases it.
    pub unsafe fn new(name: &'static str, subject: Option<*mut c_void>) -> Call {
        Call { name, subject }
    }

    pub fn status(&self, run: impl FnOnce() -> Result<()>) -> cl_int {
        let Err(error) = contain_panic(run) else { return CL_SUCCESS };
        if !error.is_routine() {
            self.report(&format!("{}: {error}", self.name));
            error.note(self.name);
        }
        error.code
    }

    pub fn create<T: Created>(&self, status: Out<cl_int>, run: impl FnOnce() -> Result<T>) -> *mut c_void {
        let mut created = std::ptr::null_mut();
        let code = self.status(|| {
            let outcome;
            (created, outcome) = run()?.into_c();
            outcome
        });
        status.set(code);
        created
    }

    #[cold]
    fn report(&self, message: &str) {
        match self.context() {
            Some(context) => context.report(message),
            None if platform().settings.log => Platform::print(message),
            None => {}
        }
    }

    fn context(&self) -> Option<Ref<Context>> {
        let handle = self.subject?;
        // SAFETY: the caller of `new` vouched for the handle, and a call that fails releases nothing.
        unsafe {
            Ref::<Context>::from_handle(handle)
                .or_else(|_| Ref::<Queue>::from_handle(handle).map(|queue| queue.context.clone()))
                .or_else(|_| Ref::<Memory>::from_handle(handle).map(|memory| memory.context.clone()))
                .or_else(|_| Ref::<Sampler>::from_handle(handle).map(|sampler| sampler.context.clone()))
                .or_else(|_| Ref::<Program>::from_handle(handle).map(|program| program.context.clone()))
                .or_else(|_| Ref::<Kernel>::from_handle(handle).map(|kernel| kernel.context().clone()))
                .or_else(|_| Ref::<Event>::from_handle(handle).map(|event| event.context.clone()))
                .ok()
        }
    }
}
