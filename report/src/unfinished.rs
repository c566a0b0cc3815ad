//! The calls that had not returned when their ranks were last seen.

use crate::model::UnfinishedCall;
use crate::symbols::Symbols;
use rankfold_archive::Run;
use rankfold_archive::records::{Ending, ThreadState, ThreadStatus};
use rankfold_reducer::calls::{CallId, CallInfo, Site};
use rankfold_reducer::units::{Nanos, Rank};
use std::collections::BTreeMap;

/// Each rank's threads that are in a call, and for how long they have been.
#[derive(Default)]
pub(crate) struct Unfinished(BTreeMap<Rank, Vec<(ThreadStatus, Nanos)>>);

impl Unfinished {
    pub fn of(run: &Run) -> Self {
        let mut ranks: BTreeMap<Rank, Vec<_>> = BTreeMap::new();
        for status in run.statuses().into_iter().filter(|status| status.ending != Some(Ending::Finalized)) {
            for thread in status.threads.into_iter().filter(|thread| thread.state == ThreadState::InCall) {
                ranks.entry(status.rank).or_default().push((thread, (status.written - thread.since).max(Nanos::ZERO)));
            }
        }
        Self(ranks)
    }

    pub fn on(&self, rank: Rank) -> impl Iterator<Item = ((CallId, Site), Nanos)> {
        self.0.get(&rank).into_iter().flatten().map(|(thread, time)| ((thread.call, thread.site), *time))
    }

    /// Longest first.
    pub fn figures(&self, calls: &[CallInfo], symbols: &mut Symbols) -> Vec<UnfinishedCall> {
        let mut sites: BTreeMap<(CallId, Site), UnfinishedCall> = BTreeMap::new();
        for (rank, (thread, time)) in self.0.iter().flat_map(|(rank, threads)| threads.iter().map(move |it| (rank, it)))
        {
            let sum = sites.entry((thread.call, thread.site)).or_insert_with(|| UnfinishedCall {
                call: calls[thread.call.index()].name.clone(),
                location: symbols.resolve(thread.site).clone(),
                since_seconds: f64::INFINITY,
                ..UnfinishedCall::default()
            });
            sum.ranks.insert(rank.0);
            sum.count += 1;
            sum.since_seconds = sum.since_seconds.min(thread.since.seconds());
            sum.seconds += time.seconds();
            sum.waits_for.extend(thread.peer.map(|peer| (rank.0, peer.0)));
        }
        let mut figures: Vec<_> = sites.into_values().collect();
        figures.sort_by(|left, right| right.seconds.total_cmp(&left.seconds));
        figures
    }
}
