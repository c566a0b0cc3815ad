//! The report as one HTML file that needs nothing else.
//!
//! Each part of the data is packed within a budget of its own, so that a page stays under 10 MB
//! whatever the run. The scripts in `page/` draw it; `page/data.js` has the types of the parts.

mod clusters;
mod flames;
mod load;
mod map;
mod metrics;
mod pack;
mod page;
mod parts;
mod peers;
mod rank_times;
mod sentences;
mod sorted;
mod stand_ins;
mod summary;
mod timeline;
mod waits;

use crate::output;
use crate::progress::Progress;
use anyhow::{Context, Result};
use rank_times::RankTimes;
use rankfold_archive::Run;
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::units::Nanos;
use rankfold_report::Observer;
use rankfold_report::model::Report;
use rankfold_report::symbols::Symbols;
use rankfold_report::text::printable;
use sorted::Sorted;
use stand_ins::StandIns;
use std::path::Path;

/// The most columns that time is cut into. A longer run has several windows in each.
const MAX_COLUMNS: usize = 4096;
/// How many findings, and how many lone ranks, get a stretch of the timeline with every event.
const MOMENTS_OF_EACH_KIND: usize = 6;

/// Writes the page to the file `path`, or to standard output if that is `-`.
pub fn write(run: &Run, symbols: &mut Symbols, path: &Path) -> Result<()> {
    output::to_file(path, |out| out.write_all(render(run, symbols).as_bytes()))
        .with_context(|| format!("cannot write {}", printable(&path.to_string_lossy())))
}

/// What the page takes from each rank's totals as the report reads them.
struct FromTotals {
    peers: peers::Peers,
    times: RankTimes,
}

impl Observer for FromTotals {
    fn totals(&mut self, totals: &RankTotals) {
        self.peers.totals(totals);
        self.times.add(totals);
    }
}

fn render(run: &Run, symbols: &mut Symbols) -> String {
    let mut from_totals = FromTotals { peers: peers::Peers::default(), times: RankTimes::new(run.manifest().ranks) };
    let report = Report::build_with(run, symbols, &mut from_totals);
    let FromTotals { peers, times } = from_totals;

    let windows = report.timeline.len();
    let per_column = windows.div_ceil(MAX_COLUMNS).max(1);
    let mut map = map::Map::new(report.ranks, windows.div_ceil(per_column));
    let mut clusters = clusters::Clusters::new(report.ranks);
    let mut metrics = metrics::Metrics::default();
    let (mut stand_ins, mut kept_since) =
        (StandIns::new(&report.findings), timeline::KeptSince::new(run.manifest(), &report));
    let mut alerted = Vec::new();
    let progress = Progress::shown(windows as u64, "windows");
    for (position, entry) in run.windows().take(windows).enumerate() {
        progress.add(1);
        let (column, sorted) = (position / per_column, Sorted::new(&entry.window));
        map.add(column, &sorted);
        clusters.add(column, &sorted);
        metrics.add(column, &entry.window.metrics);
        alerted.push(!entry.window.alerts.is_empty());
        if entry.decided {
            stand_ins.add(&entry.window);
            kept_since.add(&entry.window);
        }
    }
    drop(progress);

    let end_seconds = report.timeline.last().map_or(0.0, |last| last.end_seconds).max(report.wall_seconds);
    let findings = report.findings.iter().map(|finding| Nanos::from_seconds(finding.start_seconds));
    let moments = findings.take(MOMENTS_OF_EACH_KIND).chain(map.lone_moments().take(MOMENTS_OF_EACH_KIND)).collect();
    let [bins, excerpts, unfinished] =
        timeline::pack(run, symbols, Nanos::from_seconds(end_seconds), moments, &kept_since);
    let parts = [
        ("summary", summary::pack(&report, &times, &stand_ins, end_seconds)),
        ("load", load::pack(&report.timeline, &report.alerts, &alerted, per_column)),
        ("map", map.pack()),
        ("clusters", clusters.pack(symbols)),
        ("metrics", metrics.pack()),
        ("peers", peers.pack()),
        ("waits", waits::pack(&report)),
        ("flames", flames::pack(run, &report, symbols)),
        bins,
        excerpts,
        unfinished,
    ];
    page::assemble(&report, &parts)
}
