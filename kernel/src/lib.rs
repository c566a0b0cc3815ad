//! Reads what Linux knows of this process, without root. Each source may be missing or refused.
//!
//! Nothing here calls the C library's `malloc` or its file functions, which the program or another tool may own.

pub mod cgroup;
pub mod counters;
mod files;
pub mod memory;
pub mod meter;
pub mod mounts;
pub mod node;
pub mod sampling;
pub mod threads;
