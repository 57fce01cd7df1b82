//! Tests of the front end alone. What programs compute is tested through the driver, in `tests/driver/language`.

mod diagnostics;
mod fuzz;
mod jumps;
mod limits;
mod linking;
mod preprocessor;

use ferrocl_frontend::{Object, Options, Outcome, STACK_BYTES, Source, Step, link};
use ferrocl_ir::Module;

const HEADERS: &[(&str, &[u8])] = &[
    ("one.h", b"#pragma once\n1"),
    ("dir/outer.h", b"\n#include \"../inner.h\""),
    ("inner.h", b"#define BAD(x) (x + missing)\nint f(void) { return BAD(1); }"),
    ("self.h", b"#include \"self.h\""),
    ("name.h", b"constant char name[] = __FILE__;"),
];

fn on_a_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn compile(text: impl AsRef<[u8]>, options: &str) -> Outcome<Object> {
    let source = Source { name: "k.cl", text: text.as_ref(), headers: HEADERS, features: &["cl_khr_fp64"] };
    ferrocl_frontend::compile(&source, &Options::parse(options, Step::Compile).unwrap())
}

/// Compiles and links, and verifies whatever comes of it.
fn build(text: impl AsRef<[u8]>, options: &str) -> Outcome<Module> {
    let compiled = compile(text, options);
    let Some(object) = compiled.value else { return Outcome { value: None, log: compiled.log } };
    let linked = link(&[&object]);
    for function in linked.value.iter().flat_map(|module| module.functions.values()) {
        ferrocl_ir::verify(function).unwrap_or_else(|fault| panic!("{fault}"));
    }
    Outcome { log: compiled.log + &linked.log, ..linked }
}

#[track_caller]
fn value<T>(outcome: Outcome<T>) -> T {
    outcome.value.unwrap_or_else(|| panic!("{}", outcome.log))
}

#[track_caller]
fn assert_fails<T>(outcome: Outcome<T>, message: &str) {
    assert!(
        outcome.value.is_none() && outcome.log.contains(message),
        "wanted `{message}` in:\n{:.2000}",
        outcome.log
    );
}
