//! A small OpenCL client that opens any driver library directly, with no ICD loader.
//!
//! The types here own their handles and cover what a typical host program does. Everything else is
//! reached through [`call!`], which goes straight to the driver's dispatch table.
//!
//! The host side is safe. A kernel is trusted like any other native code that the process loads.

mod context;
mod driver;
mod error;
mod handle;
mod program;
mod queue;

pub use bytemuck::Pod;
pub use context::{Context, ImageFormat, Memory};
pub use driver::Driver;
pub use error::{Error, Result, check};
/// OpenCL's C types and constants.
pub use opencl_sys as sys;
pub use program::{Explanation, Kernel, Program};
pub use queue::{Event, Queue, Range};

/// Calls an entry point of a [`Driver`] as C would. Needs an `unsafe` block.
///
/// `call!(driver, clFlush(queue.raw()))` gives the status code.
#[macro_export]
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $driver.dispatch().$name.expect(concat!("the driver lacks ", stringify!($name)))($($argument),*)
    };
}

/// Like [`call!`], for an entry point that returns a status: gives a [`Result`].
#[macro_export]
macro_rules! try_call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::check(stringify!($name), $crate::call!($driver, $name($($argument),*)))
    };
}

/// Like [`call!`], for an entry point that ends with `errcode_ret`: supplies it, and gives a [`Result`].
#[macro_export]
macro_rules! create {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        let created = $crate::call!($driver, $name($($argument,)* &mut status));
        $crate::check(stringify!($name), status).map(|()| created)
    }};
}

/// Like [`call!`], for a `clGet*Info`: supplies the last three arguments, and gives an [`Info`].
#[macro_export]
macro_rules! query {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::Info::read(stringify!($name), |size, value, size_ret| {
            $crate::call!($driver, $name($($argument,)* size, value, size_ret))
        })
    };
}

/// The answer to an info query.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Info(pub Vec<u8>);

impl Info {
    /// Asks for the size, then for the value. `get` takes the query's last three arguments.
    pub fn read(
        call: &'static str,
        get: impl Fn(usize, *mut std::ffi::c_void, *mut usize) -> i32,
    ) -> Result<Self> {
        let mut size = 0;
        check(call, get(0, std::ptr::null_mut(), &mut size))?;
        let mut bytes = vec![0; size];
        if size > 0 {
            check(call, get(size, bytes.as_mut_ptr().cast(), std::ptr::null_mut()))?;
        }
        Ok(Self(bytes))
    }

    /// The answer as one value. Panics if `T` has another size.
    pub fn value<T: Pod>(&self) -> T {
        bytemuck::pod_read_unaligned(&self.0)
    }

    /// The answer as an array.
    pub fn values<T: Pod>(&self) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.0)
    }

    /// The answer as a string.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_end_matches('\0').to_owned()
    }
}
