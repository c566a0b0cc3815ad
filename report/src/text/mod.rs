//! The report as text for a terminal.

mod comparison;
mod files;
mod full;
mod kernel;
mod page;
mod samples;
mod sections;
mod summary;
mod tables;
mod waits;
mod words;

pub use comparison::{comparison, gate};
pub use full::{full, headings};
pub use page::Page;
pub use samples::{sampling, sampling_caveats, stack_lines, with_line};
pub use sections::{
    cost, crowded, crowding, efficiency, no_findings, parts_of_cost, shortcomings, trace, traced_stretch,
};
pub(crate) use summary::{SUMMARY_CALLS, summary};
pub use waits::{mpi_time, roles};
pub use words::{
    bytes, capitalised, coarse_seconds, count, counted, metric_value, percent, printable, rough_duration, seconds,
    shell_quoted, shortened,
};
