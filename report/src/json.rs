//! The report as JSON. Its windows and messages are read again as they are written, and never held together.

use crate::model::{Messages, Report, WindowFigures};
use rankfold_archive::{Run, RunTotals};
use serde::{Serialize, Serializer};
use std::io::{self, Write};

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    messages: Matrix<'a>,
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

/// The pairs of ranks that exchanged messages.
struct Matrix<'a>(&'a Run);

impl Serialize for Matrix<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        /// The totals come node by node. Sorting more pairs at once would take memory by the square of the ranks.
        const SORTED_PAIRS: usize = 4 << 20;
        let sent = |RunTotals { totals, .. }| {
            let from = totals.rank.0;
            totals.peers.into_iter().map(move |to| Messages {
                from,
                to: to.peer.0,
                count: to.messages,
                bytes: to.bytes,
            })
        };
        let mut pairs = self.0.totals_without_files().flat_map(sent).fuse();
        let batches = std::iter::from_fn(|| {
            let mut batch: Vec<_> = pairs.by_ref().take(SORTED_PAIRS).collect();
            batch.sort_unstable();
            (!batch.is_empty()).then_some(batch)
        });
        serializer.collect_seq(batches.flatten())
    }
}

/// `report` must have been built from `run`.
pub fn write(report: &Report, run: &Run, mut out: impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(
        &mut out,
        &Document { report, messages: Matrix(run), windows: Windows { report, run } },
    )?;
    writeln!(out)
}
