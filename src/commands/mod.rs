//! One file for each subcommand: its options, and what it does.

pub mod build;
pub mod cache;
pub mod check;
pub mod completions;
pub mod debug;
pub mod demo;
pub mod doctor;
pub mod install;
pub mod profile;
pub mod run;
