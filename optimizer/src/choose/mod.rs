//! Chooses the tile for a stretch, by estimating the cost of each that could serve.

mod estimate;
mod waits;

use ferrocl_ir::{Function, Op};

use crate::launch::Shared;
use crate::memory::Groups;
use crate::shape::{Analysis, Scope, Tile};
use estimate::{Estimate, estimate};
use waits::may_wait;

/// A stretch that costs more than this gets only its general version.
const LARGEST_DOUBLED: u32 = 2500;

/// The most that a stretch's cost, times the vectors in its tile, may be: at first, and once the kernel is hot.
const LARGEST_TILED: u32 = 600;
const LARGEST_HOT_TILED: u32 = 5000;

/// The numbers of vectors along the two fastest axes that are tried.
const TILINGS: [[u32; 2]; 7] = [[2, 1], [1, 2], [4, 1], [2, 2], [1, 4], [2, 4], [8, 1]];

/// A larger tile must be this much cheaper to be worth its code.
const WORTHWHILE: f32 = 0.95;

/// Vectors are kept unless running one work-item at a time is estimated at least this much cheaper.
const SCALAR_MARGIN: f32 = 0.85;

#[derive(Clone, Copy)]
pub struct Choice {
    pub tile: Tile,
    pub has_fast_version: bool,
    /// For the report.
    pub reason: &'static str,
}

#[derive(Clone, Copy)]
pub struct Chooser {
    /// The lanes of a vector, or 1 to run one work-item at a time.
    pub lanes: u32,
    /// The most work-items that a tile has private memory for.
    pub most_items: u32,
}

impl Chooser {
    pub fn choose(self, stretch: &Function, extent: [Option<u32>; 3], shared: &mut Shared) -> Choice {
        let scalar = |reason| Choice {
            tile: Tile::new([1; 3], [1; 3], [0, 1, 2], extent),
            has_fast_version: false,
            reason,
        };
        if self.lanes == 1 || extent == [Some(1); 3] {
            return scalar("");
        }
        let calls = stretch.contains(stretch.body(), &mut |inst| matches!(stretch.op(inst), Op::Call(_)));
        if may_wait(stretch) || (calls && shared.callees.values().flatten().any(may_wait)) {
            return scalar(", as a loop may wait for another work-item");
        }
        let cost = stretch.cost(stretch.body());
        let has_fast_version = shared.specialization.thorough && cost <= LARGEST_DOUBLED && !calls;
        let orders =
            [[0, 1, 2], [1, 0, 2], [2, 0, 1]].into_iter().filter(|order| extent[order[0]] != Some(1));
        let mut vectors = orders.map(|order| Tile::new(self.vector(order, extent), [1; 3], order, extent));
        if !has_fast_version {
            return Choice {
                tile: vectors.next().expect("an axis is longer than 1"),
                has_fast_version,
                reason: "",
            };
        }
        let largest = if shared.specialization.hot { LARGEST_HOT_TILED } else { LARGEST_TILED };
        let groups = Groups::new(stretch, shared.specialization);
        let mut judge = |tile: Tile| -> (Tile, Estimate) {
            let mut forms = shared.take_forms(tile);
            let shapes =
                Analysis { speculates: true, ..Analysis::new(stretch, &mut forms, Scope::Tile(tile)) }.run();
            let used = |axis: usize| {
                extent[axis].map_or(1.0, |end| end as f32 / end.next_multiple_of(tile.size[axis]) as f32)
            };
            let mut estimate = estimate(stretch, &groups, &shapes, &forms, shared.target);
            estimate.wide /= tile.items() as f32 * used(0) * used(1) * used(2);
            shared.return_forms(forms);
            (tile, estimate)
        };
        let better = |best: (Tile, Estimate), next: (Tile, Estimate)| {
            if next.1.wide < WORTHWHILE * best.1.wide { next } else { best }
        };
        let first = vectors.map(&mut judge).reduce(better).expect("an axis is longer than 1");
        let Tile { vector, order, .. } = first.0;
        let tiles = TILINGS.into_iter().filter_map(|counts| {
            let mut vectors = [1; 3];
            (vectors[order[0]], vectors[order[1]]) = (counts[0], counts[1]);
            let (tile, count) = (Tile::new(vector, vectors, order, extent), counts[0] * counts[1]);
            let fits = (0..3)
                .all(|axis| vectors[axis] == 1 || extent[axis].is_none_or(|end| tile.size[axis] < 2 * end));
            (fits && count * cost <= largest && count * self.lanes <= self.most_items).then_some(tile)
        });

        let (tile, best) = tiles.map(&mut judge).fold(first, better);
        if first.1.scalar < SCALAR_MARGIN * best.wide {
            return scalar(", which is estimated to beat vectors");
        }
        Choice { tile, has_fast_version, reason: "" }
    }

    /// The box that a vector holds: short axes are used up in order.
    fn vector(self, order: [usize; 3], extent: [Option<u32>; 3]) -> [u32; 3] {
        let (mut vector, mut left) = ([1; 3], self.lanes);
        for axis in order {
            vector[axis] = extent[axis].map_or(left, |end| end.min(left).next_power_of_two());
            left /= vector[axis];
        }
        vector[order[0]] *= left;
        vector
    }
}
