//! Why a call was refused.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ferrocl_checker::report::Kind;
use ferrocl_checker::session;
use opencl_sys::cl_int;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One of OpenCL's error codes, and the reason for it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{name}: {reason}")]
pub struct Error {
    pub code: cl_int,
    pub name: &'static str,
    pub reason: String,
}

impl Error {
    /// The same code, for a refusal that correct programs provoke all the time and nobody needs to hear of.
    pub fn routine(self) -> Error {
        Error { reason: String::new(), ..self }
    }

    pub fn is_routine(&self) -> bool {
        self.reason.is_empty()
    }

    /// Tells the checker, if it is on, that a call failed with this.
    pub fn note(&self, call: &str) {
        session::report_host(Kind::FailedCall, call, &format!("{call}: {self}"));
    }
}

/// An [`Error`] from the name of its code and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::Error { code: $crate::sys::$code, name: stringify!($code), reason: format!($($reason)+) }
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! refuse {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`error!`] unless a condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::refuse!($($error)+);
        }
    };
}

impl From<ferrocl_debug::gdb::Error> for Error {
    fn from(cause: ferrocl_debug::gdb::Error) -> Error {
        error!(CL_OUT_OF_RESOURCES, "{cause}")
    }
}

/// Turns a panic, which is a bug in Ferrocl, into an error that says so.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        refuse!(CL_OUT_OF_RESOURCES, "internal error, which is a bug in Ferrocl: {message}")
    })
}
