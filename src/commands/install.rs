//! `ferrocl install` and `ferrocl uninstall`: two files, the library and the `.icd` file that names it.

use std::io::{ErrorKind, Write, stdout};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};

use crate::library::{self, FILE_NAME, ICD_NAME, VENDORS, icd_text, replace};

#[derive(clap::Args)]
pub struct Place {
    /// Use this folder, such as a conda environment, and not the system's
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<PathBuf>,
}

struct Files {
    library: PathBuf,
    icd: PathBuf,
}

impl Place {
    pub fn install(self) -> Result<ExitCode> {
        let files = self.files()?;
        // Every user has to reach the system's new folders, and `sudo` keeps a stricter mask than this.
        if self.prefix.is_none() {
            // SAFETY: the call has no preconditions.
            unsafe { libc::umask(0o022) };
        }
        for (path, bytes) in [(&files.library, library::BYTES), (&files.icd, &icd_text(&files.library))] {
            replace(path, bytes).with_context(|| self.failure("write", path))?;
            writeln!(stdout(), "wrote {}", path.display())?;
        }
        if self.prefix.is_some() {
            let vendors = files.icd.parent().unwrap_or(&files.icd).to_string_lossy();
            let vendors = shlex::try_quote(&vendors)?;
            writeln!(
                stdout(),
                "Outside a conda environment, programs need: export OCL_ICD_VENDORS={vendors}"
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }

    pub fn uninstall(self) -> Result<ExitCode> {
        let files = self.files()?;
        for path in [&files.icd, &files.library] {
            match std::fs::remove_file(path) {
                Ok(()) => writeln!(stdout(), "removed {}", path.display())?,
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    writeln!(stdout(), "{} is not there", path.display())?;
                }
                Err(error) => return Err(error).with_context(|| self.failure("remove", path)),
            }
        }
        // The library's folder is ours, unless someone has put something else in it.
        let _ = files.library.parent().map(std::fs::remove_dir);
        Ok(ExitCode::SUCCESS)
    }

    /// The files of this place, provided that no one else has claimed the `.icd` file.
    fn files(&self) -> Result<Files> {
        let prefix = self.prefix.as_ref().map(path::absolute).transpose()?;
        let under = |system: &str, path: &str| prefix.as_deref().unwrap_or(Path::new(system)).join(path);
        let library = under("/usr/local", "lib/ferrocl").join(FILE_NAME);
        let icd = under("/", VENDORS).join(ICD_NAME);
        match fs_err::read(&icd) {
            Ok(text) if text != icd_text(&library) => {
                let named = String::from_utf8_lossy(text.trim_ascii());
                bail!(
                    "{} names {named}, which this command did not install; nothing was changed",
                    icd.display()
                )
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(Files { library, icd }),
        }
    }

    fn failure(&self, verb: &str, path: &Path) -> String {
        let hint = if self.prefix.is_none() { " (use sudo, or --prefix)" } else { "" };
        format!("cannot {verb} {}{hint}", path.display())
    }
}
