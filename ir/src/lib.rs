//! Ferrocl's intermediate representation: SSA values under a tree of control flow.
//!
//! One IR serves three stages. The front end makes a [`Module`] of scalar code for one work-item. The
//! optimiser turns one of its kernels into a [`Unit`] of wide code for many work-items. A back end turns
//! that into machine code. Each [`Op`] says which stages may use it.
//!
//! Functions are never edited: a pass reads one and emits another through a [`Builder`], which simplifies as
//! it goes.
#![forbid(unsafe_code)]

pub mod abi;
mod builder;
pub mod fold;
mod function;
pub mod interpret;
mod module;
mod op;
mod target;
mod text;
mod types;
mod verify;

pub use builder::{Builder, Emitter, Operand};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use function::*;
pub use module::*;
pub use op::*;
pub use target::{Isa, Target};
pub use types::*;
pub use verify::verify;

/// A short list of values.
pub type Values = smallvec::SmallVec<[Value; 4]>;

/// Declares handles: small integers that index an arena.
macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

handles! {
    /// An SSA value. It is visible from its definition to the end of the region that defines it.
    Value "v";
    /// An instruction of a function.
    Inst "inst";
    /// A construct: a function's body, a block, an `if` or a loop.
    Label "L";
    /// One constant for each lane, in [`Function::patterns`].
    Pattern "pattern";
    /// A function of a module or unit.
    Func "fn";
    /// A variable outside private memory: program-scope, `static`, `constant` or `local`.
    Global "global";
    /// A named variable of the source, for debuggers and reports.
    Variable "var";
    /// A type of the source, for debuggers and reports.
    SourceType "type";
}
