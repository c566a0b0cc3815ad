//! What the windows in progress on a rank share.

use super::history::VerdictHistory;
use super::interface::{Config, Operation, Output};
use super::messages::Link;
use super::pacing::Grant;
use super::root::Root;
use super::schedule::Schedule;
use crate::metrics::MetricSet;
use crate::metrics::evaluation::Dataflow;
use crate::network::Place;
use crate::waits::{Clock, Splitter};
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct RankState {
    pub config: Arc<Config>,
    pub place: Place,
    pub root: Option<Box<Root>>,
    pub history: VerdictHistory,
    pub grant: Grant,
    pub clock: Clock,
    pub splitter: Splitter,
    /// Oldest first; never empty.
    pub terms: VecDeque<Terms>,
    pub operations: VecDeque<Operation>,
    /// Operations asked for and not yet completed.
    pub outstanding: usize,
    pub outputs: VecDeque<Output>,
}

/// What holds for the steps from `from` on.
#[derive(Debug)]
pub(super) struct Terms {
    pub from: u64,
    pub span: u32,
    pub dataflow: Arc<Dataflow>,
}

impl RankState {
    pub fn schedule(&self) -> Schedule {
        Schedule(self.place.seats.len())
    }

    pub fn link<'a>(&'a self, level: usize, dataflow: &'a Dataflow, clusters: u32) -> Link<'a> {
        let (seat, placement) = (&self.place.seats[level], dataflow.metrics.placement());
        Link { seat, placement, rule: self.config.rule(), job_ranks: self.place.ranks, clusters }
    }

    pub fn terms_of(&self, step: u64) -> &Terms {
        self.terms.iter().rfind(|terms| terms.from <= step).unwrap_or(&self.terms[0])
    }

    /// `text` is all the metric statements if they have changed, and else empty.
    pub fn take_grant(&mut self, grant: Grant, text: &[u8]) {
        let from = self.grant.horizon;
        if grant.span != self.grant.span || !text.is_empty() {
            // The root compiled the same statements before it sent them.
            let changed = (!text.is_empty()).then(|| MetricSet::parse(&String::from_utf8_lossy(text)));
            let dataflow = match changed {
                Some(Ok(metrics)) => Arc::new(Dataflow::new(metrics, &self.config.calls)),
                _ => self.terms_of(from).dataflow.clone(),
            };
            self.terms.push_back(Terms { from, span: grant.span, dataflow });
        }
        self.grant = grant;
    }
}
