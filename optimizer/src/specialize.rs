//! Chooses what a kernel's variant may assume about a launch. Launches with equal assumptions share a variant.

use ferrocl_ir::{ArgKind, Kernel};
use serde::{Deserialize, Serialize};

use crate::Profile;

/// A launch, or the part of one whose groups all have the same size.
#[derive(Clone, Copy, Debug)]
pub struct LaunchShape<'a> {
    /// The size of the whole launch.
    pub global_size: [u64; 3],
    pub global_offset: [u64; 3],
    pub local_size: [u32; 3],
    pub enqueued_local_size: [u32; 3],
    /// The argument block.
    pub arguments: &'a [u8],
    /// The memory behind each pointer or image argument that is not null.
    pub buffers: &'a [Buffer],
    /// Whether the kernel may reach memory of unknown extent, such as shared virtual memory.
    pub reaches_other_memory: bool,
    /// The size of the CPU's last cache.
    pub cache_bytes: u64,
    /// The threads that share the launch.
    pub threads: usize,
    /// Whether the kernel has run long enough to be worth a variant for these very arguments.
    pub hot: bool,
}

impl LaunchShape<'_> {
    /// Whether an address in one of the buffers is also passed by value. The kernel's code shows only a number,
    /// yet a pointer less that number is a distance, which may be added to a pointer into any other object.
    fn passes_address(&self) -> bool {
        self.arguments.as_chunks::<8>().0.iter().enumerate().any(|(at, &word)| {
            let number = u64::from_le_bytes(word);
            self.buffers.iter().all(|buffer| buffer.offset as usize != 8 * at)
                && self.buffers.iter().any(|buffer| number.wrapping_sub(buffer.start) <= buffer.bytes)
        })
    }
}

/// The addresses that an argument may reach.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// Where the argument lies in the argument block.
    pub offset: u32,
    pub start: u64,
    pub bytes: u64,
    /// The driver allocated it, with [`ferrocl_ir::abi::BUFFER_SLACK`] around it.
    pub is_own: bool,
}

/// Sizes and buffers up to this are indexed in 32 bits, with room for constant offsets on either side.
pub(crate) const NARROW_LIMIT: u64 = (1 << 31) - (1 << 24);

/// A dimension up to this size is known exactly, as it may not fill the lanes.
const SHORT_DIMENSION: u64 = 15;

/// A launch with fewer work-items than this is not worth a longer compilation until it is hot.
const FEW_ITEMS: u64 = 2048;

const LARGEST_TILE: u64 = 128;

/// No thread gets a copy of a buffer that is larger than this.
const LARGEST_COPY: u64 = 4 << 20;

/// What a variant assumes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Specialization {
    /// The actual and the enqueued local size, unless the kernel cannot tell.
    pub(crate) group: Option<([u32; 3], [u32; 3])>,
    pub(crate) global_size: [Option<u32>; 3],
    pub(crate) no_offset: bool,
    /// Every global id is below [`NARROW_LIMIT`].
    pub(crate) narrow_ids: bool,
    /// Every buffer is smaller than [`NARROW_LIMIT`].
    pub(crate) narrow_buffers: bool,
    /// Every buffer has slack around it.
    pub(crate) has_slack: bool,
    /// The arguments that are small enough for each thread to have a copy, and the room that one needs.
    pub(crate) copiable: Vec<(u32, u32)>,
    /// The arguments that may overlap another, by their place in the argument block; `None` if any may.
    pub(crate) overlapping: Option<Vec<u32>>,
    /// The places of the pointer and image arguments. They depend on no launch: see [`Specialization::for_kernel`].
    pub(crate) pointers: Vec<u32>,
    /// The buffers do not fit the cache together.
    pub(crate) exceeds_cache: bool,
    /// Run time matters more than build time.
    pub(crate) thorough: bool,
    /// Build time hardly matters.
    pub(crate) hot: bool,
    /// Each thread has at least this many work-items; more than a tile can hold are not counted.
    pub(crate) share: u32,
    /// Takes the second best choice wherever the cost model is in doubt.
    pub(crate) rival: bool,
    /// Known parts of the argument block: offset, size and bits.
    pub(crate) arguments: Vec<(u32, u32, u64)>,
}

impl Specialization {
    /// The same assumptions, for the code that is worth a trial if [`crate::Plan::has_rival`].
    pub fn rival(&self) -> Specialization {
        Specialization { rival: true, ..self.clone() }
    }

    /// The same assumptions, with what the kernel's signature adds.
    pub(crate) fn for_kernel(&self, kernel: &Kernel) -> Specialization {
        let pointers =
            kernel.args.iter().filter(|arg| matches!(arg.kind, ArgKind::Pointer(_) | ArgKind::Image { .. }));
        Specialization { pointers: pointers.map(|arg| arg.offset).collect(), ..self.clone() }
    }

