//! Zeroed memory for buffers, images and arenas.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_checker::contents::Listing;
use ferrocl_checker::session;
use ferrocl_ir::abi::BUFFER_SLACK;
use memmap2::{Advice, MmapMut};

use crate::device::{BASE_ALIGN, machine};
use crate::{Result, error};

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// From this size on, memory comes in huge pages.
const LARGE: usize = HUGE_PAGE / 2;
/// Successive buffers start this much further into a page, and into a way of the second-level cache.
/// Otherwise `a[i]`, `b[i]` and `c[i]` would all compete for one set, and loads would wait for stores.
const STAGGER: usize = PAGE + 9 * BASE_ALIGN;
const CACHE_WAY: usize = 64 << 10;

pub(crate) struct Allocation {
    start: *mut u8,
    len: usize,
    listing: Option<Listing>,
    block: Block,
}

enum Block {
    Heap(NonNull<u8>, Layout),
    Mapping { _pages: MmapMut, _claim: Claim },
}

/// A part of the machine's memory. Linux hands out more than it has, and kills the process that then uses it.
struct Claim(usize);

static CLAIMED: AtomicUsize = AtomicUsize::new(0);

impl Claim {
    fn new(bytes: usize) -> Option<Claim> {
        let add = |claimed: usize| claimed.checked_add(bytes).filter(|&total| machine::can_hold(total));
        CLAIMED.fetch_update(Relaxed, Relaxed, add).ok().map(|_| Claim(bytes))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(self.0, Relaxed);
    }
}

// SAFETY: this only owns the memory. Those who use the pointer answer for their accesses.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Memory for a buffer or an image, with [`BUFFER_SLACK`] on either side.
    pub fn staggered(len: usize) -> Result<Allocation> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let offset = |period| COUNT.fetch_add(1, Relaxed).wrapping_mul(STAGGER) % period;
        let (align, offset) = match len {
            0..PAGE => (BASE_ALIGN, 0),
            PAGE..LARGE => (PAGE, offset(PAGE)),
            _ => (PAGE, offset(CACHE_WAY)),
        };
        Allocation::new(len, align, BUFFER_SLACK + offset)
    }

    /// `align` is a power of two, and at most that of a huge page.
    pub fn aligned(len: usize, align: usize) -> Result<Allocation> {
        Allocation::new(len, align, 0)
    }

    fn new(len: usize, align: usize, offset: usize) -> Result<Allocation> {
        // Kernels written for GPUs get away with straying a little past the end. Let that hit nothing.
        let padded = len.checked_add(offset + BUFFER_SLACK);
        let made =
            padded.and_then(|bytes| if len < LARGE { on_heap(bytes, align) } else { in_huge_pages(bytes) });
        let (base, block) =
            made.ok_or_else(|| error!(CL_OUT_OF_HOST_MEMORY, "cannot allocate {len} bytes"))?;
        Ok(Allocation { start: base.wrapping_add(offset), len, listing: None, block })
    }

    /// Tells the checker, if it is on, that kernels may be given this memory.
    pub fn listed(mut self, is_initialised: bool) -> Allocation {
        self.listing =
            session::is_on().then(|| Listing::new(self.start as u64, self.len as u64, is_initialised));
        self
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are initialised, and borrowed from their owner.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

fn on_heap(bytes: usize, align: usize) -> Option<(*mut u8, Block)> {
    let layout = Layout::from_size_align(bytes, align).ok()?;
    // SAFETY: the size includes padding, so it is not zero.
    let base = NonNull::new(unsafe { alloc_zeroed(layout) })?;
    Some((base.as_ptr(), Block::Heap(base, layout)))
}

fn in_huge_pages(bytes: usize) -> Option<(*mut u8, Block)> {
    let claim = Claim::new(bytes)?;
    // A last part that would leave a huge page mostly empty stays in small pages.
    let huge_bytes = (bytes + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
    let mut pages = MmapMut::map_anon(bytes.max(huge_bytes) + HUGE_PAGE).ok()?;
    let skipped = pages.as_ptr().align_offset(HUGE_PAGE);
    // It is only advice: the memory is as good without.
    let _ = pages.advise_range(Advice::HugePage, skipped, huge_bytes);
    Some((pages.as_mut_ptr().wrapping_add(skipped), Block::Mapping { _pages: pages, _claim: claim }))
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Once the memory is free, it may be listed again.
        self.listing = None;
        if let Block::Heap(base, layout) = self.block {
            // SAFETY: `on_heap` allocated this block with this layout.
            unsafe { dealloc(base.as_ptr(), layout) };
        }
    }
}
