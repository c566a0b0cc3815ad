//! The report as text for a terminal.

mod words;

pub use words::{bytes, count, percent, printable, seconds, shell_quoted};
