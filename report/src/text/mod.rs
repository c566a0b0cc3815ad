//! The report as text for a terminal.

mod comparison;
mod full;
mod page;
mod sections;
mod summary;
mod tables;
mod words;

pub use comparison::comparison;
pub use full::full;
pub(crate) use summary::{SUMMARY_CALLS, summary};
pub use words::{bytes, count, percent, printable, seconds, shell_quoted};
pub(crate) use words::{capitalised, coarse_seconds};
