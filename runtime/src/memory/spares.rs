//! The memory of a context's last released buffers.
//!
//! Array libraries make and release a buffer for each operation. The system takes twice as long to hand out new
//! pages as it takes to zero these, and far longer where it has no huge pages.

use std::collections::VecDeque;
use std::sync::Mutex;

use ferrocl_checker::session;

use super::Allocation;
use crate::lock;

/// The allocator itself reuses smaller blocks.
const LEAST_BYTES: usize = 128 << 10;
const MOST_BYTES: usize = 64 << 20;
const MOST_BLOCKS: usize = 16;

/// The oldest comes first.
#[derive(Default)]
pub(crate) struct Spares(Mutex<VecDeque<Allocation>>);

impl Spares {
    /// A block of this very size, which still holds its last buffer's bytes.
    pub(super) fn take(&self, size: usize) -> Option<Allocation> {
        let mut blocks = lock(&self.0);
        let newest = blocks.iter().rposition(|block| block.len() == size)?;
        blocks.remove(newest)
    }

    pub(super) fn keep(&self, block: Allocation) {
        // The checker tracks each block from its allocation to its release.
        if !(LEAST_BYTES..=MOST_BYTES).contains(&block.len()) || session::is_on() {
            return;
        }
        let mut blocks = lock(&self.0);
        blocks.push_back(block);
        while blocks.len() > MOST_BLOCKS || blocks.iter().map(Allocation::len).sum::<usize>() > MOST_BYTES {
            blocks.pop_front();
        }
    }

    /// Gives the blocks back to the system.
    pub(super) fn clear(&self) {
        lock(&self.0).clear();
    }
}
