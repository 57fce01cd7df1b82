//! The memory that the driver has allocated, and which of its bytes have been given a value.
//!
//! A byte that has a value never loses it, and memory that is not listed here counts as initialised.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use crate::lock;

/// This many bytes after an allocation belong to no other.
const SLACK: u64 = 128;
/// Freed memory is kept from reuse up to this much, so that a pointer into it is known to dangle.
const QUARANTINE_BYTES: u64 = 64 << 20;

static ALLOCATIONS: Mutex<BTreeMap<u64, Arc<Contents>>> = Mutex::new(BTreeMap::new());
static QUARANTINE: Mutex<VecDeque<(u64, Box<dyn Send>)>> = Mutex::new(VecDeque::new());

pub(crate) struct Contents {
    pub addresses: Range<u64>,
    pub is_freed: AtomicBool,
    /// A bit for each byte.
    set: Box<[AtomicU64]>,
    /// Every byte before this offset has a value.
    prefix: AtomicU64,
}

/// Keeps an allocation listed.
pub struct Listing(Arc<Contents>);

impl Listing {
    pub fn new(start: u64, bytes: u64, is_initialised: bool) -> Listing {
        let words = if is_initialised { 0 } else { bytes.div_ceil(64) as usize };
        // SAFETY: zero is a valid atomic. This way untouched pages cost nothing.
        let set = unsafe { Box::new_zeroed_slice(words).assume_init() };
        let prefix = AtomicU64::new(if is_initialised { bytes } else { 0 });
        let contents =
            Arc::new(Contents { addresses: start..start + bytes, is_freed: false.into(), set, prefix });
        lock(&ALLOCATIONS).insert(start, contents.clone());
        Listing(contents)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        lock(&ALLOCATIONS).remove(&self.0.addresses.start);
    }
}

/// Notes that the application has freed the allocation at an address, and holds on to its owner for a while.
pub fn quarantine(address: u64, owner: Box<dyn Send>) {
    let Some(contents) = find(address) else { return };
    contents.is_freed.store(true, Relaxed);
    let mut held = lock(&QUARANTINE);
    held.push_back(((contents.addresses.end - address).max(4096), owner));
    let mut total: u64 = held.iter().map(|(bytes, _)| bytes).sum();
    while total > QUARANTINE_BYTES
        && let Some((bytes, _)) = held.pop_front()
    {
        total -= bytes;
    }
}

/// The allocation that an address is in, or just past.
pub(crate) fn find(address: u64) -> Option<Arc<Contents>> {
    let allocations = lock(&ALLOCATIONS);
    let (_, contents) = allocations.range(..=address).next_back()?;
    (address < contents.addresses.end + SLACK).then(|| contents.clone())
}

/// Notes that the host has written some bytes, or has been given them to write.
pub fn note_write(address: u64, bytes: u64) {
    if let Some(contents) = find(address) {
        contents.mark(address..address + bytes);
    }
}

/// Notes a copy, which gives a value only to the bytes whose source has one.
pub fn note_copy(target: u64, source: u64, bytes: u64) {
    let Some(to) = find(target) else { return };
    match find(source).filter(|from| !from.covers(source..source + bytes)) {
        None => to.mark(target..target + bytes),
        Some(from) => {
            (0..bytes).filter(|at| from.has(source + at)).for_each(|at| to.mark(target + at..target + at + 1))
        }
    }
}

impl Contents {
    /// The words of `set` that hold the bits of some addresses, each with a mask of them.
    #[inline]
    fn words(&self, addresses: Range<u64>) -> impl Iterator<Item = (&AtomicU64, u64)> {
        let start = (addresses.start - self.addresses.start).max(self.prefix.load(Relaxed));
        let end = addresses.end.min(self.addresses.end) - self.addresses.start;
        (start / 64..if start < end { end.div_ceil(64) } else { 0 }).map(move |word| {
            let (low, high) = (start.saturating_sub(64 * word), (end - 64 * word).min(64));
            (&self.set[word as usize], u64::MAX >> (64 - (high - low)) << low)
        })
    }

    #[inline]
    pub fn mark(&self, addresses: Range<u64>) {
        for (word, mask) in self.words(addresses).filter(|(word, mask)| word.load(Relaxed) & mask != *mask) {
            word.fetch_or(mask, Relaxed);
        }
    }

    #[inline]
    pub fn covers(&self, addresses: Range<u64>) -> bool {
        self.words(addresses).all(|(word, mask)| word.load(Relaxed) & mask == mask)
    }

    pub fn has(&self, address: u64) -> bool {
        self.covers(address..address + 1)
    }

    /// As [`Contents::covers`], for a range that is long and asked about often.
    pub fn is_complete(&self, addresses: Range<u64>) -> bool {
        let first = (self.prefix.load(Relaxed) / 64) as usize;
        let full = self.set.iter().skip(first).take_while(|word| word.load(Relaxed) == u64::MAX).count();
        self.prefix.fetch_max(64 * (first + full) as u64, Relaxed);
        self.covers(addresses)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_carries_exactly_the_bytes_that_have_a_value() {
        let (source, target) = (0x1000_0000, 0x2000_0000);
        let _listings = [Listing::new(source, 300, false), Listing::new(target, 300, false)];
        note_write(source + 60, 140);
        note_copy(target + 7, source + 50, 200);
        let contents = find(target).unwrap();
        let set: Vec<u64> = (0..300).filter(|at| contents.has(target + at)).collect();
        assert_eq!(set, (17..157).collect::<Vec<_>>());
        assert!(!contents.is_complete(target..target + 300));
        note_copy(target, 0x3000_0000, 300);
        assert!(contents.is_complete(target..target + 300));
    }
}
