//! `ferrocl debug`.

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use ferrocl_debug::gdb::{SOURCES_VARIABLE, parse_item};
use tempfile::TempDir;

use crate::host::{Host, exit_code};

/// Run a program in gdb, with kernels that it can step through
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ferrocl debug --break blur -- python3 app.py
  ferrocl debug --break source.cl:12 --item 40,7 -- ./app

In a kernel, `print work_item` shows the ids. A source that was passed as a string is source.cl.")]
pub struct Debug {
    /// Start at once, and stop at this kernel, function or FILE:LINE
    #[arg(short, long = "break", value_name = "LOCATION")]
    breaks: Vec<String>,
    /// Stop only in the work-item with this global id
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = item)]
    item: Option<String>,
    /// Then run this gdb command
    #[arg(long = "ex", value_name = "COMMAND")]
    commands: Vec<String>,
    /// Then quit
    #[arg(long)]
    batch: bool,
    #[command(flatten)]
    host: Host,
}

fn item(text: &str) -> Result<String, &'static str> {
    parse_item(text).map(|_| text.into()).ok_or("a global id is one to three numbers, such as 5 or 5,2")
}

impl Debug {
    pub fn execute(mut self) -> Result<ExitCode> {
        let gdb = which::which("gdb").context("this needs gdb, which is not in PATH")?;
        let name = self.host.program.remove(0);
        let program = which::which(&name).with_context(|| format!("cannot run {}", name.display()))?;
        // No kernel exists before the program builds it.
        let mut line: Vec<OsString> =
            vec![gdb.into(), "-q".into(), "-iex".into(), "set breakpoint pending on".into()];
        let breaks = self.breaks.iter().map(|location| format!("break {location}"));
        let start = (!self.breaks.is_empty()).then(|| "run".into());
        line.extend(
            breaks.chain(start).chain(self.commands).flat_map(|command| ["-ex".into(), command.into()]),
        );
        line.extend(self.batch.then(|| "-batch".into()));
        line.push("--args".into());
        // gdb starts only machine code, but follows it into a script's interpreter. `env` would take a path with `=`
        // for a variable.
        if is_script(&program) {
            line.extend(["/bin/sh", "-c", r#"exec "$0" "$@""#].map(OsString::from));
        }
        line.push(program.into());
        self.host.program.splice(..0, line);

        // A program that gdb kills cannot remove its own files.
        let sources = TempDir::with_prefix("ferrocl-")?;
        let mut variables = vec![("FERROCL_DEBUG", "1".into()), (SOURCES_VARIABLE, sources.path().into())];
        variables.extend(self.item.map(|item| ("FERROCL_DEBUG_ITEM", item.into())));
        Ok(exit_code(self.host.run(&variables)?))
    }
}

fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    fs_err::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
