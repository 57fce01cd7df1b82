//! The `ferrocl` command. It carries the driver library, and reaches it through OpenCL like any program.

mod commands;
mod host;
mod library;

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use commands::{build, cache, check, completions, debug, demo, doctor, install, profile, run};

const EXAMPLES: &str = "Examples:
  ferrocl demo                          build, run and check a kernel
  ferrocl run -- python3 app.py         run a program on Ferrocl
  ferrocl run --as-gpu -- pytest        the same, for tests that accept only a GPU
  ferrocl check -- pytest               find stray accesses and races in kernels
  ferrocl build blur.cl --show report   see how a kernel is vectorised";

/// An OpenCL driver for CPUs
#[derive(Parser)]
#[command(name = "ferrocl", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Check(check::Check),
    Debug(debug::Debug),
    Profile(profile::Profile),
    Build(build::Build),
    Demo(demo::Demo),
    /// Register the driver, so that programs find it without `ferrocl run`
    Install(install::Place),
    /// Undo `ferrocl install`
    Uninstall(install::Place),
    Doctor(doctor::Doctor),
    Cache(cache::Cache),
    Completions(completions::Completions),
}

/// Prints on standard error. If nobody reads that, the exit code and the files to write still matter.
fn tell(text: impl Display) {
    let _ = write!(stderr(), "{text}");
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Debug(command) => command.execute(),
        Command::Profile(command) => command.execute(),
        Command::Build(command) => command.execute(),
        Command::Demo(command) => command.execute(),
        Command::Install(place) => place.install(),
        Command::Uninstall(place) => place.uninstall(),
        Command::Doctor(command) => command.execute(),
        Command::Cache(command) => command.execute(),
        Command::Completions(command) => command.execute(),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has had enough, which is nothing to report.
        if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
            tell(format_args!("ferrocl: {error:#}\n"));
        }
        ExitCode::FAILURE
    })
}
