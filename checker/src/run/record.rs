//! What is remembered of one access, and how that is kept in 32 bits.
//!
//! A record has 64 bits, but most of them change rarely. Its *tail* is the 16 that change fastest: the work-item,
//! and the low bits of the epoch. The rest is its *stem*, which every access from one place in the code shares
//! for a long while. A [`Code`] is the tail and the number of the stem, so it loses nothing.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

/// One access: when, by which work-item of its group, and where in the code. Later epochs sort later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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

/// A record, as the launch's [`Codebook`] spells it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Code {
    stem: u16,
    tail: u16,
}

impl Code {
    pub const NONE: Code = Code { stem: 0, tail: 0 };
}

pub struct Codebook {
    /// How many of a tail's bits are the work-item's.
    item_bits: u32,
    /// By number, and the other way round. The first is [`Record::NONE`].
    stems: Vec<Record>,
    numbers: FxHashMap<Record, u16>,
}

impl Codebook {
    const STEMS: usize = 1 << u16::BITS;

    /// For groups of this many work-items. A record of any other has a stem of its own.
    pub fn new(items: usize) -> Codebook {
        let numbers = FxHashMap::from_iter([(Record::NONE, 0)]);
        Codebook { item_bits: items.next_power_of_two().ilog2(), stems: vec![Record::NONE], numbers }
    }

    /// How many more records can certainly be encoded.
    #[inline]
    pub fn room(&self) -> usize {
        Self::STEMS - self.stems.len()
    }

    #[inline]
    pub fn encode(&mut self, record: Record) -> Code {
        let tail = (record.epoch() << self.item_bits | record.item() & self.item_mask()) as u16;
        Code { stem: self.number(Record(record.0 ^ self.spread(tail))), tail }
    }

    #[inline]
    pub fn decode(&self, code: Code) -> Record {
        Record(self.stems[usize::from(code.stem)].0 | self.spread(code.tail))
    }

    /// Frees at least half of the numbers: those that none of `codes` has, and if need be those of the oldest
    /// stems. Gives what each code has become.
    pub fn thin_out(&mut self, codes: &mut dyn Iterator<Item = Code>) -> impl Fn(Code) -> Code + use<> {
        let old = self.stems.split_off(1);
        let mut is_used = vec![false; Self::STEMS];
        codes.for_each(|code| is_used[usize::from(code.stem)] = true);
        let mut kept: Vec<(Record, usize)> =
            old.into_iter().zip(1..).filter(|&(_, at)| is_used[at]).collect();
        kept.sort_unstable_by_key(|&(stem, _)| Reverse(stem));
        kept.truncate(Self::STEMS / 2);

        self.numbers.retain(|_, number| *number == 0);
        let mut renumbered = vec![None; Self::STEMS];
        renumbered[0] = Some(0);
        for (stem, at) in kept {
            renumbered[at] = Some(self.number(stem));
        }
        move |code| renumbered[usize::from(code.stem)].map_or(Code::NONE, |stem| Code { stem, ..code })
    }

    #[inline]
    fn number(&mut self, stem: Record) -> u16 {
        *self.numbers.entry(stem).or_insert_with(|| {
            self.stems.push(stem);
            u16::try_from(self.stems.len() - 1).expect("the caller has made room")
        })
    }

    #[inline]
    fn item_mask(&self) -> u32 {
        (1 << self.item_bits) - 1
    }

    /// The bits of a record that a tail stands for.
    #[inline]
    fn spread(&self, tail: u16) -> u64 {
        Record::new(u32::from(tail) >> self.item_bits, u32::from(tail) & self.item_mask(), false, 0).0
    }
}
