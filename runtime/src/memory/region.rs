//! A box of bytes in a buffer, an image or the host's memory: what every copy, fill and map works on.

use std::ops::Range;

use ferrocl_checker::{contents, session};

use super::HostAccess;
use crate::{Memory, Ref, Result, error, require};

/// The bytes from one row to the next, and from one slice to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitches {
    pub row: usize,
    pub slice: usize,
}

impl Pitches {
    /// For rows and slices without gaps.
    pub fn packed([bytes, rows, _]: [usize; 3]) -> Pitches {
        Pitches { row: bytes, slice: bytes.saturating_mul(rows) }
    }

    /// Checks the application's pitches for a box of this shape. Zero stands for the least that fits.
    pub fn new(row: usize, slice: usize, [bytes, rows, _]: [usize; 3]) -> Result<Pitches> {
        let row = if row == 0 { bytes } else { row };
        require!(row >= bytes, CL_INVALID_VALUE, "the row pitch {row} is less than a row of {bytes} bytes");
        let least = row.saturating_mul(rows);
        let slice = if slice == 0 { least } else { slice };
        require!(
            slice >= least,
            CL_INVALID_VALUE,
            "the slice pitch {slice} is less than a slice of {least} bytes"
        );
        Ok(Pitches { row, slice })
    }

    fn offset(self, [x, y, z]: [usize; 3]) -> Option<usize> {
        x.checked_add(y.checked_mul(self.row)?)?.checked_add(z.checked_mul(self.slice)?)
    }

    /// The offsets from a box's first byte to just past its last.
    fn span(self, origin: [usize; 3], shape: [usize; 3]) -> Result<Range<usize>> {
        require!(!shape[1..].contains(&0), CL_INVALID_VALUE, "the region is empty");
        let span = self.offset(origin).and_then(|start| {
            Some(start..start.checked_add(self.offset([shape[0], shape[1] - 1, shape[2] - 1])?)?)
        });
        span.ok_or_else(|| error!(CL_INVALID_VALUE, "the region lies beyond the address space"))
    }
}

/// Memory that is valid to read and write for as long as this lives.
pub struct Region {
    pub(super) address: usize,
    /// Bytes in a row, rows in a slice, and slices. Only the first can be zero.
    pub(super) shape: [usize; 3],
    pub(super) pitches: Pitches,
    pub(super) owner: Option<Ref<Memory>>,
}

impl Region {
    /// # Safety
    /// The box must be valid for the command that it is given to, until that has ended.
    pub unsafe fn of_host(
        base: *const u8,
        origin: [usize; 3],
        shape: [usize; 3],
        pitches: Pitches,
    ) -> Result<Region> {
        require!(!base.is_null(), CL_INVALID_VALUE, "the pointer is null");
        let address = (base as usize).wrapping_add(pitches.span(origin, shape)?.start);
        Ok(Region { address, shape, pitches, owner: None })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    pub(super) fn bytes(&self) -> usize {
        self.shape.iter().product()
    }

    /// The address of a row, counting through all slices.
    pub(super) fn row(&self, index: usize) -> usize {
        self.address + index % self.shape[1] * self.pitches.row + index / self.shape[1] * self.pitches.slice
    }

    pub(super) fn is_contiguous(&self) -> bool {
        self.row(self.rows() - 1) + self.shape[0] == self.address + self.bytes()
    }

    fn rows(&self) -> usize {
        self.shape[1] * self.shape[2]
    }

    /// Tells the checker, if it is on, that the region has been given values.
    pub fn note_write(&self) {
        for row in (0..self.rows()).take_while(|_| session::is_on()) {
            contents::note_write(self.row(row) as u64, self.shape[0] as u64);
        }
    }

    /// Likewise, for a copy to this region.
    pub(super) fn note_copy(&self, source: &Region) {
        for row in (0..self.rows()).take_while(|_| session::is_on()) {
            contents::note_copy(self.row(row) as u64, source.row(row) as u64, self.shape[0] as u64);
        }
    }

    pub fn check_host_access(&self, access: HostAccess) -> Result<()> {
        self.owner.iter().try_for_each(|owner| access.check(owner.flags))
    }

    /// Refuses a copy between regions that share a byte of one object, or of the host's memory.
    pub fn check_apart(&self, other: &Region) -> Result<()> {
        let root = |region: &Region| region.owner.as_ref().map(|owner| std::ptr::from_ref(owner.root()));
        let (mut mine, mut theirs) = (0, 0);
        // Rows lie in rising order, so one walk through both finds any two that meet.
        while root(self) == root(other) && mine < self.rows() && theirs < other.rows() {
            if self.row(mine) + self.shape[0] <= other.row(theirs) {
                mine += 1;
            } else {
                let is_before = other.row(theirs) + other.shape[0] <= self.row(mine);
                require!(is_before, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
                theirs += 1;
            }
        }
        Ok(())
    }
}

impl Ref<Memory> {
    pub(super) fn region(&self, origin: [usize; 3], shape: [usize; 3], pitches: Pitches) -> Result<Region> {
        let span = pitches.span(origin, shape)?;
        require!(
            span.end <= self.size,
            CL_INVALID_VALUE,
            "bytes {span:?} are not within the object's {}",
            self.size
        );
        Ok(Region { address: self.address + span.start, shape, pitches, owner: Some(self.clone()) })
    }

    /// A box in a buffer.
    pub fn rectangle(&self, origin: [usize; 3], shape: [usize; 3], pitches: Pitches) -> Result<Region> {
        self.check_buffer()?;
        self.region(origin, shape, pitches)
    }

    /// A box in a buffer, without gaps.
    pub fn packed(&self, offset: usize, shape: [usize; 3]) -> Result<Region> {
        self.rectangle([offset, 0, 0], shape, Pitches::packed(shape))
    }

    /// A run of bytes in a buffer.
    pub fn range(&self, offset: usize, size: usize) -> Result<Region> {
        self.packed(offset, [size, 1, 1])
    }
}
