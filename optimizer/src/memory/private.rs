//! Places the private variables that stay in memory.
//!
//! Where it can be, a variable is interleaved: the same few bytes of all work-items lie side by side, so that a
//! vector reads them at once. A pointer to it is then [`ORIGIN`] plus its place in one work-item's frame.

use ferrocl_ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use super::pointers::Pointers;
use crate::arena::Arena;
use crate::layout::Owners;

/// The pointer to place 0. Offsets have 32 bits and so lose it, but it keeps a pointer that has stepped below its
/// array from wrapping round, as in `for (p = last; p >= first; p--)`.
pub const ORIGIN: u64 = 1 << 32;

/// The first place in a frame, so that no variable starts where the local ones end.
const FIRST_PLACE: u64 = 8;

/// The interleaving of variables whose address escapes.
pub const WORD: u32 = 4;

#[derive(Clone, Copy)]
pub enum Slot {
    /// `unit` bytes of one work-item follow each other, from `place` in the frame.
    Interleaved { place: u32, unit: u32, escapes: bool },
    /// Each work-item has `size` bytes in a row, from this offset in the arena.
    Flat { offset: u32, size: u32 },
}

pub struct Frame {
    pub owners: Owners,
    /// The arena's offset for place 0, and for the end of private memory.
    pub start: u32,
    pub end: u32,
    /// Whether private pointers that cannot be followed are ordinary addresses.
    pub is_flat: bool,
    /// The slots of each function's variables.
    pub slots: Vec<FxHashMap<Value, Slot>>,
}

impl Frame {
    pub fn new(functions: &[(&Function, Pointers)], owners: Owners, arena: &mut Arena) -> Frame {
        let is_flat = owners.count() == 1
            || functions.iter().any(|(_, pointers)| {
                pointers.needs_addresses
                    || pointers.variables.values().any(|usage| usage.escapes && usage.needs_address)
            });
        let copies = u64::from(owners.count());
        let most_aligned =
            functions.iter().flat_map(|(function, _)| variables(function)).map(|(.., align)| align).max();
        let start = arena.reserve(0, most_aligned.unwrap_or(1));
        let (mut end, mut slots) = (FIRST_PLACE, Vec::new());
        for (function, pointers) in functions {
            let mut slot = |(variable, size, align): (Value, u32, u32)| {
                let (usage, align) = (pointers.variables[&variable], u64::from(align.max(8)));
                let (place, size) =
                    (end.next_multiple_of(align), u64::from(size).max(1).next_multiple_of(align));
                end = place + size;
                if usage.needs_address || copies == 1 || (usage.escapes && is_flat) {
                    return (
                        variable,
                        Slot::Flat { offset: (u64::from(start) + place * copies) as u32, size: size as u32 },
                    );
                }
                let unit = if usage.escapes || !usage.sizes.is_power_of_two() { WORD } else { usage.sizes };
                (variable, Slot::Interleaved { place: place as u32, unit, escapes: usage.escapes })
            };
            slots.push(variables(function).into_iter().map(&mut slot).collect());
        }
        arena.reserve(end.saturating_mul(copies), 1);
        Frame { owners, start, end: arena.end(), is_flat, slots }
    }
}

/// A function's variables, with their sizes and alignments.
pub fn variables(function: &Function) -> Vec<(Value, u32, u32)> {
    let mut variables = Vec::new();
    function.walk(function.body(), &mut |inst| {
        if let Op::Alloca { size, align, .. } = function.op(inst) {
            variables.push((function.result(inst), size, align.into()));
        }
    });
    variables
}
