//! Ferrocl's machine code back ends: a [`Unit`] of wide code in, position-independent [`Code`] out.
#![forbid(unsafe_code)]

mod code;
mod target;

use ferrocl_ir::{Target, Unit};

pub use code::{Code, Symbol};
pub use target::{BackendError, host_target, named_target};

/// A back end refused a unit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot generate machine code: {0}")]
pub struct Error(String);

/// Compiles a unit whose wide values have `target.lanes()` lanes.
pub fn compile(_unit: &Unit, _target: Target) -> Result<Code, Error> {
    Err(Error("no back end".into()))
}

/// The code that [`compile`] gives, as text for people.
pub fn assembly(_unit: &Unit, _target: Target) -> Result<String, Error> {
    Err(Error("no back end".into()))
}
