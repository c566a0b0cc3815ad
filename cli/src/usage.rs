//! Says in one line what is wrong with a command line.

use clap::error::{ContextKind, ErrorKind};
use std::process::ExitCode;

pub fn explain(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.to_string();
    let mut paragraphs: Vec<String> = text
        .split("\n\n")
        .take_while(|paragraph| !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more information"))
        .map(|paragraph| {
            let lines = paragraph.lines().map(str::trim).filter(|line| !line.starts_with("tip: to pass"));
            lines
                .map(|line| line.trim_start_matches("error: ").trim_start_matches("tip: "))
                .collect::<Vec<_>>()
                .join(" ")
        })
        .filter(|paragraph| !paragraph.is_empty())
        .collect();
    if error.get(ContextKind::InvalidArg).is_some_and(|option| option.to_string() == "-n") {
        paragraphs.push("the number of ranks goes to the launcher, as in `rankfold run mpirun -n 4 ./app`".to_owned());
    }
    crate::stderr::say(paragraphs.join("; "));
    ExitCode::from(2)
}
