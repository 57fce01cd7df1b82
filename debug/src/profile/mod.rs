//! Times builds, launches and copies.
//!
//! Every process appends a line of JSON to one file for each thing that it has done, so nothing is lost when one
//! forks, crashes or is killed. [`Summary`] and [`timeline`] present those lines.

mod summary;
mod timeline;

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::sync::LazyLock;
use std::{env, process};

use serde::{Deserialize, Serialize};

pub use summary::Summary;
pub use timeline::timeline;

/// Names the file, which must exist.
pub const LOG_VARIABLE: &str = "FERROCL_PROFILE_LOG";

static LOG: LazyLock<Option<File>> =
    LazyLock::new(|| File::options().append(true).open(env::var_os(LOG_VARIABLE)?).ok());

/// A kernel, and a number that stands for its program's source and options.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelName {
    pub name: String,
    pub program: u64,
}

/// Something that takes time. A memory object is known by its address.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Activity {
    /// The front end. There is no program if it failed, or made only an object or a library.
    Build {
        program: Option<u64>,
    },
    /// Making a kernel's machine code, or reading it from the cache.
    Compile {
        kernel: KernelName,
        is_cached: bool,
    },
    Run {
        kernel: KernelName,
        global: [u64; 3],
        local: [u64; 3],
        memory: Vec<usize>,
    },
    /// A copy or a fill. A side in the host's own memory has no object.
    Copy {
        from: Option<usize>,
        to: Option<usize>,
        bytes: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub process: u32,
    pub thread: i32,
    /// Nanoseconds on a clock that all processes share.
    pub start: u64,
    pub end: u64,
    pub activity: Activity,
}

fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Whether this process is being profiled.
#[inline]
pub fn is_on() -> bool {
    LOG.is_some()
}

/// Does some work. If this process is being profiled, it also logs what `describe` makes of the outcome.
#[inline]
pub fn time<T>(work: impl FnOnce() -> T, describe: impl FnOnce(&T) -> Option<Activity>) -> T {
    let start = LOG.as_ref().map(|log| (log, now()));
    let outcome = work();
    if let Some((log, start)) = start {
        let end = now();
        describe(&outcome).into_iter().for_each(|activity| append(log, start, end, activity));
    }
    outcome
}

fn append(mut log: &File, start: u64, end: u64, activity: Activity) {
    // SAFETY: the call has no preconditions.
    let thread = unsafe { libc::gettid() };
    let mut line = serde_json::to_vec(&Record { process: process::id(), thread, start, end, activity })
        .expect("a record is plain data");
    line.push(b'\n');
    // One write keeps the line whole among those of other processes. A full disk must not fail the program.
    let _ = log.write(&line);
}

/// The records of a log, in the order in which they started. A line that was cut short is skipped.
pub fn read(log: impl BufRead) -> io::Result<Vec<Record>> {
    let mut records: Vec<Record> = Vec::new();
    for line in log.split(b'\n') {
        records.extend(serde_json::from_slice(&line?).ok());
    }
    records.sort_by_key(|record| record.start);
    Ok(records)
}
