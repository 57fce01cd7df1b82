//! Remembers a write and a read for each cell of some memory.
//!
//! Each page has its own size of cell: the largest that all its accesses so far consist of. Most cells need only
//! one record, so a page gets room for a second when the first cell does.

const PAGE_SHIFT: u32 = 12;
const PAGE: u64 = 1 << PAGE_SHIFT;
/// A cell has at most 16 bytes.
const LARGEST_SHIFT: u32 = 4;

/// One access: when, by which work-item of its group, and where in the code. Zero is none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Record(u64);

impl Record {
    pub const PLACES: u64 = 1 << 22;
    const PUBLISHED: u64 = 1 << 22;
    const WRITE: u64 = 1 << 23;
    const ITEM_SHIFT: u32 = 24;
    const EPOCH_SHIFT: u32 = 37;
    pub const EPOCHS: u32 = 1 << (64 - Self::EPOCH_SHIFT);
    pub const NONE: Record = Record(0);

    pub fn new(epoch: u32, item: u32, is_write: bool, place: u32) -> Record {
        let when = u64::from(epoch) << Self::EPOCH_SHIFT | u64::from(item) << Self::ITEM_SHIFT;
        Record(when | (u64::from(is_write) * Self::WRITE) | u64::from(place))
    }

    pub fn epoch(self) -> u32 {
        (self.0 >> Self::EPOCH_SHIFT) as u32
    }

    pub fn item(self) -> u32 {
        ((self.0 & ((1 << Self::EPOCH_SHIFT) - 1)) >> Self::ITEM_SHIFT) as u32
    }

    /// Whether the same work-item made both, with no barrier between.
    pub fn is_beside(self, other: Record) -> bool {
        (self.0 ^ other.0) >> Self::ITEM_SHIFT == 0
    }

    pub fn place(self) -> u32 {
        (self.0 % Self::PLACES) as u32
    }

    pub fn is_write(self) -> bool {
        self.0 & Self::WRITE != 0
    }

    /// Whether its work-item has since done an atomic, through which others may learn of it.
    pub fn is_published(self) -> bool {
        self.0 & Self::PUBLISHED != 0
    }

    pub fn published(self) -> Record {
        Record(self.0 | Self::PUBLISHED)
    }
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub write: Record,
    pub read: Record,
}

struct Page {
    shift: u32,
    /// The write of each cell, or else its read.
    first: Box<[Record]>,
    /// The read of each cell that has a write. It is empty until there is one.
    second: Box<[Record]>,
}

pub struct Cells {
    /// A multiple of the page size.
    start: u64,
    pages: Vec<Option<Box<Page>>>,
}

impl Page {
    fn new(shift: u32) -> Box<Page> {
        Box::new(Page {
            shift,
            first: vec![Record::NONE; (PAGE >> shift) as usize].into(),
            second: Box::default(),
        })
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        for records in [&mut self.first, &mut self.second] {
            *records = records
                .iter()
                .flat_map(|&record| std::iter::repeat_n(record, 1 << (self.shift - shift)))
                .collect();
        }
        self.shift = shift;
    }

    #[inline]
    fn get(&self, index: usize) -> Cell {
        match self.first[index] {
            write if write.is_write() => {
                Cell { write, read: self.second.get(index).copied().unwrap_or_default() }
            }
            read => Cell { write: Record::NONE, read },
        }
    }

    #[inline]
    fn set(&mut self, index: usize, Cell { write, read }: Cell) {
        if write == Record::NONE {
            self.first[index] = read;
            return;
        }
        self.first[index] = write;
        if self.second.is_empty() && read != Record::NONE {
            self.second = vec![Record::NONE; self.first.len()].into();
        }
        if let Some(second) = self.second.get_mut(index) {
            *second = read;
        }
    }
}

impl Cells {
    pub fn new(start: u64, end: u64) -> Cells {
        let start = start / PAGE * PAGE;
        Cells {
            start,
            pages: std::iter::repeat_with(|| None).take((end - start).div_ceil(PAGE) as usize).collect(),
        }
    }

    pub fn forget(&mut self) {
        self.pages.fill_with(|| None);
    }

    /// Lets `update` change each cell of an access. It gets the cell's address and size too.
    #[inline]
    pub fn update(&mut self, mut address: u64, bytes: u32, mut update: impl FnMut(&mut Cell, u64, u32)) {
        let (end, shift) =
            (address + u64::from(bytes), (address | u64::from(bytes) | 1 << LARGEST_SHIFT).trailing_zeros());
        while address < end {
            let page = self.pages[((address - self.start) >> PAGE_SHIFT) as usize]
                .get_or_insert_with(|| Page::new(shift));
            if shift < page.shift {
                page.refine(shift);
            }
            let index = ((address % PAGE) >> page.shift) as usize;
            let mut cell = page.get(index);
            update(&mut cell, address, 1 << page.shift);
            page.set(index, cell);
            address += 1 << page.shift;
        }
    }
}
