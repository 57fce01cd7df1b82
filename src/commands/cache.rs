//! `ferrocl cache`.

use std::io::{ErrorKind, Write, stdout};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use bytesize::ByteSize;

/// Show or clear the cache of compiled kernels
#[derive(clap::Args)]
pub struct Cache {
    /// Remove every entry. This is safe while programs are running
    #[arg(long)]
    clear: bool,
}

impl Cache {
    pub fn execute(self) -> Result<ExitCode> {
        let folder = dirs::cache_dir().context("there is no home folder, and so no cache")?.join("ferrocl");
        let (mut count, mut bytes) = (0, 0);
        for entry in unless_gone(fs_err::read_dir(&folder))?.into_iter().flatten() {
            let entry = entry?;
            let Some(metadata) = unless_gone(entry.metadata())?.filter(|metadata| metadata.is_file()) else {
                continue;
            };
            if self.clear {
                unless_gone(fs_err::remove_file(entry.path()))?;
            }
            count += 1;
            bytes += metadata.len();
        }
        let verb = if self.clear { "removed " } else { "" };
        let noun = if count == 1 { "entry" } else { "entries" };
        writeln!(stdout(), "{}: {verb}{count} {noun}, {}", folder.display(), ByteSize(bytes))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Running drivers rename and evict entries at any time.
fn unless_gone<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
