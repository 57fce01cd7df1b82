//! Where work runs: the pool, the sharing of one command among threads, and each thread's own memory.

pub mod parallel;
pub mod pool;
pub mod workspace;
