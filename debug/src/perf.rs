//! Names generated code for `perf`, which reads `/tmp/perf-PID.map` when it makes a report.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::Arc;
use std::{env, process};

use ferrocl_codegen::Symbol;
use memmap2::Mmap;

/// Whether `perf` started this process or an ancestor: it puts this variable in their environment.
pub fn is_parent() -> bool {
    env::var_os("PERF_BUILDID_DIR").is_some()
}

/// Names the functions of some code, and keeps it mapped for good: a map has no times, so no other code may ever
/// take these addresses.
pub fn name(code: Arc<Mmap>, symbols: &[Symbol]) -> io::Result<()> {
    let address = ManuallyDrop::new(code).as_ptr() as usize;
    let path = format!("/tmp/perf-{}.map", process::id());
    let mut options = File::options();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let mut file = options.open(&path)?;
    // SAFETY: the call has no preconditions.
    if file.metadata()?.uid() != unsafe { libc::geteuid() } {
        return Err(io::Error::other(format!("{path} is another user's")));
    }
    let line = |Symbol { name, range, .. }: &Symbol| {
        format!("{:x} {:x} {name}\n", address + range.start as usize, range.len())
    };
    file.write_all(symbols.iter().map(line).collect::<String>().as_bytes())
}
