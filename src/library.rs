//! The driver library that this binary carries, and a temporary copy of it that can be loaded.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use ferrocl_client::{Context, Driver, sys};
use tempfile::{NamedTempFile, TempDir};

pub static BYTES: &[u8] = ferrocl_embed::driver_library!();
pub const FILE_NAME: &str = "libferrocl.so";
pub const ICD_NAME: &str = "ferrocl.icd";
/// Where loaders look for `.icd` files, under `/` or under a prefix.
pub const VENDORS: &str = "etc/OpenCL/vendors";
/// What programs ask the dynamic linker for.
pub const LOADER_NAME: &str = "libOpenCL.so.1";

/// The text of an `.icd` file that names `library`.
pub fn icd_text(library: &Path) -> Vec<u8> {
    [library.as_os_str().as_bytes(), b"\n"].concat()
}

/// Writes a file that only its owner can change. It writes beside the path and renames, as running programs may
/// have an old library mapped.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("the path has no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.persist(path)?;
    Ok(())
}

/// A folder with the library and its `.icd` file, which no other user can change. It is removed on drop.
pub struct Unpacked {
    folder: TempDir,
    pub driver: Driver,
}

impl Unpacked {
    pub fn new() -> Result<Self> {
        const HINT: &str = "set TMPDIR to a writable folder from which programs may run";
        let unpack = || -> Result<Self> {
            let folder = tempfile::Builder::new()
                .prefix("ferrocl-")
                .permissions(Permissions::from_mode(0o755))
                .tempdir()?;
            let library = folder.path().join(FILE_NAME);
            replace(&library, BYTES)?;
            replace(&folder.path().join(ICD_NAME), &icd_text(&library))?;
            // A loader passes over a library that it cannot load in silence, so find that out here.
            Ok(Self { driver: Driver::open(library)?, folder })
        };
        unpack().with_context(|| format!("cannot unpack the driver ({HINT})"))
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn library(&self) -> PathBuf {
        self.folder().join(FILE_NAME)
    }
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Backend {
    Cranelift,
    Avx2,
    Avx512,
}

impl Backend {
    /// The name that the driver's settings use.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A context in this process that neither reads nor fills the kernel cache.
pub fn uncached_context(driver: Driver, backend: Option<Backend>) -> Result<Context> {
    let backend = backend.map(|backend| format!("backend={}", backend.name())).unwrap_or_default();
    match Context::with_settings(driver, &format!("cache=0 {backend}")) {
        Err(error) if error.status() == Some(sys::CL_DEVICE_NOT_AVAILABLE) => {
            anyhow::bail!("the device is not available: a setting is bad, or this CPU lacks the back end")
        }
        context => Ok(context?),
    }
}
