//! Chooses what the lanes of a stretch hold, and its tile, by estimating the cost of each that could serve.

mod components;
mod estimate;
mod waits;

use ferrocl_ir::{Function, Op};

use crate::launch::Shared;
use crate::memory::Groups;
use crate::shape::{Analysis, Scope, Tile};
pub use components::Components;
use estimate::{Estimate, estimate};
pub use waits::{CalleeWaits, may_wait};

/// How much code may be made for the sake of speed: the most that the cost of a stretch, and of the whole kernel,
/// may be when multiplied by the vectors in a tile. Where one vector is too many, there is no fast version.
const FIRST_ROOM: (u32, u32) = (700, 2400);
const HOT_ROOM: (u32, u32) = (5000, 24_000);

/// The numbers of vectors along the two fastest axes that are tried.
const TILINGS: [[u32; 2]; 7] = [[2, 1], [1, 2], [4, 1], [2, 2], [1, 4], [2, 4], [8, 1]];

/// A larger tile must be this much cheaper to be worth its code.
const WORTHWHILE: f32 = 0.95;

/// The model cannot know how data will behave, so a way that it rates within this factor of the best gets a trial.
const DOUBT: f32 = 3.0;

/// A way to run a stretch.
pub struct Choice {
    pub tile: Tile,
    /// The stretch to run instead, if the lanes hold the components of vector types.
    pub components: Option<Components>,
    pub has_fast_version: bool,
    /// Both this choice and its rival can run boxes that are multiples of this.
    pub granule: [u32; 3],
    pub has_rival: bool,
    /// For the report.
    pub reason: &'static str,
}

#[derive(Clone, Copy)]
pub struct Chooser {
    /// The lanes of a vector, or 1 to run one work-item at a time.
    pub lanes: u32,
    /// The most work-items that a tile has private memory for.
    pub most_items: u32,
    /// A tile with more work-items than this leaves threads idle.
    pub share: u32,
    /// The cost of all the stretches, and whether there is only one.
    pub kernel_cost: u32,
    pub is_alone: bool,
}

struct Ranking {
    best: Tile,
    /// For each work-item.
    cost: Estimate,
    /// The best of those that are twice as large.
    larger: Option<Tile>,
}

type Extent = [Option<u32>; 3];

impl Choice {
    fn new(tile: Tile, has_fast_version: bool, reason: &'static str) -> Choice {
        Choice { tile, components: None, has_fast_version, granule: tile.size, has_rival: false, reason }
    }
}

impl Chooser {
    pub fn choose(self, stretch: &Function, extent: Extent, shared: &mut Shared) -> Choice {
        let scalar = |reason| Choice::new(Tile::new([1; 3], [1; 3], [0, 1, 2], extent), false, reason);
        let calls = stretch.contains(stretch.body(), &mut |inst| matches!(stretch.op(inst), Op::Call(_)));
        if self.lanes == 1 {
            return scalar("");
        }
        if may_wait(stretch, calls.then_some(shared.waits)) {
            return scalar(", as a loop may wait for another work-item");
        }
        let orders =
            [[0, 1, 2], [1, 0, 2], [2, 0, 1]].into_iter().filter(|order| extent[order[0]] != Some(1));
        if !shared.specialization.thorough || calls || self.most_vectors(stretch, shared) == 0 {
            let first = orders.map(|order| self.vector(order, extent)).next();
            return first.map_or_else(|| scalar(""), |tile| Choice::new(tile, false, ""));
        }
        let mut ways = Vec::new();
        let groups = Groups::new(stretch, shared.specialization);
        let Ranking { best: tile, cost, larger } = self.rank_tiles(stretch, &groups, orders, extent, shared);
        ways.push((Choice::new(tile, true, ""), cost.wide));
        // How much more work in flight helps depends on the core. A trial can tell, unless other stretches blur it.
        let larger = larger.filter(|_| self.is_alone && shared.specialization.hot);
        ways.extend(larger.map(|tile| (Choice::new(tile, true, ""), 0.99 * DOUBT * cost.wide)));
        ways.push((scalar(", which is estimated to beat vectors"), cost.scalar));
        if let Some(components) = Components::new(stretch, &groups, extent, self.lanes) {
            let (count, order, extent) =
                (components.count, components.order(tile.order), components.extent(extent));
            let groups = Groups::new(&components.stretch, shared.specialization);
            let chooser = Chooser { share: self.share.saturating_mul(count), ..self };
            let Ranking { best: tile, cost: each, .. } =
                chooser.rank_tiles(&components.stretch, &groups, [order].into_iter(), extent, shared);
            let mut choice = Choice::new(tile, true, ", one axis of which is a vector type's components");
            choice.granule[components.axis] = 1;
            // Where few values are bundles, this is scalar code in disguise, and no rival to that.
            let way = (Choice { components: Some(components), ..choice }, each.wide * count as f32);
            ways.extend(Some(way).filter(|(_, wide)| *wide < cost.scalar));
        }
        ways.sort_by(|a, b| a.1.total_cmp(&b.1));
        let has_rival = ways[1].1 < DOUBT * ways[0].1;
        let granule =
            [0, 1, 2].map(|axis| ways[0].0.granule[axis].max(ways[usize::from(has_rival)].0.granule[axis]));
        let (choice, _) = ways.swap_remove(usize::from(has_rival && shared.specialization.rival));
        Choice { granule, has_rival, ..choice }
    }

