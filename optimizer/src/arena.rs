//! Lays out a worker's arena: local variables first, then private memory and the optimiser's own slots.

use ferrocl_ir::abi::LOCAL_SLACK;

use crate::TooLarge;
use crate::specialize::NARROW_LIMIT;

/// Every place starts a cache line, so that no vector straddles two.
const LINE: u32 = 64;

pub struct Arena {
    end: u64,
}

impl Arena {
    pub fn new() -> Arena {
        Arena { end: LOCAL_SLACK as u64 }
    }

    /// The offset of a new place. It is meaningless if [`Arena::finish`] fails.
    pub fn reserve(&mut self, size: u64, align: u32) -> u32 {
        let start = self.end.min(NARROW_LIMIT).next_multiple_of(align.max(LINE).into());
        self.end = start.saturating_add(size.max(1));
        start as u32
    }

    pub fn end(&self) -> u32 {
        self.end.min(NARROW_LIMIT) as u32
    }

    /// The size, with slack for whole vectors at the end.
    pub fn finish(&self) -> Result<u64, TooLarge> {
        if self.end < NARROW_LIMIT { Ok(self.end + LOCAL_SLACK as u64) } else { Err(TooLarge) }
    }
}
