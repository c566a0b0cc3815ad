//! What `rankfold run` says on standard error.

use crate::stderr::say;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::ExitCode;

pub const NO_MPI_SEEN: &str = "the job ended without the library having seen MPI start, so nothing was recorded";
pub const ASK_THE_DOCTOR: &str = "`rankfold doctor PROGRAM` tells whether a program can be profiled";

/// Gives the status that a shell gives.
pub fn cannot_start(program: &OsStr, error: &io::Error) -> ExitCode {
    let not_found = error.kind() == ErrorKind::NotFound;
    let here = Path::new(".").join(program);
    let hint =
        if not_found && here.is_file() && here.parent() == Some(".".as_ref()) { "; put ./ before it" } else { "" };
    say(format_args!("cannot start {program:?}: {error}{hint}"));
    ExitCode::from(if not_found { 127 } else { 126 })
}
