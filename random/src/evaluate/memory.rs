//! Memory that work-items share, with a check for races and for reads of what was never written.

use super::Checked;
use crate::tree::Op;
use crate::types::Scalar;

/// A buffer may grow to this size.
pub const MAX_BUFFER_BYTES: usize = 1 << 19;

/// Time is counted in turns: in each, one work-item runs from one barrier to the next.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub now: u32,
    pub phase_start: u32,
    pub group_start: u32,
}

impl Clock {
    /// Whether nothing orders that turn before this one.
    fn is_concurrent(self, turn: u32) -> bool {
        turn != 0 && turn != self.now && (turn < self.group_start || turn >= self.phase_start)
    }
}

#[derive(Clone, Copy)]
pub enum Use {
    Read,
    Write,
    /// An atomic whose result is dropped. Those of one operation may come in any order.
    Update(Op),
}

/// The turns that used a byte. Each keeps a concurrent use in preference to a newer one.
#[derive(Clone, Copy, Default)]
struct History {
    read: u32,
    written: u32,
    updated: u32,
    update: Option<std::mem::Discriminant<Op>>,
}

#[derive(Default)]
pub struct Shared {
    pub bytes: Vec<u8>,
    history: Vec<History>,
    /// What a buffer holds at first. Local memory has none.
    pub contents: Option<Contents>,
}

/// An endless array of elements, each made of these scalars.
#[derive(Clone)]
pub struct Contents {
    pub scalars: Vec<Scalar>,
    pub random: fastrand::Rng,
}

impl Contents {
    /// Appends whole elements until there are at least `size` bytes.
    pub fn extend(&mut self, bytes: &mut Vec<u8>, size: usize) {
        while bytes.len() < size {
            for scalar in &self.scalars {
                bytes.extend(&scalar.sample(self.random.u64(..)).to_le_bytes()[..scalar.bytes()]);
            }
        }
    }
}

impl Shared {
    pub fn touch(&mut self, start: usize, size: usize, how: Use, clock: Clock) -> Checked<&mut [u8]> {
        let end = start + size;
        if end > self.bytes.len() {
            match &mut self.contents {
                Some(contents) => contents.extend(&mut self.bytes, end),
                None => self.bytes.resize(end, 0),
            }
            self.history.resize(self.bytes.len(), History::default());
        }
        let needs_earlier_write = !matches!(how, Use::Write) && self.contents.is_none();
        let update = if let Use::Update(op) = how { Some(std::mem::discriminant(&op)) } else { None };
        for history in &mut self.history[start..end] {
            if needs_earlier_write && history.written == 0 {
                return Err("local memory is read before it is written");
            }
            if clock.is_concurrent(history.written)
                || (!matches!(how, Use::Read) && clock.is_concurrent(history.read))
                || (clock.is_concurrent(history.updated) && update != history.update)
            {
                return Err("a race");
            }
            let turn = match how {
                Use::Read => &mut history.read,
                Use::Write => &mut history.written,
                Use::Update(_) => &mut history.updated,
            };
            if !clock.is_concurrent(*turn) {
                *turn = clock.now;
            }
            history.update = update.or(history.update);
        }
        Ok(&mut self.bytes[start..end])
    }
}
