//! Remembers a few accesses for each cell of some memory, in at most eight bytes for each byte of global memory.
//!
//! Each page has its own size of cell: the largest that all its accesses so far consist of. Most cells need only
//! one record, so there is room for more only where some cell has needed it.

use std::ops::Range;

use super::record::{Code, Codebook, Record};
use crate::abi::WIDEST;

/// The area of local memory.
pub const LOCAL: usize = 0;

const PAGE: u64 = 16 << 10;
/// A cell has at most 16 bytes.
const LARGEST_SHIFT: u32 = 4;
/// Codes are allocated this many at a time. With one size, what a page frees always suits the next.
const CHUNK: usize = (PAGE >> LARGEST_SHIFT) as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub write: Record,
    pub read: Record,
    /// Another work-item's read or atomic beside one of those. A single byte of global memory has no room for it.
    pub witness: Record,
}

impl Cell {
    /// A read without a write comes first, where it takes no more room.
    #[inline]
    fn packed(self) -> [Record; 3] {
        let Cell { write, read, witness } = self;
        if write == Record::NONE { [read, write, witness] } else { [write, read, witness] }
    }

    #[inline]
    fn unpack([first, second, witness]: [Record; 3]) -> Cell {
        match first.is_write() {
            true => Cell { write: first, read: second, witness },
            false => Cell { write: Record::NONE, read: first, witness },
        }
    }
}

/// One code for each cell of a page.
#[derive(Default)]
struct Plane([Option<Box<[Code; CHUNK]>>; PAGE as usize / CHUNK]);

impl Plane {
    #[inline]
    fn get(&self, index: usize) -> Option<Code> {
        self.0[index / CHUNK].as_ref().map(|chunk| chunk[index % CHUNK])
    }

    #[inline]
    fn set(&mut self, index: usize, code: Code) {
        self.0[index / CHUNK].get_or_insert_with(|| Box::new([Code::NONE; CHUNK]))[index % CHUNK] = code;
    }

    /// The codes that there is room for, each with its index.
    fn codes(&mut self) -> impl Iterator<Item = (usize, &mut Code)> {
        let chunks = (0..).step_by(CHUNK).zip(&mut self.0);
        chunks.flat_map(|(start, chunk)| (start..).zip(chunk.iter_mut().flat_map(|chunk| chunk.iter_mut())))
    }
}

struct Page {
    /// The logarithm of its cells' size.
    shift: u32,
    /// In the order of [`Cell::packed`].
    planes: [Plane; 3],
}

/// Whether cells of a size can afford a [`Cell::witness`].
#[inline]
fn has_witnesses(area: usize, shift: u32) -> bool {
    shift > 0 || area == LOCAL
}

impl Page {
    /// Splits each cell into smaller ones.
    #[cold]
    fn refine(&mut self, area: usize, shift: u32) {
        let parts = 1 << (self.shift - shift);
        if !has_witnesses(area, shift) {
            self.planes[2] = Plane::default();
        }
        for plane in &mut self.planes {
            let mut coarse = std::mem::take(plane);
            for (index, &mut code) in coarse.codes().filter(|(_, code)| **code != Code::NONE) {
                (index * parts..(index + 1) * parts).for_each(|part| plane.set(part, code));
            }
        }
        self.shift = shift;
    }
}

/// A stretch of memory that overlaps no other.
struct Area {
    /// A multiple of the page size.
    start: u64,
    pages: Vec<Option<Box<Page>>>,
}

/// The cells of one launch.
pub struct Cells {
    areas: Vec<Area>,
    codebook: Codebook,
    /// The size of all the areas.
    pub bytes: u64,
}

fn all_codes(areas: &mut [Area]) -> impl Iterator<Item = &mut Code> {
    let pages = areas.iter_mut().flat_map(|area| area.pages.iter_mut().flatten());
    pages.flat_map(|page| &mut page.planes).flat_map(Plane::codes).map(|(_, code)| code)
}

impl Cells {
    /// For groups of this many work-items.
    pub fn new(items: usize) -> Cells {
        Cells { areas: Vec::new(), codebook: Codebook::new(items), bytes: 0 }
    }

    /// Gives the new area's number.
    pub fn add_area(&mut self, addresses: Range<u64>) -> usize {
        let start = addresses.start / PAGE * PAGE;
        let pages = (start..addresses.end).step_by(PAGE as usize).map(|_| None).collect();
        self.bytes += addresses.end - addresses.start;
        self.areas.push(Area { start, pages });
        self.areas.len() - 1
    }

    pub fn forget(&mut self) {
        self.areas.iter_mut().for_each(|area| area.pages.fill_with(|| None));
    }