    /// Keeps only the known arguments and sizes that another launch of the same plain variant has too.
    pub fn keep_shared(&mut self, other: &Specialization) {
        self.arguments.retain(|argument| other.arguments.contains(argument));
        self.copiable.retain(|buffer| other.copiable.contains(buffer));
        self.global_size = [0, 1, 2]
            .map(|axis| self.global_size[axis].filter(|_| self.global_size[axis] == other.global_size[axis]));
        self.share = self.share.min(other.share);
        self.exceeds_cache &= other.exceeds_cache;
    }

    pub fn new(profile: &Profile, launch: &LaunchShape) -> Specialization {
        let LaunchShape { global_size, global_offset, buffers, hot, .. } = *launch;
        let reaches_other_memory = launch.reaches_other_memory || launch.passes_address();
        let items = global_size.iter().fold(1, |items: u64, &size| items.saturating_mul(size));
        let narrow_ids =
            (0..3).all(|axis| global_size[axis].saturating_add(global_offset[axis]) < NARROW_LIMIT);
        let uniform = (0..3).all(|axis| global_size[axis] % u64::from(launch.enqueued_local_size[axis]) == 0);
        let needs_group = profile.cooperates || profile.sees_groups || !narrow_ids || !uniform;
        let thorough = hot || items >= FEW_ITEMS;
        let is_known =
            |size: u64| size == 1 || (narrow_ids && (hot || (thorough && size <= SHORT_DIMENSION)));
        let overlap = |a: &Buffer, b: &Buffer| {
            a.offset != b.offset && a.start < b.start + b.bytes && b.start < a.start + a.bytes
        };
        let is_alone = |a: &Buffer| !buffers.iter().any(|b| overlap(a, b));
        let overlapping = buffers.iter().filter(|buffer| !is_alone(buffer)).map(|buffer| buffer.offset);
        // Merging the copies must take no more atomics than there are work-items.
        let largest_copy = LARGEST_COPY.min(items.saturating_mul(4) / launch.threads.max(1) as u64);
        let copiable = buffers
            .iter()
            .filter(|_| profile.updates_atomically && thorough && !reaches_other_memory)
            .filter(|buffer| buffer.is_own && buffer.bytes <= largest_copy && is_alone(buffer))
            .map(|buffer| (buffer.offset, buffer.bytes.next_power_of_two() as u32));
        let places = profile.fixed_arguments.iter().chain(profile.integer_arguments.iter().filter(|_| hot));
        let read = |&(offset, size): &(u32, u32)| {
            let bytes = &launch.arguments[offset as usize..][..size as usize];
            (offset, size, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        };
        Specialization {
            group: needs_group.then_some((launch.local_size, launch.enqueued_local_size)),
            global_size: global_size.map(|size| is_known(size).then_some(size as u32)),
            no_offset: global_offset == [0; 3],
            narrow_ids,
            narrow_buffers: !reaches_other_memory && buffers.iter().all(|buffer| buffer.bytes < NARROW_LIMIT),
            has_slack: buffers.iter().all(|buffer| buffer.is_own),
            copiable: copiable.collect(),
            overlapping: (!reaches_other_memory).then(|| overlapping.collect()),
            pointers: Vec::new(),
            exceeds_cache: thorough
                && buffers.iter().map(|buffer| buffer.bytes).sum::<u64>() > launch.cache_bytes,
            thorough,
            hot,
            share: if thorough {
                1 << (items / launch.threads.max(1) as u64).clamp(1, LARGEST_TILE).ilog2()
            } else {
                1
            },
            rival: false,
            arguments: places.map(read).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn histogram(bytes: u64, hot: bool) -> Specialization {
        let launch = LaunchShape {
            global_size: [1024, 1, 1],
            global_offset: [0; 3],
            local_size: [64, 1, 1],
            enqueued_local_size: [64, 1, 1],
            arguments: &[0; 8],
            buffers: &[Buffer { offset: 0, start: 4096, bytes, is_own: true }],
            reaches_other_memory: false,
            cache_bytes: 1 << 20,
            threads: 2,
            hot,
        };
        Specialization::new(&Profile { updates_atomically: true, ..Profile::default() }, &launch)
    }

    #[test]
    fn a_variant_for_several_launches_copies_only_a_buffer_that_fits_in_all() {
        assert_eq!(histogram(256, false), histogram(1 << 16, false));
        let mut shared = histogram(256, true);
        shared.keep_shared(&histogram(200, true));
        assert_eq!(shared.copiable, [(0, 256)]);
        shared.keep_shared(&histogram(1 << 16, true));
        assert_eq!(shared.copiable, []);
    }
}
