//! Writes that go around the cache, for transfers that would not fit in it.
//!
//! An ordinary store first reads its line from memory. `memcpy` avoids that for a large enough size, but it
//! sees only one thread's piece of a transfer.

use crate::device::machine::CACHE;

/// Copies bytes from the first address to the second. Both ranges must be valid.
type Writer = unsafe fn(usize, usize, usize);

/// The best way to write a transfer that touches this many bytes in all.
pub fn writer(footprint: usize) -> Writer {
    // No cache is smaller than this, and most transfers are, which spares them the question.
    if footprint > 1 << 20 && footprint as u64 > CACHE.bytes { stream } else { copy }
}

unsafe fn copy(from: usize, to: usize, bytes: usize) {
    // SAFETY: the caller vouches for both ranges.
    unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes) };
}

#[cfg(not(target_arch = "x86_64"))]
use copy as stream;

#[cfg(target_arch = "x86_64")]
unsafe fn stream(from: usize, to: usize, bytes: usize) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_stream_si128};
    const LINE: usize = 64;
    let head = (to.next_multiple_of(LINE) - to).min(bytes);
    let tail = bytes - (bytes - head) % LINE;
    // SAFETY: the three parts make up the caller's ranges, and the middle one is aligned where it is written.
    unsafe {
        copy(from, to, head);
        for line in (head..tail).step_by(LINE) {
            let (from, to) = ((from + line) as *const __m128i, (to + line) as *mut __m128i);
            for part in 0..LINE / size_of::<__m128i>() {
                _mm_stream_si128(to.add(part), _mm_loadu_si128(from.add(part)));
            }
        }
        copy(from + tail, to + tail, bytes - tail);
    }
}

/// Makes what this thread has streamed visible to others in the usual order.
pub fn finish_streaming() {
    // SAFETY: every x86-64 CPU has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
