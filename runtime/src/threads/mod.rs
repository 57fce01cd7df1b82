//! Where work runs: the pool, the sharing of one command among threads, and each thread's own memory.

pub mod parallel;
pub mod pool;
pub mod workspace;

use std::time::{Duration, Instant};

/// Spins for a while on something that is often about to happen, since waking from sleep takes longer.
pub fn poll(patience: Duration, is_done: impl Fn() -> bool) -> bool {
    if is_done() {
        return true;
    }
    let start = Instant::now();
    while !is_done() && start.elapsed() < patience {
        std::hint::spin_loop();
    }
    is_done()
}
