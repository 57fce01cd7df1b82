//! Copies and fills. Large ones are shared among threads.

use std::ops::Range;
use std::time::Duration;

use ferrocl_debug::profile::{self, Activity};

use super::Region;
use super::stream::{finish_streaming, writer};
use crate::Result;
use crate::queue::Work;
use crate::threads::parallel;

/// A thread's share is cut into pieces of this many bytes. A transfer of one piece is not shared.
const PIECE: usize = 256 << 10;
/// A cautious guess at the speed of memory, in bytes per nanosecond.
const SPEED: usize = 8;
/// A fill copies from this many bytes of its pattern, which is a multiple of any pattern's size.
const TILE: usize = 4096;

fn estimate(region: &Region) -> Option<Duration> {
    Some(Duration::from_nanos((region.bytes() / SPEED) as u64))
}

impl Region {
    /// Copies this region to another of the same shape.
    pub fn copy_to(self, target: Region) -> Work {
        let owners = [self.owner.clone(), target.owner.clone()];
        Work::new(estimate(&self), move |queue| copy(&target, &self, queue.threads()))
            .using(owners.into_iter().flatten())
    }

    /// Repeats a pattern along each row.
    pub fn fill(self, pattern: Vec<u8>) -> Work {
        let owner = self.owner.clone();
        Work::new(estimate(&self), move |queue| fill(&self, &pattern, queue.threads())).using(owner)
    }
}

/// Calls `visit` with a row's number and a range of its bytes, until this many bytes are covered.
fn for_each_run(
    bytes: usize,
    row_bytes: usize,
    threads: usize,
    visit: impl Fn(usize, Range<usize>) + Sync,
) -> Result<()> {
    let body = |pieces: &mut dyn Iterator<Item = usize>| {
        for piece in pieces {
            let (mut at, end) = (piece * PIECE, bytes.min((piece + 1) * PIECE));
            while at < end {
                let (row, start) = (at / row_bytes, at % row_bytes);
                let length = (row_bytes - start).min(end - at);
                visit(row, start..start + length);
                at += length;
            }
        }
        finish_streaming();
        Ok(())
    };
    parallel::share(bytes.div_ceil(PIECE), threads, true, &body).map(drop)
}

/// Does a transfer that the application asked for, and that a profile therefore shows.
fn profiled(target: &Region, source: Option<&Region>, transfer: impl FnOnce() -> Result<()>) -> Result<()> {
    let object = |region: &Region| region.owner.as_ref().map(|owner| owner.root().address);
    profile::time(transfer, |_| {
        Some(Activity::Copy {
            from: source.and_then(object),
            to: object(target),
            bytes: target.bytes() as u64,
        })
    })
}

pub(super) fn copy(target: &Region, source: &Region, threads: usize) -> Result<()> {
    assert_eq!(target.shape, source.shape);
    // Reading a buffer into the very memory that it uses is the portable way to bring that up to date.
    if (target.address, target.pitches) == (source.address, source.pitches) {
        return Ok(());
    }
    target.note_copy(source);
    let bytes = target.bytes();
    let row_bytes = if target.is_contiguous() && source.is_contiguous() { bytes } else { target.shape[0] };
    let write = writer(2 * bytes);
    let visit = |row: usize, run: Range<usize>| {
        let (from, to) = (source.row(row) + run.start, target.row(row) + run.start);
        // SAFETY: the run lies within both regions.
        unsafe { write(from, to, run.len()) };
    };
    profiled(target, Some(source), || for_each_run(bytes, row_bytes, threads, visit))
}

/// Zeroes a contiguous region for the driver itself.
pub(super) fn zero(target: &Region, threads: usize) -> Result<()> {
    for_each_run(target.bytes(), target.bytes(), threads, |_, run| {
        // SAFETY: the run lies within the region.
        unsafe { ((target.address + run.start) as *mut u8).write_bytes(0, run.len()) };
    })
}

fn fill(target: &Region, pattern: &[u8], threads: usize) -> Result<()> {
    let row_bytes = if target.is_contiguous() { target.bytes() } else { target.shape[0] };
    target.note_write();
    let tile = pattern.repeat(TILE.min(row_bytes) / pattern.len());
    let write = writer(target.bytes());
    let visit = |row: usize, run: Range<usize>| {
        let row = target.row(row);
        for start in run.clone().step_by(tile.len()) {
            // SAFETY: the run lies within the region. It starts on a whole pattern, since every piece does.
            unsafe { write(tile.as_ptr() as usize, row + start, tile.len().min(run.end - start)) };
        }
    };
    profiled(target, None, || for_each_run(target.bytes(), row_bytes, threads, visit))
}
