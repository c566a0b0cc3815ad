//! The run directory: its records, how they are written, and how they are read back.
//!
//! `docs/format.md` describes the bytes.

#![forbid(unsafe_code)]

pub mod call_tree;
pub mod chunk;
pub mod communication;
mod definitions;
pub mod digest;
pub mod frame;
pub mod memory_shortage;
pub mod paths;
mod read;
pub mod records;
pub mod shared;
pub mod status_slots;
pub mod totals;

pub use read::*;

/// The version of the format that this build writes. It reads every version up to this one.
pub const FORMAT: u32 = 2;
