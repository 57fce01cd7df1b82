//! A small OpenCL client for Ferrocl's command, tests and benchmarks.