    /// Lets `update` change each cell of some bytes. It gets the cell's address and size too.
    #[inline]
    pub fn update(
        &mut self,
        area: usize,
        mut address: u64,
        bytes: u32,
        mut update: impl FnMut(&mut Cell, u64, u32),
    ) {
        debug_assert!(bytes <= WIDEST);
        if self.codebook.room() < 3 * WIDEST as usize {
            self.make_room();
        }
        let (Area { start, pages }, codebook) = (&mut self.areas[area], &mut self.codebook);
        let end = address + u64::from(bytes);
        let shift = (address | u64::from(bytes) | 1 << LARGEST_SHIFT).trailing_zeros();
        while address < end {
            let page = pages[((address - *start) / PAGE) as usize]
                .get_or_insert_with(|| Box::new(Page { shift, planes: Default::default() }));
            if shift < page.shift {
                page.refine(area, shift);
            }
            let (index, [first, second, third]) =
                (((address % PAGE) >> page.shift) as usize, &mut page.planes);
            let read = |plane: &Plane| plane.get(index).map_or(Record::NONE, |code| codebook.decode(code));
            let before = [read(first), read(second), read(third)];
            let mut cell = Cell::unpack(before);
            update(&mut cell, address, 1 << page.shift);
            let after = cell.packed();
            if after[0] != before[0] {
                first.set(index, codebook.encode(after[0]));
            }
            if after[1] != before[1] {
                second.set(index, codebook.encode(after[1]));
            }
            if after[2] != before[2] && has_witnesses(area, page.shift) {
                third.set(index, codebook.encode(after[2]));
            }
            address += 1 << page.shift;
        }
    }

    #[cold]
    fn make_room(&mut self) {
        let renumber = self.codebook.thin_out(&mut all_codes(&mut self.areas).map(|code| *code));
        all_codes(&mut self.areas).for_each(|code| *code = renumber(*code));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY: Cell = Cell { write: Record::NONE, read: Record::NONE, witness: Record::NONE };

    fn cell_at(cells: &mut Cells, address: u64) -> Cell {
        let mut found = EMPTY;
        cells.update(LOCAL, address, 1, |cell, _, _| found = *cell);
        found
    }

    /// There are several times as many stems as numbers, but few are in use at once.
    #[test]
    fn cells_of_any_size_keep_any_records() {
        let (mut random, mut cells) = (fastrand::Rng::with_seed(1), Cells::new(48));
        let addresses = PAGE - 3000..PAGE + 3000;
        cells.add_area(addresses.clone());
        let mut expected = vec![EMPTY; addresses.end as usize];
        for round in 0..200_000 {
            // Pages start coarse, and are refined a step at a time.
            let bytes = 16 >> random.u32(..=(round / 1000).min(4));
            let address = random.u64(addresses.start + 16..addresses.end - 16) / bytes * bytes;
            let slot = random.u32(..3);
            let (epoch, place) = (random.u32(1..Record::EPOCHS), random.u32(..Record::PLACES as u32));
            let new = Record::new(epoch, random.u32(..=4096), slot == 0, place);
            let put = |cell: &mut Cell| match slot {
                0 => cell.write = new,
                1 => cell.read = new,
                _ => cell.witness = new,
            };
            cells.update(LOCAL, address, bytes as u32, |cell, address, bytes| {
                for byte in &mut expected[address as usize..][..bytes as usize] {
                    assert_eq!(cell, byte);
                    put(byte);
                }
                put(cell);
            });
        }
    }

    #[test]
    fn a_byte_of_global_memory_takes_at_most_eight() {
        let mut cells = Cells::new(256);
        let [_, area] = [0..1, PAGE..3 * PAGE].map(|addresses| cells.add_area(addresses));
        for bytes in [16, 4, 2, 1] {
            for address in (PAGE..3 * PAGE).step_by(bytes as usize) {
                let record = |is_write, place| Record::new(address as u32, bytes, is_write, place);
                let full = Cell { write: record(true, 1), read: record(false, 2), witness: record(false, 3) };
                cells.update(area, address, bytes, |cell, _, _| *cell = full);
            }
            assert!(all_codes(&mut cells.areas).count() * size_of::<Code>() <= 8 * 2 * PAGE as usize);
        }
    }

    #[test]
    fn the_oldest_records_go_when_too_many_stems_are_in_use() {
        let mut cells = Cells::new(4096);
        cells.add_area(0..100_000);
        let write = |address: u64| Record::new(16 * (address as u32 + 1), 7, true, 1);
        (0..100_000).for_each(|at| cells.update(LOCAL, at, 1, |cell, _, _| cell.write = write(at)));
        assert_eq!(cell_at(&mut cells, 0), EMPTY);
        assert!((70_000..100_000).all(|at| cell_at(&mut cells, at).write == write(at)));
    }
}
