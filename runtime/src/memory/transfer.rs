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

/// Calls `visit` with a row's number and a range of its bytes, until all of the target is covered.
fn for_each_run(
    target: &Region,
    source: Option<&Region>,
    row_bytes: usize,
    threads: usize,
    visit: impl Fn(usize, Range<usize>) + Sync,
) -> Result<()> {
    let bytes = target.bytes();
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
    let object = |region: &Region| region.owner.as_ref().map(|owner| owner.root().address);
    profile::time(
        || parallel::share(bytes.div_ceil(PIECE), threads, true, &body).map(drop),
        |_| Some(Activity::Copy { from: source.and_then(object), to: object(target), bytes: bytes as u64 }),
    )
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
    for_each_run(target, Some(source), row_bytes, threads, |row, run| {
        let (from, to) = (source.row(row) + run.start, target.row(row) + run.start);
        // SAFETY: the run lies within both regions.
        unsafe { write(from, to, run.len()) };
    })
}

/// Zeroes a contiguous region for the driver itself, so a profile does not show it.
pub(super) fn zero(target: &Region, threads: usize) -> Result<()> {
    let bytes = target.bytes();
    let body = |pieces: &mut dyn Iterator<Item = usize>| {
        for start in pieces.map(|piece| piece * PIECE) {
            // SAFETY: the piece lies within the region.
            unsafe { ((target.address + start) as *mut u8).write_bytes(0, PIECE.min(bytes - start)) };
        }
        Ok(())
    };
    parallel::share(bytes.div_ceil(PIECE), threads, true, &body).map(drop)
}

fn fill(target: &Region, pattern: &[u8], threads: usize) -> Result<()> {
    let row_bytes = if target.is_contiguous() { target.bytes() } else { target.shape[0] };
    target.note_write();
    let tile = pattern.repeat(TILE.min(row_bytes) / pattern.len());
    let write = writer(target.bytes());
    for_each_run(target, None, row_bytes, threads, |row, run| {
        let row = target.row(row);
        for start in run.clone().step_by(tile.len()) {
            // SAFETY: the run lies within the region. It starts on a whole pattern, since every piece does.
            unsafe { write(tile.as_ptr() as usize, row + start, tile.len().min(run.end - start)) };
        }
    })
}
