//! Runs a launch on one thread, a group at a time, with each work-item as a coroutine.
//!
//! A work-item runs until it waits, and then says where in the source it is. Those that are furthest behind go on
//! first. So work-items that took different paths meet again, as they do under the optimiser's masks.

use std::array::from_fn;
use std::sync::atomic::Ordering::Relaxed;

use corosensei::{Coroutine, CoroutineResult};
use ferrocl_ir::abi::{ARENA_ALIGN, Launch, scratch_bytes};

use super::item::{Block, Entry, Sizes, WorkItem};
use super::{Error, Program};

/// A launch, and the size of its groups.
#[derive(Clone, Copy)]
pub struct Range<'a> {
    pub launch: &'a Launch,
    pub local_size: [u64; 3],
}

/// A work-item that has started. It yields the position at which it waits.
type Running = Coroutine<(), u64, (), Block>;

fn sizes([x, y, z]: [u64; 3]) -> Sizes {
    [x, y, z, 0]
}

/// The points of a box, with the first dimension running fastest.
fn points([width, height, depth]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

unsafe extern "C" fn wait(item: *mut WorkItem, position: u64) {
    // SAFETY: generated code passes its own record, whose yielder lives as long as the work-item runs.
    unsafe { (*(*item).yielder).suspend(position) }
}

impl Program {
    /// Where the collectives' scratch and the `local` arguments start in the arena.
    fn arena_offsets(&self, local_size: [u64; 3]) -> [usize; 2] {
        let scratch = self.local_bytes.next_multiple_of(128);
        let end = scratch + scratch_bytes(local_size.iter().product());
        [scratch as usize, (end as usize).next_multiple_of(ARENA_ALIGN)]
    }

    /// The memory that [`Program::run`] needs for a group.
    pub fn arena_bytes(&self, range: Range) -> usize {
        self.arena_offsets(range.local_size)[1] + range.launch.local_bytes as usize
    }

    /// Runs all the work-items of a kernel of the module.
    ///
    /// # Safety
    /// The launch must be one for this kernel, and the arena aligned to [`ARENA_ALIGN`] and large enough.
    pub unsafe fn run(&self, kernel: usize, range: Range, arena: *mut u8) -> Result<(), Error> {
        let Range { launch, local_size: enqueued } = range;
        let [scratch, local_memory] = self.arena_offsets(enqueued).map(|offset| arena.wrapping_add(offset));
        let mut item = WorkItem {
            global_id: Sizes::default(),
            local_id: Sizes::default(),
            group_id: Sizes::default(),
            global_size: sizes(launch.global_size),
            local_size: Sizes::default(),
            enqueued_local_size: sizes(enqueued),
            num_groups: sizes(launch.num_groups),
            global_offset: sizes(launch.global_offset),
            work_dim: launch.work_dim,
            arguments: launch.arguments,
            data: launch.data,
            locals: arena,
            scratch,
            local_memory,
            local_bytes: launch.local_bytes,
            private_bytes: self.private_bytes,
            launch,
            host: launch.host,
            wait,
            yielder: std::ptr::null(),
            line: 0,
        };
        let mut spare = Vec::new();
        for group in points(launch.num_groups) {
            let first: [u64; 3] = from_fn(|axis| group[axis] * enqueued[axis]);
            let size = from_fn(|axis| enqueued[axis].min(launch.global_size[axis] - first[axis]));
            (item.group_id, item.local_size) = (sizes(group), sizes(size));
            let mut waiting = Vec::new();
            for local in points(size) {
                item.local_id = sizes(local);
                item.global_id =
                    sizes(from_fn(|axis| launch.global_offset[axis] + first[axis] + local[axis]));
                let block = spare
                    .pop()
                    .map_or_else(|| self.block.map(), Ok)
                    .inspect_err(|_| abandon(&mut waiting))?;
                // SAFETY: the record describes the launch, which outlives the loop below.
                waiting.extend(resume(unsafe { self.start(kernel, item, block) }, &mut spare));
            }
            while let Some(earliest) = waiting.iter().map(|&(position, _)| position).min() {
                let advance = |(position, running)| match position == earliest {
                    true => resume(running, &mut spare),
                    false => Some((position, running)),
                };
                waiting = waiting.into_iter().filter_map(advance).collect();
            }
        }
        Ok(())
    }

    /// # Safety
    /// What the record points to must be fit for this kernel until the coroutine ends.
    unsafe fn start(&self, kernel: usize, item: WorkItem, block: Block) -> Running {
        let is_in_focus = (0..3).all(|axis| {
            u64::try_from(self.focus[axis].load(Relaxed)).ok().is_none_or(|id| id == item.global_id[axis])
        });
        let code = &self.code[self.entries[kernel] + if is_in_focus { 0 } else { self.second_copy }..];
        // SAFETY: `lower` gives every function this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(code.as_ptr()) };
        let record = block.record();
        // SAFETY: the block starts with room for the record and for the variables. Beyond that a kernel is trusted.
        Coroutine::with_stack(block, move |yielder, ()| unsafe {
            record.write(WorkItem { yielder, ..item });
            entry(record, 0);
        })
    }
}

/// Gives the work-item back if it waits again. If it ends, its block is spare.
fn resume(mut running: Running, spare: &mut Vec<Block>) -> Option<(u64, Running)> {
    match running.resume(()) {
        CoroutineResult::Yield(position) => Some((position, running)),
        CoroutineResult::Return(()) => {
            spare.push(running.into_stack());
            None
        }
    }
}

/// Drops work-items that wait. Generated code cannot be unwound through.
fn abandon(waiting: &mut Vec<(u64, Running)>) {
    for (_, mut running) in waiting.drain(..) {
        // SAFETY: nothing on a work-item's stack has a destructor.
        unsafe { running.force_reset() };
    }
}
