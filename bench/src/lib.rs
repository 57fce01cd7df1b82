//! Ferrocl's benchmarks.
