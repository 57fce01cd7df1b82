//! What can go wrong in a call to a driver.

use opencl_sys::{CL_SUCCESS, cl_int};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] libloading::Error),
    #[error("the driver does not provide {0}")]
    Missing(&'static str),
    #[error("{call} failed with status {status}")]
    Call { call: &'static str, status: cl_int },
    #[error("the program did not build:\n{log}")]
    Build { log: String },
    #[error(transparent)]
    Nul(#[from] std::ffi::NulError),
}

impl Error {
    /// The OpenCL status code, where the driver gave one.
    pub fn status(&self) -> Option<cl_int> {
        match self {
            Self::Call { status, .. } => Some(*status),
            Self::Build { .. } => Some(opencl_sys::CL_BUILD_PROGRAM_FAILURE),
            _ => None,
        }
    }
}

/// Turns the status that `call` returned into a `Result`.
pub fn check(call: &'static str, status: cl_int) -> Result<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(Error::Call { call, status }) }
}
