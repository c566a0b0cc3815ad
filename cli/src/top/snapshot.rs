//! One reading of a run that may still be growing.

use crate::stamp::Stamp;
use rankfold_archive::records::MetricChange;
use rankfold_archive::{OpenError, Run};
use rankfold_reducer::decided::{DecidedWindow, MetricValue};
use rankfold_reducer::units::Nanos;
use rankfold_report::symbols::Symbols;
use rankfold_report::{Follower, Observer, Report};
use std::collections::VecDeque;
use std::path::PathBuf;

/// How many windows a metric's trend looks back.
const TREND_WINDOWS: usize = 30;

pub struct Snapshot {
    pub report: Report,
    pub recent: Recent,
    pub metric_changes: Vec<MetricChange>,
    /// Whether the job is known to be over, normally or not.
    pub has_ended: bool,
    pub stamp: Stamp,
}

#[derive(Clone, Default)]
pub struct Recent {
    interval: Nanos,
    /// The latest window that is more than a sliver.
    pub window: Option<DecidedWindow>,
    /// The metrics of the windows up to that one.
    pub metrics: VecDeque<Vec<(String, MetricValue)>>,
}

impl Observer for Recent {
    fn window(&mut self, window: &DecidedWindow) {
        let length = window.end - window.start;
        if self.window.is_some() && length + length < self.interval {
            return;
        }
        self.window = Some(window.clone());
        if self.metrics.len() == TREND_WINDOWS {
            self.metrics.pop_front();
        }
        self.metrics.push_back(window.metrics.clone());
    }
}

/// Takes snapshots of one directory. Each reads what the job has written since the last.
pub struct Reader {
    pub directory: PathBuf,
    symbols: Symbols,
    followed: Option<(Run, Follower<Recent>)>,
}

impl Reader {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, symbols: Symbols::default(), followed: None }
    }

    pub fn snapshot(&mut self) -> Result<Snapshot, OpenError> {
        // Taken first, so that whatever is written meanwhile counts as a change.
        let stamp = Stamp::of(&self.directory);
        self.followed.take_if(|(run, _)| !run.refresh());
        let (run, follower) = match &mut self.followed {
            Some(followed) => followed,
            none => {
                let run = Run::open(&self.directory)?;
                let follower = Follower::new(Recent { interval: run.manifest().interval, ..Recent::default() });
                none.insert((run, follower))
            }
        };
        let (report, recent) = follower.report(run, &mut self.symbols);
        let has_ended = run.has_ended();
        Ok(Snapshot { report, recent, metric_changes: run.metric_changes().to_vec(), has_ended, stamp })
    }
}
