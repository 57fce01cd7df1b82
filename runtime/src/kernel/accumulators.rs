//! A worker's own copies of the buffers that a kernel only accumulates into.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use ferrocl_ir::{Mem, Op, fold};
use ferrocl_optimizer::{Accumulator, Buffer};

/// Runs `work` with each copy in the arena set up, and then joins the copies into their buffers.
///
/// # Safety
/// The arena must be that of a variant with these accumulators, for a launch that keeps these buffers alive.
pub unsafe fn with_copies(
    accumulators: &[Accumulator],
    buffers: &[Buffer],
    arena: *mut u8,
    work: impl FnOnce(),
) {
    let copies = accumulators.iter().map(|accumulator| {
        let buffer = buffers.iter().find(|buffer| buffer.offset == accumulator.argument);
        let buffer = buffer.expect("a variant has copies only of its launch's buffers");
        // SAFETY: the variant has reserved at least the buffer's size here, and no kernel is running in this arena.
        let copy = unsafe {
            std::slice::from_raw_parts_mut(arena.add(accumulator.place as usize), buffer.bytes as usize)
        };
        (accumulator, buffer, copy.chunks_exact_mut(accumulator.element.bytes() as usize))
    });
    for (accumulator, _, elements) in copies.clone() {
        let neutral = accumulator.join.neutral(accumulator.element.ty()).to_le_bytes();
        elements.for_each(|element| element.copy_from_slice(&neutral[..element.len()]));
    }
    work();
    for (&Accumulator { join, element: mem, .. }, buffer, elements) in copies {
        let addresses = (buffer.start..).step_by(mem.bytes() as usize);
        let parts = elements.map(|element| mem.decode(element)).zip(addresses);
        for (part, address) in parts.filter(|&(part, _)| part != join.neutral(mem.ty())) {
            let joined = |old: u64| fold::evaluate(Op::Binary(join), mem.ty(), mem.ty(), &[old, part]);
            // SAFETY: the element lies in the buffer, which the driver has aligned, and the other workers change it
            // only in this way.
            unsafe {
                if mem == Mem::I64 {
                    _ = AtomicU64::from_ptr(address as *mut u64).fetch_update(Relaxed, Relaxed, joined);
                } else {
                    let joined = |old: u32| joined(old.into()).map(|new| new as u32);
                    _ = AtomicU32::from_ptr(address as *mut u32).fetch_update(Relaxed, Relaxed, joined);
                }
            }
        }
    }
}
