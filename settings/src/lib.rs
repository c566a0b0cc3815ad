//! Every option of rankfold, declared once, and what else a process learns from its environment.
//!
//! The library inside each rank links this crate, so it stays small.

#![forbid(unsafe_code)]

mod declaration;
mod environment;
mod error;
mod file_rules;
mod metric_file;
mod options;
mod output;
mod output_root;
mod tags;
mod values;

pub use declaration::{Declaration, Form};
pub use environment::{
    CACHE_VARIABLE, LIBRARY_VARIABLE, SUPERVISOR_VARIABLE, VARIABLE_PREFIX, launcher, launcher_rank,
};
pub use error::SettingError;
pub use file_rules::is_pattern;
pub use options::{DECLARATIONS, Settings};
pub use output::{default_output, output_under_root};
pub use output_root::{OutputRoot, user_name};
pub use tags::{TAGS_VARIABLE, escaped_tag, tags_as_typed};
pub use values::{SourceChoice, Trace, parse_time};
