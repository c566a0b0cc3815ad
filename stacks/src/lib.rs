//! Walks the native and Python stacks of this process's threads.
//!
//! Nothing here takes a lock or calls the C library's `malloc`, so it may run in a signal handler.

pub mod memory;
pub mod python;
mod registers;
mod search;
mod tables;
mod walk;

pub use registers::Registers;
pub use tables::UnwindTables;
pub use walk::{Code, MAX_FRAMES, NativeFrame, Walker};
