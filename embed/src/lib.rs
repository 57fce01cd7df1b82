//! Lets the `ferrocl` command carry the driver library, since Cargo installs only binaries.
//!
//! Cargo builds a binary's `cdylib` dependencies before it, but stable Cargo does not say where they
//! are, and adds a hash to the name of one that came from a registry. A macro runs inside the compiler,
//! so it can read the folder off the compiler's command line and look there.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};
use std::{env, fs};

use proc_macro::TokenStream;

/// The bytes of `libferrocl.so`. They are empty in a build that links nothing, such as `cargo check`.
#[proc_macro]
pub fn driver_library(_: TokenStream) -> TokenStream {
    let links = env::args().any(|argument| argument.starts_with("--emit=") && argument.contains("link"));
    let code = match newest_library() {
        _ if !links => "&[]".into(),
        Some(path) => format!("include_bytes!({path:?})"),
        None => r#"compile_error!("Cargo has not built libferrocl.so")"#.into(),
    };
    code.parse().expect("each case is an expression")
}

fn newest_library() -> Option<PathBuf> {
    env::args()
        .filter_map(|argument| fs::read_dir(argument.strip_prefix("dependency=")?).ok())
        .flatten()
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|path| is_library(path))
        .max_by_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok())
}

fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == "libferrocl.so" || (name.starts_with("libferrocl-") && name.ends_with(".so"))
}
