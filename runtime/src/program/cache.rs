//! The cache of machine code on disk, which any number of processes share without a lock.
//!
//! An entry is one file, named by the hash of all that went into it, and renamed into place when whole.
//! Nothing here can fail a build: whatever goes wrong is a miss, or an entry that is not written.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::seal::{seal, unseal};
use crate::Settings;
use crate::threads::pool;

/// The folder is measured about this many times while its whole capacity is written.
const CHECKS_PER_CAPACITY: u64 = 64;
/// The least disk that a file takes.
const BLOCK: u64 = 4096;

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    capacity: u64,
}

/// Code from a file or folder that someone else can write would run with this user's rights.
fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: the call has no preconditions.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

impl Cache {
    pub fn new(settings: &Settings) -> Option<Cache> {
        let folder = settings.cache.then(dirs::cache_dir)??.join("ferrocl");
        Some(Cache { folder, capacity: settings.cache_size })
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}"))
    }

    fn is_usable(&self) -> bool {
        fs::metadata(&self.folder).is_ok_and(|folder| is_private(&folder))
    }

    pub fn load<T: DeserializeOwned>(&self, key: u128) -> Option<T> {
        // Opening a pipe of that name must not wait for a writer.
        let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(key)).ok()?;
        let is_sound =
            |entry: &Metadata| entry.is_file() && entry.len() <= self.capacity && is_private(entry);
        file.metadata().ok().filter(|entry| is_sound(entry) && self.is_usable())?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        unseal(&key.to_le_bytes(), &bytes)
    }

    /// Writes an entry in the background.
    pub fn store(&self, key: u128, value: impl Serialize + Send + 'static) {
        let cache = self.clone();
        pool::spawn_errand(move || drop(cache.write(key, &seal(&key.to_le_bytes(), &value))));
    }

    fn write(&self, key: u128, bytes: &[u8]) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let size = (bytes.len() as u64).next_multiple_of(BLOCK);
        if !self.is_usable() || size > self.capacity / 4 {
            return Ok(());
        }
        // Keys are as good as random, so this spreads the checks evenly over all the processes that write.
        if key as u64 % self.capacity < size * CHECKS_PER_CAPACITY {
            self.trim(self.capacity / 4 * 3 - size)?;
        }
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes the files that were used longest ago, and with them what killed writers left behind.
    fn trim(&self, room: u64) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let file = entry.metadata().ok()?;
            Some((
                file.modified().ok()?.max(file.accessed().ok()?),
                file.len().next_multiple_of(BLOCK),
                entry.path(),
            ))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.filter_map(describe).collect();
        files.sort_unstable();
        let mut total = 0;
        for (_, size, path) in files.into_iter().rev() {
            total += size;
            if total > room {
                // Another process may be trimming too.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
