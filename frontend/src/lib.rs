//! Ferrocl's OpenCL C front end.

#![forbid(unsafe_code)]

mod options;

pub use options::{InvalidOptions, Options, Step, Version};

/// A program's source and everything that preprocessing it depends on, apart from files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    /// The file name shown in diagnostics; `"..."` includes are also looked for beside it.
    pub name: &'a str,
    /// UTF-8 or Latin-1, with any line endings.
    pub text: &'a [u8],
    /// The embedded headers of `clCompileProgram`: include name and text.
    pub headers: &'a [(&'a str, &'a [u8])],
    /// The device's extensions (`cl_khr_fp64`) and features (`__opencl_c_images`), to define as macros.
    pub features: &'a [&'a str],
}

/// A preprocessed translation unit. It needs no file, and every later release can link it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Unit {
    /// The options that it was compiled with.
    pub options: String,
    /// OpenCL C with line markers and no macros.
    pub text: String,
}

/// What a step made, or `None` if it failed, with the build log in either case.
#[derive(Clone, Debug)]
pub struct Outcome<T> {
    pub value: Option<T>,
    pub log: String,
}

/// The stack that [`compile`], [`restore`] and [`link`] need for a source at the limits of nesting.
pub const STACK_BYTES: usize = 128 << 20;

/// A checked translation unit.
pub struct Object {
    unit: Unit,
}

impl Object {
    /// What a program binary keeps of the object.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }
}

/// Preprocesses and checks a source.
pub fn compile(_source: &Source, _options: &Options) -> Outcome<Object> {
    Outcome { value: None, log: String::new() }
}

/// Checks a unit from a program binary again.
pub fn restore(_unit: &Unit) -> Outcome<Object> {
    Outcome { value: None, log: String::new() }
}

/// Makes the IR of the objects' kernels and of everything that they reach.
pub fn link(_objects: &[&Object]) -> Outcome<ferrocl_ir::Module> {
    Outcome { value: None, log: String::new() }
}
