//! What can be wrong with a setting.

use std::path::PathBuf;

/// Each prints as one line. Users' text is quoted with escapes, so that it cannot drive a terminal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    /// `name` is the flag or the variable, whichever was used.
    #[error("{name} is {value:?}, but it must be {expected}")]
    BadValue { name: String, value: String, expected: String },
    #[error("{} is not a setting; the nearest is {nearest}", name.escape_debug())]
    UnknownVariable { name: String, nearest: &'static str },
    #[error("cannot use the metrics file {path:?}: {cause}")]
    MetricsFile { path: PathBuf, cause: String },
}