    fn most_vectors(self, stretch: &Function, shared: &Shared) -> u32 {
        let (own, all) = if shared.specialization.hot { HOT_ROOM } else { FIRST_ROOM };
        let for_stretch = (own / stretch.cost(stretch.body()).max(1)).max(1);
        for_stretch.min(all / self.kernel_cost.max(1)).min(self.most_items / self.lanes)
    }

    /// Compares the tiles whose axes have one of these orders.
    fn rank_tiles(
        self,
        stretch: &Function,
        groups: &Groups,
        orders: impl Iterator<Item = [usize; 3]>,
        extent: Extent,
        shared: &mut Shared,
    ) -> Ranking {
        let most_vectors = self.most_vectors(stretch, shared);
        let mut judge = |tile: Tile| -> (Tile, Estimate) {
            let mut forms = shared.take_forms(tile);
            let shapes =
                Analysis { speculates: true, ..Analysis::new(stretch, &mut forms, Scope::Tile(tile)) }.run();
            let used = |axis: usize| {
                extent[axis].map_or(1.0, |end| end as f32 / end.next_multiple_of(tile.size[axis]) as f32)
            };
            let mut estimate = estimate(stretch, groups, &shapes, &forms, shared);
            estimate.wide /= (tile.items() as f32 * used(0) * used(1) * used(2)).min(self.share as f32);
            shared.return_forms(forms);
            (tile, estimate)
        };
        let better = |best: (Tile, Estimate), next: (Tile, Estimate)| {
            if next.1.wide < WORTHWHILE * best.1.wide { next } else { best }
        };
        let first = orders.map(|order| judge(self.vector(order, extent))).reduce(better);
        let first = first.unwrap_or_else(|| judge(self.vector([0, 1, 2], extent)));
        let Tile { vector, order, .. } = first.0;
        // An axis that one vector spans has no use for more.
        let mut open = order.into_iter().filter(|&axis| extent[axis].is_none_or(|end| vector[axis] < end));
        let axes = [open.next(), open.next()];
        let tiles =
            TILINGS.into_iter().filter(|counts| counts[0] * counts[1] <= most_vectors).filter_map(|counts| {
                let mut vectors = [1; 3];
                for (axis, count) in axes.into_iter().zip(counts).filter(|&(_, count)| count > 1) {
                    let axis =
                        axis.filter(|&axis| extent[axis].is_none_or(|end| vector[axis] * count < 2 * end))?;
                    vectors[axis] = count;
                }
                Some(Tile::new(vector, vectors, order, extent))
            });
        let judged: Vec<_> = tiles.map(judge).collect();
        let (best, cost) = judged.iter().copied().fold(first, better);
        let larger = judged.into_iter().filter(|(tile, _)| tile.items() == 2 * best.items()).reduce(better);
        Ranking {
            best,
            cost: Estimate { scalar: first.1.scalar, ..cost },
            larger: larger.map(|(tile, _)| tile),
        }
    }

    /// A tile of one vector. Short axes are used up in order.
    fn vector(self, order: [usize; 3], extent: Extent) -> Tile {
        let (mut vector, mut left) = ([1; 3], self.lanes);
        for axis in order {
            vector[axis] = extent[axis].map_or(left, |end| end.min(left).next_power_of_two());
            left /= vector[axis];
        }
        vector[order[0]] *= left;
        Tile::new(vector, [1; 3], order, extent)
    }
}
