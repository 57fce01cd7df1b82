//! Ferrocl's OpenCL entry points: `libferrocl.so`.
//!
//! Each function in [`api`] is plain Rust that returns a `Result`. An attribute from [`entry`] exports it to
//! C, converting its [`parameter`]s on the way in. The objects and their rules are in `ferrocl-runtime`.
#![allow(non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

mod api;
mod dispatch;
mod entry;
mod info;
mod parameter;
