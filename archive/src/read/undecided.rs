//! Folds the windows that no verdict decided, from the records in the ranks' own files.

use super::Run;
use super::file::name;
use crate::paths;
use crate::records::{Manifest, MetricChange, Record};
use rankfold_reducer::decided::{DecidedWindow, NO_CLUSTER};
use rankfold_reducer::exchange::Config;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::offline;
use rankfold_reducer::units::{Nanos, Rank, WindowNumber};
use rankfold_reducer::window::RankWindow;
use std::collections::BTreeMap;

/// How many ranks' windows are read at once, unless the job has more ranks than this.
const BATCH: usize = 1 << 15;

pub(super) struct Undecided<'run> {
    run: &'run Run,
    config: Config,
    /// Those that `config` does not have yet.
    changes: &'run [MetricChange],
    /// Each rank with records, and how far its trace file has been read.
    sources: Vec<(Rank, u64)>,
    batch: BTreeMap<WindowNumber, BTreeMap<Rank, RankWindow>>,
    /// The earliest window that is not in a batch yet.
    following: Option<WindowNumber>,
    previous: Option<DecidedWindow>,
}

impl<'run> Undecided<'run> {
    pub fn new(run: &'run Run) -> Self {
        let timeline = &run.timeline;
        let sources = if timeline.has_end { Default::default() } else { run.ranks_with_own_records() };
        let previous = timeline.last_window.clone();
        let after = |last: &DecidedWindow| WindowNumber(last.first.0.saturating_add(last.intervals.max(1).into()));
        Self {
            run,
            config: config_of(&run.manifest),
            changes: &timeline.metric_changes,
            sources: sources.into_iter().map(|rank| (rank, 0)).collect(),
            batch: BTreeMap::new(),
            following: Some(previous.as_ref().map(after).unwrap_or_default()),
            previous,
        }
    }

    fn read_batch(&mut self, first: WindowNumber) {
        let run = self.run;
        let last = WindowNumber(first.0.saturating_add((BATCH / self.sources.len().max(1)) as u64));
        for (rank, read_to) in &mut self.sources {
            let trace = (!run.manifest.exchanged).then(|| (paths::trace(&run.directory, *rank), read_to));
            // A status file may be replaced at any moment, so no position in it is kept.
            let mut from_start = 0;
            for (path, position) in trace.into_iter().chain([(paths::status(&run.directory, *rank), &mut from_start)]) {
                let Some(mut file) = run.open_file(&path) else { continue };
                file.frames.restrict(*position, u64::MAX);
                while let Some(Record::Undecided(number, window)) = file.next_record(&[name::UNDECIDED], &run.manifest)
                {
                    if number > last {
                        self.following = Some(self.following.map_or(number, |following| following.min(number)));
                        break;
                    }
                    *position = file.frames.position();
                    if number >= first {
                        self.batch.entry(number).or_default().entry(*rank).or_insert(*window);
                    }
                }
            }
        }
    }

    fn add_metrics_until(&mut self, window: WindowNumber) {
        while let Some((change, later)) = self.changes.split_first() {
            match change.outcome {
                Ok(from) if from > window => break,
                Ok(_) => {
                    if let Ok(extended) = self.config.metrics.extended(&change.statements) {
                        self.config.metrics = extended;
                    }
                }
                Err(_) => {}
            }
            self.changes = later;
        }
    }
}

fn config_of(manifest: &Manifest) -> Config {
    Config {
        interval: manifest.interval,
        cluster_limit: manifest.cluster_limit.clamp(1, u32::from(NO_CLUSTER) - 1),
        tolerance: manifest.tolerance,
        smoothing: manifest.smoothing,
        calls: manifest.calls.clone(),
        // Statements of a later version cost their own values, and nothing else.
        metrics: MetricSet::parse(&manifest.metrics).unwrap_or_default(),
    }
}

impl Iterator for Undecided<'_> {
    type Item = DecidedWindow;

    fn next(&mut self) -> Option<DecidedWindow> {
        while self.batch.is_empty() {
            let first = self.following.take()?;
            self.read_batch(first);
        }
        let (number, ranks) = self.batch.pop_first()?;
        self.add_metrics_until(number);
        let ranks: Vec<_> = ranks.iter().map(|(rank, window)| (*rank, window)).collect();
        let mut window = offline::decide(&self.config, self.run.layout(), number, &ranks, self.previous.as_ref());
        let is_last = self.batch.is_empty() && self.following.is_none();
        if is_last && window.load.max_wall > Nanos::ZERO {
            window.end = window.start + window.load.max_wall;
        }
        self.previous = Some(window.clone());
        Some(window)
    }
}
