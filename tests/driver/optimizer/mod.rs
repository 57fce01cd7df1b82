//! Kernels that each take one of the optimiser's paths. `random/` covers how the paths combine.

mod atomics;
mod barriers;
mod calls;
mod division;
mod loops;
mod memory;
mod reports;
mod vector_types;

use crate::harness::Test;

/// Enough work-items for the thorough variant, and not a whole number of tiles.
const ITEMS: usize = 2085;

/// A test that runs plain and hot variants.
fn test(source: impl AsRef<[u8]>, global: impl AsRef<[usize]>) -> Test {
    Test::new(source).global(global).hot_too()
}

fn table<T>(count: usize, each: impl FnMut(usize) -> T) -> Vec<T> {
    (0..count).map(each).collect()
}

/// Numbers that look random.
fn noise(count: usize) -> Vec<u32> {
    table(count, |i| ((i as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_pow(3) >> 24) as u32)
}

/// Small whole numbers, whose sums and products are exact.
fn floats(count: usize) -> Vec<f32> {
    noise(count).iter().map(|bits| (bits % 16) as f32).collect()
}
