//! What outside tools see of kernels: [`gdb`] steps through them, [`perf`] names them, and [`profile`] times them.

pub mod gdb;
pub mod perf;
pub mod profile;
