//! Tests of the driver through its C API. They are one binary, so that the suite links once.

#[allow(dead_code)]
mod harness;

mod builtins;
mod command;
mod debugging;
mod first_kernels;
mod language;
mod optimizer;
mod runtime;
