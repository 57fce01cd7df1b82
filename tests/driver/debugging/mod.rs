//! gdb, perf and `ferrocl profile`. The program that they watch is this binary, running a test of `hosts`.

mod gdb;
mod hosts;
mod profile;
mod unoptimised;

use std::env;
use std::process::{Command, Stdio};

/// Makes `command` run a test of `hosts`, and gives all that was printed.
#[track_caller]
fn watch(command: &mut Command, host: &str) -> String {
    command.arg(env::current_exe().unwrap()).args([
        "--ignored",
        "--exact",
        &format!("debugging::hosts::{host}"),
    ]);
    // gdb reads the user's settings from the home folder.
    let home = tempfile::TempDir::new().unwrap();
    command.env("HOME", home.path()).env_remove("XDG_CONFIG_HOME").env_remove("DEBUGINFOD_URLS");
    let output = command.stdin(Stdio::null()).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{text}");
    text
}

fn ferrocl(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrocl"));
    command.args(arguments);
    command
}
