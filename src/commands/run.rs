//! `ferrocl run`.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use anyhow::Result;

use crate::host::{Host, exit_code};
use crate::tell;

/// Run a program with Ferrocl as its OpenCL driver
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ferrocl run -- clinfo
  ferrocl run --as-gpu --max-work-group-size 256 --local-mem-size 48KiB -- pytest")]
pub struct Run {
    #[command(flatten)]
    host: Host,
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let status = self.host.run(&[])?;
        if matches!(status.signal(), Some(libc::SIGSEGV | libc::SIGBUS)) {
            tell("ferrocl: the program died of a memory fault.\n");
            tell(
                "ferrocl: if a kernel is to blame, `ferrocl check` in place of `ferrocl run` shows where.\n",
            );
        }
        Ok(exit_code(status))
    }
}
