//! `ferrocl check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ferrocl_checker::report::{Report, Suppressions};
use ferrocl_checker::session;

use crate::host::{Host, exit_code};
use crate::tell;

/// Run a program, and find stray accesses, races and uninitialised values in its kernels
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ferrocl check -- pytest
  ferrocl check --sarif kernels.sarif --suppress known.txt -- ctest

The exit code is the program's, or 1 if that is 0 and errors were found.")]
pub struct Check {
    /// Also report arithmetic that makes a NaN or an infinity
    #[arg(long)]
    nan: bool,
    /// Also write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Known findings to leave out, one on each line, such as `race reduce_*`
    #[arg(long, value_name = "FILE")]
    suppress: Option<PathBuf>,
    #[command(flatten)]
    host: Host,
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let mut report =
            Report::new(self.suppress.as_deref().map(Suppressions::read).transpose()?.unwrap_or_default());
        // A path that cannot be written should not cost a whole run to find.
        if let Some(path) = &self.sarif {
            fs_err::OpenOptions::new().create(true).append(true).open(path)?;
        }
        let log = tempfile::NamedTempFile::with_prefix("ferrocl-check-")?;
        let mut variables = vec![("FERROCL_CHECK", "1".into()), (session::LOG, log.path().into())];
        variables.extend([session::SARIF, session::SUPPRESS].map(|variable| (variable, "".into())));
        variables.extend(self.nan.then(|| ("FERROCL_CHECK_NAN", "1".into())));
        let status = self.host.run(&variables)?;
        report.read_log(&fs_err::read(log.path())?);
        tell(format_args!("{}{}", report.text(0), report.summary()));
        if let Some(path) = &self.sarif {
            fs_err::write(path, report.sarif())?;
        }
        Ok(if status.success() && report.has_errors() { session::FAILURE.into() } else { exit_code(status) })
    }
}
