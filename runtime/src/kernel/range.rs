//! The work-items of a launch: their sizes, and how they are cut up for the threads.

use std::array::from_fn;

use ferrocl_ir::abi::Bounds;
use ferrocl_optimizer::Plan;

use super::Kernel;
use crate::{Device, Result, require};

/// The most work-items in a group whose size is left to the driver.
const CHOSEN_GROUP: u64 = 256;
/// A side that is a multiple of this fills the widest vectors.
const FULL_LANES: u64 = 16;

/// The sizes that the application passes. Each slice has one number for each dimension.
#[derive(Clone, Copy)]
pub struct RangeRequest<'a> {
    pub offset: Option<&'a [usize]>,
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
}

/// Checked sizes. Dimensions that are not used have size 1.
#[derive(Clone, Copy)]
pub struct NdRange {
    pub(super) dimensions: usize,
    pub(super) offset: [u64; 3],
    pub(super) global: [u64; 3],
    pub local: [u64; 3],
}

fn product(sizes: [u64; 3]) -> Option<u64> {
    sizes[0].checked_mul(sizes[1])?.checked_mul(sizes[2])
}

impl NdRange {
    pub fn new(kernel: &Kernel, device: &Device, request: RangeRequest) -> Result<NdRange> {
        let pad =
            |values: &[usize], rest| from_fn(|axis| values.get(axis).map_or(rest, |&value| value as u64));
        let (global, offset) = (pad(request.global, 1), pad(request.offset.unwrap_or_default(), 0));
        require!(
            product(global).is_some(),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "{global:?} are too many work-items"
        );
        let fits = (0..3).all(|axis| global[axis].checked_add(offset[axis]).is_some());
        require!(fits, CL_INVALID_GLOBAL_OFFSET, "the offset {offset:?} makes an id overflow");

        let limit = device.max_work_group_size as u64;
        let required = kernel.required_group_size().map(|size| pad(&size, 1));
        let local = request
            .local
            .map(|local| pad(local, 1))
            .or(required)
            .unwrap_or_else(|| choose_local(global, limit));
        require!(
            required.is_none_or(|size| size == local),
            CL_INVALID_WORK_GROUP_SIZE,
            "the kernel requires {required:?}"
        );
        require!(
            local.iter().all(|&side| side <= limit),
            CL_INVALID_WORK_ITEM_SIZE,
            "a side of {local:?} exceeds {limit}"
        );
        let fits = product(local).is_some_and(|items| (1..=limit).contains(&items));
        require!(
            fits,
            CL_INVALID_WORK_GROUP_SIZE,
            "a group of {local:?} must have from 1 to {limit} work-items"
        );
        require!(
            !kernel.signature().uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
            CL_INVALID_WORK_GROUP_SIZE,
            "the global size {global:?} is not a multiple of the local size {local:?}, which needs -cl-std=CL3.0"
        );
        Ok(NdRange { dimensions: request.global.len(), offset, global, local })
    }

    /// Up to eight boxes, each with the one size that all of its groups have.
    pub(super) fn uniform_boxes(&self) -> impl Iterator<Item = (Bounds, [u32; 3])> {
        let NdRange { global, local, .. } = *self;
        let whole: [u64; 3] = from_fn(|axis| global[axis] - global[axis] % local[axis]);
        (0..8).filter_map(move |corner| {
            let is_rest = |axis: usize| corner >> axis & 1 == 1;
            let start: [u64; 3] = from_fn(|axis| if is_rest(axis) { whole[axis] } else { 0 });
            let end: [u64; 3] = from_fn(|axis| if is_rest(axis) { global[axis] } else { whole[axis] });
            let group = from_fn(|axis| local[axis].min(end[axis] - start[axis]) as u32);
            (!group.contains(&0)).then_some((Bounds { start, end }, group))
        })
    }
}

/// A local size that divides the global one, fills the lanes if it can, and leaves groups for all threads.
/// It does not depend on the machine, so neither do a kernel's results.
fn choose_local(global: [u64; 3], limit: u64) -> [u64; 3] {
    let items = product(global).unwrap_or(u64::MAX);
    let mut room = (items / FULL_LANES).clamp(FULL_LANES, CHOSEN_GROUP).min(limit);
    global.map(|size| {
        let largest_divisor =
            |step| (1..=room.min(size) / step).rev().map(|n| n * step).find(|&n| size.is_multiple_of(n));
        let side = largest_divisor(FULL_LANES).or_else(|| largest_divisor(1)).unwrap_or(1);
        room /= side;
        side
    })
}

pub(super) fn items(bounds: &Bounds) -> u64 {
    (0..3).map(|axis| bounds.end[axis] - bounds.start[axis]).product()
}

/// A box of work-items, cut into nearly equal pieces that are numbered in the order of their addresses.
pub(super) struct Grid<'a> {
    bounds: Bounds,
    plan: &'a Plan,
    granules: [u64; 3],
    cuts: [u64; 3],
}

impl Grid<'_> {
    /// Makes at most `pieces` pieces.
    pub fn new(bounds: Bounds, plan: &Plan, pieces: usize) -> Grid<'_> {
        let granules: [u64; 3] =
            from_fn(|axis| (bounds.end[axis] - bounds.start[axis]).div_ceil(plan.granule[axis]));
        let (mut cuts, mut wanted) = ([1; 3], pieces as u64);
        for &axis in plan.order.iter().rev() {
            cuts[axis] = granules[axis].min(wanted);
            wanted /= cuts[axis];
        }
        Grid { bounds, plan, granules, cuts }
    }

    pub fn pieces(&self) -> usize {
        self.cuts.iter().product::<u64>() as usize
    }

    pub fn piece(&self, number: usize) -> Bounds {
        let (mut piece, mut rest) = (self.bounds, number as u64);
        for &axis in self.plan.order.iter().filter(|&&axis| self.cuts[axis] > 1) {
            let (granules, cuts) = (self.granules[axis], self.cuts[axis]);
            let edge = |cut: u64| {
                let before = granules / cuts * cut + granules % cuts * cut / cuts;
                self.bounds.start[axis]
                    .saturating_add(before.saturating_mul(self.plan.granule[axis]))
                    .min(self.bounds.end[axis])
            };
            (piece.start[axis], piece.end[axis]) = (edge(rest % cuts), edge(rest % cuts + 1));
            rest /= cuts;
        }
        piece
    }
}
