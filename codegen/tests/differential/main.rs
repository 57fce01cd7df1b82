//! Runs generated code on every back end that this CPU has, and compares its memory with the interpreter's.

mod accesses;
mod bochs;
mod calls;
mod harness;
mod operations;
mod programs;
mod values;
