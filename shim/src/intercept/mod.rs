//! The library's exported functions, and the path from a call to its record.

mod cache;
mod cpu_sampler;
mod exits;
mod groups;
mod io;
mod jumps;
mod linker;
mod load;
mod mpi;
mod new_threads;
mod probes;
mod signals;
mod span;
mod thread;
