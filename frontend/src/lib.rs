//! Ferrocl's OpenCL C front end.
//!
//! [`compile`] runs `preprocess` and `parse`, which also checks types, and gives a typed `tree`. [`link`] finds
//! what the kernels of some trees reach, and `lower` turns that into IR.

#![forbid(unsafe_code)]

mod diagnostics;
mod limits;
mod link;
mod literal;
mod lower;
mod options;
mod parse;
mod preprocess;
mod sources;
mod symbol;
mod token;
mod tree;
mod types;

use diagnostics::Log;
pub use options::{InvalidOptions, Options, Step, Version, WarningLevel};
use preprocess::Stage;
pub use sources::decode;
use tree::Tree;

/// A program's source and everything that preprocessing it depends on, apart from files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    /// The file name shown in diagnostics; `"..."` includes are also looked for beside it.
    pub name: &'a str,
    /// UTF-8, Latin-1 or marked UTF-16, with any line endings.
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

/// The name of the one file of a unit from a program binary.
const BINARY_NAME: &str = "<binary>";

impl<T> Outcome<T> {
    fn new(value: Option<T>, log: Log) -> Outcome<T> {
        Outcome { value: value.filter(|_| !log.has_errors()), log: log.finish() }
    }
}

/// A checked translation unit.
pub struct Object {
    unit: Unit,
    tree: Tree,
}

impl Object {
    /// What a program binary keeps of the object.
    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    pub fn options(&self) -> &Options {
        &self.tree.options
    }
}

/// Preprocesses and checks a source.
pub fn compile(source: &Source, options: &Options) -> Outcome<Object> {
    translate(source, options, Stage::Original)
}

/// Checks a unit from a program binary again. Its warnings were given when it was compiled.
pub fn restore(unit: &Unit) -> Outcome<Object> {
    let source = Source { name: BINARY_NAME, text: unit.text.as_bytes(), ..Source::default() };
    match Options::parse(&unit.options, Step::Compile) {
        Ok(options) => translate(&source, &Options { no_warnings: true, ..options }, Stage::Preprocessed),
        Err(error) => Outcome { value: None, log: format!("error: {error}\n") },
    }
}

fn translate(source: &Source, options: &Options, stage: Stage) -> Outcome<Object> {
    let (mut log, mut tree) = (Log::new(options), Tree { options: options.clone(), ..Tree::default() });
    let Ok(mut preprocessed) = preprocess::preprocess(source, options, stage, &mut tree.origins, &mut log)
    else {
        return Outcome::new(None, log);
    };
    let mut second_log = log.clone();
    parse::parse(&mut preprocessed.tokens, &preprocessed.pragmas, stage, &mut tree, &mut log);
    // The specification's default is 1.2, but PoCL's is 3.0, and programs written for it do not say so.
    if log.errors() > second_log.errors() && !options.names_version {
        let options = Options { version: Version::V3_0, ..tree.options };
        tree = Tree { options, origins: tree.origins, ..Tree::default() };
        second_log
            .advise("the source is not valid OpenCL C 1.2, so it is read as 3.0; '-cl-std=CL3.0' says so");
        parse::parse(&mut preprocessed.tokens, &preprocessed.pragmas, stage, &mut tree, &mut second_log);
        if second_log.errors() < log.errors() {
            log = second_log;
        }
    }
    Outcome::new(
        Some(Object { unit: Unit { options: options.text.clone(), text: preprocessed.text }, tree }),
        log,
    )
}

/// Makes the IR of the objects' kernels and of everything that they reach.
pub fn link(objects: &[&Object]) -> Outcome<ferrocl_ir::Module> {
    link_as(objects, false)
}

/// As [`link`]. A module that `is_checked` has [`ferrocl_builtins::hooks`], and only the checker can take it.
pub fn link_as(objects: &[&Object], is_checked: bool) -> Outcome<ferrocl_ir::Module> {
    let (mut log, trees) = (Log::default(), objects.iter().map(|object| &object.tree).collect::<Vec<_>>());
    let module = link::link(&trees, is_checked, &mut log);
    Outcome::new(Some(module), log)
}
