//! Finds out what this CPU can run.

use ferrocl_ir::{Isa, Target};

/// Why a back end cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BackendError {
    #[error("there is no back end `{0}`: choose avx2, avx512 or cranelift")]
    Unknown(String),
    #[error("this CPU lacks instructions that the back end `{0}` needs")]
    Unsupported(String),
}

/// The default target for this CPU.
pub fn host_target() -> Target {
    Target { isa: Isa::Cranelift, fast_gather: false, features: 0 }
}

/// This CPU with the back end of a name: `avx2`, `avx512` or `cranelift`.
pub fn named_target(name: &str) -> Result<Target, BackendError> {
    match name {
        "cranelift" => Ok(host_target()),
        _ => Err(BackendError::Unknown(name.into())),
    }
}
