//! Chooses what the loops over work-items run over.

use ferrocl_ir::{Builder, Op, Type, Value};

use crate::{Profile, Specialization};

/// The axis of [`Op::Coordinate`] that counts the work-items of a tile.
pub const IN_TILE: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The loops run over a whole box, across groups. `extent` is the size of the launch where it is known.
    Merged { extent: [Option<u32>; 3] },
    /// The loops run over one group after another.
    Grouped { size: [u32; 3] },
}

impl Layout {
    pub fn new(profile: &Profile, spec: &Specialization) -> Layout {
        let Some((size, enqueued)) = spec.group else { return Layout::Merged { extent: spec.global_size } };
        // Local ids stay regular across a tile only if the size divides it, or it divides the size.
        let is_regular = !profile.sees_groups || size.iter().all(|size| size.is_power_of_two());
        if profile.cooperates || !spec.narrow_ids || size != enqueued || !is_regular {
            return Layout::Grouped { size };
        }
        Layout::Merged {
            extent: [0, 1, 2].map(|axis| Some(spec.global_size[axis]? / size[axis] * size[axis])),
        }
    }

    pub fn group_items(self) -> u32 {
        match self {
            Layout::Merged { .. } => 1,
            Layout::Grouped { size } => size.iter().product(),
        }
    }
}

/// The work-items whose private memory is in use at once.
#[derive(Clone, Copy)]
pub enum Owners {
    /// Those of a tile, which has at most this many.
    Tile(u32),
    /// Those of a group of this size, as they wait for each other at barriers.
    Group([u32; 3]),
}

impl Owners {
    /// The owners in a kernel without barriers. The more each one keeps in memory, the fewer fit the cache.
    pub fn for_tiles(lanes: u32, private_bytes: u64) -> Owners {
        Owners::Tile(match private_bytes {
            _ if lanes == 1 => 1,
            0 => 8 * lanes,
            1..=256 => 2 * lanes,
            _ => lanes,
        })
    }

    /// How many copies of each private word to make room for.
    pub fn count(self) -> u32 {
        match self {
            Owners::Tile(count) => count,
            // With an odd number of cache lines, an array's words do not compete for one set of the cache.
            Owners::Group(size) => match size.iter().product::<u32>() {
                items @ ..=16 => items.next_power_of_two(),
                items => (items.div_ceil(16) | 1) * 16,
            },
        }
    }

    /// The work-item's number among them, as coordinates and their weights.
    pub fn terms(self, b: &mut Builder) -> Vec<(Value, u32)> {
        let axes = match self {
            Owners::Tile(count) => vec![(IN_TILE, count, 1)],
            Owners::Group([x, y, z]) => vec![(2, z, x * y), (1, y, x), (0, x, 1)],
        };
        let term = |(axis, size, weight): (u8, u32, u32)| {
            (b.pure(Op::Coordinate { axis, group: false, max: size - 1 }, &[], Type::I32), weight)
        };
        axes.into_iter().filter(|&(_, size, _)| size > 1).map(term).collect()
    }

    /// The work-item's number among them, times `scale`.
    pub fn index(self, b: &mut Builder, scale: u32) -> Value {
        self.terms(b).into_iter().fold(b.i32(0), |sum, (coordinate, weight)| {
            let term = b.mul(coordinate, weight.wrapping_mul(scale));
            b.add(sum, term)
        })
    }
}
