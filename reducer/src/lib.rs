//! What ranks compute together: features, clusters, metrics and the exchange that carries them.
//!
//! Nothing here does I/O or calls MPI, so the same code runs in a job, in a reader and in a simulation.

#![forbid(unsafe_code)]

pub mod calls;
pub mod decided;
pub mod layout;
pub mod units;
pub mod window;
