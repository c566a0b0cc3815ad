//! This rank as part of the job: start-up, the exchange while the program runs, and the finish.

mod channel;
mod comm;
mod directory;
mod driver;
mod failure;
mod finish;
mod modes;
mod origin;
mod plan;
mod progress;
mod reduction;
mod standalone;
mod start;
mod supervisor;
mod transport;

pub use finish::EndedExchange;
pub use modes::splits_threads;
pub use start::{Beginning, Joined};

use crate::aggregation::Aggregation;
use crate::writer::Writer;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

pub struct Job {
    writer: &'static Writer,
    aggregation: &'static Aggregation,
    /// `None` before and after the exchange, and where there is none.
    driver: Mutex<Option<driver::Driver>>,
    /// Set once only `MPI_Finalize` may drive the exchange.
    is_halted: AtomicBool,
}

impl Job {
    pub fn new(writer: &'static Writer) -> Self {
        Self { writer, aggregation: writer.aggregation, driver: Mutex::new(None), is_halted: AtomicBool::new(false) }
    }
}
