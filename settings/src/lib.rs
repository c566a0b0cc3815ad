//! Every option of rankfold, declared once, and what else a process learns from its environment.
//!
//! The library inside each rank links this crate, so it stays small.

#![forbid(unsafe_code)]

mod declaration;
mod environment;
mod error;
mod metric_file;
mod options;
mod output;
mod values;

pub use declaration::{Declaration, Form};
pub use environment::{
    CACHE_VARIABLE, LIBRARY_VARIABLE, SUPERVISOR_VARIABLE, VARIABLE_PREFIX, launcher, launcher_rank,
};
pub use error::SettingError;
pub use options::{DECLARATIONS, Settings};
pub use output::default_output;
pub use values::{SourceChoice, Trace, parse_time};
