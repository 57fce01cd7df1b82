//! The loops that run a stretch for a box of work-items.
//!
//! Most tiles run a fast version, without masks and under its assumptions. A tile at an edge, or one for which an
//! assumption fails, runs the general version a vector at a time.

use ferrocl_ir::{Builder, Function, Hint, Label, Value};

use super::{Environment, Shared};
use crate::choose::Choice;
use crate::shape::{Form, Tile};
use crate::version::{End, Entry};
use crate::wide::Widen;

/// A box of work-items that is not empty.
#[derive(Clone, Copy)]
pub struct Items {
    pub start: [Value; 3],
    pub end: [Value; 3],
    /// The size of the whole of which it is a part.
    pub extent: [Option<u32>; 3],
}

/// An open loop along one axis. It runs at least once.
pub struct AxisLoop {
    label: Label,
    pub position: Value,
}

impl AxisLoop {
    pub fn begin(b: &mut Builder, start: Value) -> AxisLoop {
        let (label, params) = b.begin_loop(&[start], Hint::None);
        AxisLoop { label, position: params[0] }
    }

    pub fn end(self, b: &mut Builder, step: u32, end: Value) {
        let next = b.add(self.position, step);
        let is_done = b.uge(next, end);
        b.brk_if(is_done, self.label, &[]);
        b.end_loop(&[next]);
    }
}

/// Runs `body` at every step along each axis, the last of `axes` outermost. A step of `None` is the only one.
fn nest(
    b: &mut Builder,
    axes: &[usize],
    (start, end): ([Value; 3], [Value; 3]),
    steps: [Option<u32>; 3],
    body: &mut dyn FnMut(&mut Builder, [Value; 3]),
) {
    let Some((&axis, inner)) = axes.split_last() else { return body(b, start) };
    let Some(step) = steps[axis] else { return nest(b, inner, (start, end), steps, body) };
    let along = AxisLoop::begin(b, start[axis]);
    let mut position = start;
    position[axis] = along.position;
    nest(b, inner, (position, end), steps, body);
    along.end(b, step, end[axis]);
}

pub fn run_items(
    b: &mut Builder,
    shared: &mut Shared,
    environment: &mut Environment,
    stretch: &Function,
    items: Items,
    choice: &Choice,
) {
    let Items { start, mut end, mut extent } = items;
    if let Some(components) = &choice.components {
        (end[components.axis], extent) = (b.i32(components.count), components.extent(extent));
    }
    let stretch = choice.components.as_ref().map_or(stretch, |components| &components.stretch);
    let tile = choice.tile;
    let vector = Tile::new(tile.vector, [1; 3], tile.order, extent);
    // Where a tile can stick out of the box.
    let ends = |tile: Tile| {
        [0, 1, 2].map(|axis| match extent[axis] {
            _ if tile.size[axis] == 1 => None,
            Some(extent) if extent % tile.size[axis] == 0 => None,
            Some(extent) => Some(End::Known(extent)),
            None => Some(End::Given),
        })
    };
    let is_tested =
        [0, 1, 2].map(|axis| choice.has_fast_version && !tile.is_whole[axis] && ends(tile)[axis].is_some());
    let masked_ends = [0, 1, 2].map(|axis| ends(tile)[axis].filter(|_| !is_tested[axis]));
    let mut emit =
        |b: &mut Builder, position: [Value; 3], tile: Tile, ends: [Option<End>; 3], speculates: bool| {
            let mut forms = shared.take_forms(tile);
            let version = Entry::Stretch(ends).prepare(stretch, tile, &mut forms, speculates);
            environment.local = position;
            let results = Widen::new(b, shared, environment, &forms, &version).run(&end, Form::UNIFORM);
            shared.return_forms(forms);
            results
        };
    let start = [0, 1, 2].map(|axis| if tile.is_whole[axis] { b.i32(0) } else { start[axis] });
    let steps = [0, 1, 2].map(|axis| Some(tile.size[axis]).filter(|_| !tile.is_whole[axis]));
    nest(b, &tile.order, (start, end), steps, &mut |b, position| {
        let tile_end = [0, 1, 2].map(|axis| b.add(position[axis], tile.size[axis]));
        let (label, no) = (b.begin_block(), b.bool(false));
        for axis in (0..3).filter(|&axis| is_tested[axis]) {
            let sticks_out = b.ugt(tile_end[axis], end[axis]);
            b.brk_if(sticks_out, label, &[no]);
        }
        let results = emit(b, position, tile, masked_ends, choice.has_fast_version);
        b.brk(label, &results);
        let Some(&is_done) = b.end().first() else { return };
        let is_left = b.not(is_done);
        b.when(is_left, Hint::Cold(0), |b| {
            let steps = [0, 1, 2].map(|axis| Some(vector.size[axis]).filter(|&step| step < tile.size[axis]));
            let stop = [0, 1, 2].map(|axis| b.umin(tile_end[axis], end[axis]));
            nest(b, &tile.order, (position, stop), steps, &mut |b, position| {
                _ = emit(b, position, vector, ends(vector), false)
            });
        });
    });
}
