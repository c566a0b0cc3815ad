//! File I/O: the C library's POSIX and stdio calls.
//!
//! Only calls on the user's files are events. Any other call costs one look at the table of
//! descriptors, which every opening, closing and copying call keeps right.

mod call;
mod descriptors;
mod entry;
mod filter;
mod kernel;
mod names;
mod numbered;
mod opening;
mod process;
mod real;
mod shortcuts;
mod sparse_array;
mod stream;
mod transfer;

pub use names::{announce_mpi_file, opened_mpi_file};

/// At load, before any call is recorded.
pub fn start() {
    real::find_all();
    process::resolve();
    names::start();
}
