//! Builds the programs in `mpi-tests/`, launches them as real MPI jobs and reads the runs they leave.
//!
//! ```no_run
//! use rankfold_tests::{Mpi, marked_site};
//!
//! for mpi in Mpi::all() {
//!     let job = mpi.job(2, mpi.compile("ring.c")).env("RANKFOLD_TRACE", "all").run();
//!     assert_eq!(job.report()["calls"]["MPI_Send"]["count"], 200);
//!     assert!(job.events().iter().any(|event| event.is_at(&marked_site("ring.c", "send"))));
//! }
//! ```
//!
//! The product is the `rankfold` and `librankfold.so` that `cargo build --release` made.
//! `RANKFOLD_TEST_PROFILE=debug` takes those of `cargo build`, which are quicker to rebuild.
//! `RANKFOLD_TEST_MPIS` chooses other MPIs: see [`Mpi::all`]. `RANKFOLD_TEST_SAMPLE_SOURCE` and
//! `RANKFOLD_TEST_SAMPLE_RATE` set those options for every job whose test does not.

mod browser;
mod compile;
mod job;
mod mpi;
mod needs;
mod process;
mod product;
mod repeats;
mod results;
mod running;
mod scratch;
mod slurm;
mod turn;

pub use browser::{Browser, Engine, Mouse};
pub use compile::{marked_line, marked_site, source};
pub use job::{Job, Launch};
pub use mpi::{Family, Mpi};
pub use needs::{find_program, missing, require_program, skip};
pub use product::{debug_library, library, rankfold, rankfold_command, rankfold_path, repository};
pub use repeats::repeats;
pub use results::{Event, Finished, events, expand_ranks, report};
pub use running::Running;
pub use slurm::Slurm;
pub use turn::Turn;
