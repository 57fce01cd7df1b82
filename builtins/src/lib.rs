//! The OpenCL C library, as functions that emit Ferrocl's IR.
//!
//! Each module has some rows of one table: names, signatures, and a body that is written once for every type and
//! width. [`resolve`] picks an overload from the table, and [`Library::emit`] runs its body.
#![forbid(unsafe_code)]

mod atomic;
mod call;
mod collective;
mod common;
pub mod constants;
mod convert;
mod expr;
mod geometric;
pub mod hooks;
pub mod host;
pub mod image;
mod integer;
mod math;
mod memory;
pub mod ops;
mod printf;
mod relational;
mod resolve;
mod table;
mod types;
mod work_item;

pub use atomic::emit_atomic;
pub use call::{Library, MathMode, Operand};
pub use ferrocl_ir::ImageKind;
pub use printf::{PrintArgument, printf};
pub use resolve::{Argument, Doubt, Resolved, resolve};
pub use table::{Overload, exists, names, overloads};
pub use types::{IMAGE_TYPES, ImageUse, Pointee, Pointer, Scalar, Spaces, Type, WIDTHS};
