//! Loads the freshly built driver, and runs a kernel in every way that this CPU can.
//!
//! ```ignore
//! Test::new("kernel void k(global int *out, global const int *in, int n) { ... }")
//!     .global([4])
//!     .expect(&[3, 6, 9, 12])
//!     .buffer(&[1, 2, 3, 4])
//!     .scalar(3)
//!     .run();
//! ```
//!
//! `FERROCL_TEST_DRIVER=LIBRARY` runs the tests on another driver, for a second opinion.
//! `FERROCL_TEST_SETTINGS='backend=avx2,backend=cranelift width=1'` narrows the ways that are tried.

mod element;
mod launch;

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

#[allow(unused_imports)]
pub use element::Element;
use ferrocl_client::{Context, Driver, Error, Queue, sys};
#[allow(unused_imports)]
pub use launch::{Outputs, Test};

/// The first is the simplest, and the others are compared with it.
const SETTINGS: &str = "backend=cranelift width=1,backend=cranelift,backend=avx2,backend=avx512";

/// One way to run kernels.
pub struct Target {
    pub settings: String,
    pub context: Context,
    pub queue: Queue,
}

/// The library under test. Cargo builds it into the folder that holds the test binary.
pub fn library() -> PathBuf {
    env::var_os("FERROCL_TEST_DRIVER")
        .map_or_else(|| env::current_exe().unwrap().with_file_name("libferrocl.so"), PathBuf::from)
}

pub fn driver() -> Driver {
    static DRIVER: LazyLock<Driver> = LazyLock::new(|| Driver::open(library()).unwrap());
    *DRIVER
}

/// A new context with the default back end, which leaves the user's kernel cache alone.
pub fn context() -> Context {
    context_with("").unwrap()
}

/// Like [`context`], with settings such as `backend=avx2`.
pub fn context_with(settings: &str) -> Result<Context, Error> {
    if env::var_os("FERROCL_TEST_DRIVER").is_some() {
        return Context::new(driver());
    }
    Context::with_settings(driver(), &format!("cache=0 {settings}"))
}

/// Every back end that this CPU has, and width 1.
pub fn targets() -> &'static [Target] {
    static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| targets_with(""));
    &TARGETS
}

/// The same, each compiling every kernel as it would a hot one.
pub fn hot_targets() -> &'static [Target] {
    static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| targets_with(" hot=1"));
    &TARGETS
}

fn targets_with(more: &str) -> Vec<Target> {
    let all = env::var("FERROCL_TEST_SETTINGS").unwrap_or_else(|_| SETTINGS.into());
    let target = |settings: String| match context_with(&settings) {
        Err(error) if error.status() == Some(sys::CL_DEVICE_NOT_AVAILABLE) => None,
        context => {
            let context = context.unwrap();
            Some(Target { settings, queue: context.queue().unwrap(), context })
        }
    };
    let targets: Vec<_> =
        all.split(',').map(|settings| format!("{settings}{more}")).filter_map(target).collect();
    assert!(!targets.is_empty(), "this CPU has none of: {all}");
    targets
}

/// The log of a source that must build.
#[track_caller]
pub fn build_log(source: impl AsRef<[u8]>, options: &str) -> String {
    match targets()[0].context.build(source, options) {
        Ok(program) => program.log().unwrap(),
        Err(error) => panic!("{error}"),
    }
}

/// The log of a source that must not build.
#[track_caller]
pub fn build_error(source: impl AsRef<[u8]>, options: &str) -> String {
    match targets()[0].context.build(source, options) {
        Err(Error::Build { log }) => log,
        Err(error) => panic!("{error}"),
        Ok(_) => panic!("the source built"),
    }
}
