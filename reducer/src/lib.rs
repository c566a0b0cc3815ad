//! What ranks compute together: features, clusters, metrics, the exchange that carries them, and its
//! start-up and finish.
//!
//! Nothing here does I/O or calls MPI, so the same code runs in a job, in a reader and in a simulation.

#![forbid(unsafe_code)]

pub mod calls;
pub mod channel;
pub mod clock_sync;
pub mod cluster;
pub mod decided;
pub mod exchange;
pub mod features;
pub mod finish;
pub mod layout;
pub mod metrics;
pub mod names;
pub mod network;
pub mod offline;
pub mod plan;
mod run_length;
pub mod simulation;
pub mod spots;
pub mod startup;
pub mod summary;
pub mod tree;
pub mod units;
pub mod usage;
pub mod waits;
pub mod window;
mod wire;
