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
