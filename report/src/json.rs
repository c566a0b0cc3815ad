//! The report as JSON. Its windows are read again as they are written, and never held together.

use crate::model::{Report, WindowFigures};
use rankfold_archive::Run;
use serde::{Serialize, Serializer};
use std::io::{self, Write};

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    windows: Windows<'a>,
}

struct Windows<'a> {
    report: &'a Report,
    run: &'a Run,
}

impl Serialize for Windows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_seq(self.run.windows().map(|found| WindowFigures::of(&found.window, self.report.metrics.keys())))
    }
}

/// `report` must have been built from `run`.
pub fn write(report: &Report, run: &Run, mut out: impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut out, &Document { report, windows: Windows { report, run } })?;
    writeln!(out)
}
