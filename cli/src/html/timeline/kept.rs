//! Since when each rank's events were all kept, so that time without an event is known to be computation.

use rankfold_archive::records::Manifest;
use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_report::model::Report;
use std::collections::BTreeMap;

pub struct KeptSince {
    keeps_all: bool,
    /// Whether the events may end before the job does, or have holes.
    is_partial: bool,
    /// A status holds its rank's events of the windows after this.
    decided_until: Nanos,
    /// Those of the last decided window, each with the start of its turn.
    representatives: BTreeMap<Rank, Nanos>,
}

impl KeptSince {
    pub fn new(manifest: &Manifest, report: &Report) -> Self {
        Self {
            keeps_all: manifest.traces_all(),
            is_partial: report.trace.to_seconds.is_some() || report.trace.events_lost > 0,
            decided_until: Nanos::ZERO,
            representatives: BTreeMap::new(),
        }
    }

    /// Takes the decided windows in order.
    pub fn add(&mut self, window: &DecidedWindow) {
        let since = |rank| (rank, self.representatives.get(&rank).copied().unwrap_or(window.start));
        self.representatives = window.clusters.iter().map(|cluster| since(cluster.representative)).collect();
        self.decided_until = window.end;
    }

    pub fn of(&self, rank: Rank) -> Option<Nanos> {
        let since = self.representatives.get(&rank).copied().unwrap_or(self.decided_until);
        (!self.is_partial).then_some(if self.keeps_all { Nanos::ZERO } else { since })
    }
}
