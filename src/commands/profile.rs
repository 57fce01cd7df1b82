//! `ferrocl profile`.

use std::io::{BufReader, BufWriter};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ferrocl_debug::profile::{self, LOG_VARIABLE, Summary};
use tempfile::NamedTempFile;

use crate::host::{Host, exit_code};
use crate::tell;

/// Run a program, and print the build, run and copy time of each kernel
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ferrocl profile -- python3 app.py
  ferrocl profile --timeline trace.json -- ./app")]
pub struct Profile {
    /// Also write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    #[command(flatten)]
    host: Host,
}

impl Profile {
    pub fn execute(self) -> Result<ExitCode> {
        // A path that cannot be written is refused before a long run, and an old timeline stays until there is a new.
        let open = |path| fs_err::File::options().create(true).append(true).open(path);
        self.timeline.as_ref().map(open).transpose()?;
        let log = NamedTempFile::with_prefix("ferrocl-profile-")?;
        let status = self.host.run(&[(LOG_VARIABLE, log.path().into())])?;
        let records = profile::read(BufReader::new(log.as_file()))?;
        if records.is_empty() {
            tell("ferrocl: the program built, ran and copied nothing on Ferrocl\n");
        } else {
            tell(format_args!("\n{}", Summary::new(&records)));
        }
        if let Some(path) = self.timeline {
            profile::timeline(&records, BufWriter::new(fs_err::File::create(path)?))?;
        }
        Ok(exit_code(status))
    }
}
