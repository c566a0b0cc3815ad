//! The command's messages.

use rankfold_report::text::printable;
use std::io::{self, Write};

/// In one write, so that ranks' lines do not mix. A closed standard error must not change a job's status.
/// A message may name what was found on disk, so it is kept from controlling the terminal.
pub fn say(message: impl std::fmt::Display) {
    let text = format!("rankfold: {message}");
    let lines: String = text.split('\n').map(|line| printable(line).into_owned() + "\n").collect();
    let _ = io::stderr().write_all(lines.as_bytes());
}
