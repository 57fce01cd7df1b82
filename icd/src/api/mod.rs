//! The entry points, with a file for each kind of object.

pub mod absent;
pub mod buffer;
pub mod context;
pub mod device;
pub mod device_info;
pub mod event;
pub mod image;
pub mod kernel;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod references;
pub mod sampler;
pub mod svm;

/// The vocabulary that entry points are written in.
mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use ferrocl_runtime::queue::{Command, Work};
    pub use ferrocl_runtime::{
        Context, Device, Event, Kernel, Memory, Platform, Program, Queue, Ref, Result, Sampler, error,
        refuse, require,
    };
    pub use macro_rules_attribute::apply;
    pub use opencl_sys::*;

    pub use super::queue::Submission;
    pub use crate::dispatch::platform;
    pub(crate) use crate::entry::{create, enqueue, pointer, query, status};
    pub use crate::info::Info;
    pub(crate) use crate::info::answer;
    pub use crate::parameter::{Callback, In, InMut, Notify, Out, Parameter, UserData, pairs};
}
