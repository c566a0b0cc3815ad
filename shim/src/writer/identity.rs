//! Who this rank is, and the figures that its totals need beyond the aggregator's.

use super::Writer;
use super::directory::RunDirectory;
use crate::clock::{self, Instant};
use crate::lifecycle::{Phase, process};
use crate::wait::lock;
use crate::{fault, memory};
use rankfold_archive::records::Manifest;
use rankfold_archive::totals::{ClockFit, Cost, RankTotals};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_settings::Settings;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

pub struct Identity {
    pub rank: Rank,
    pub host: String,
    pub program: String,
    /// `None` if the root could not make one.
    pub directory: Option<RunDirectory>,
    pub spill_directory: PathBuf,
    pub manifest: Manifest,
    pub settings: Settings,
    pub init_began: Instant,
    /// When the MPI library's own initialisation returned.
    pub start_up_began: Instant,
}

/// What recording has cost the rank, and what it has written.
#[derive(Default)]
pub struct Costs {
    pub clock_fit: Mutex<ClockFit>,
    pub background_nanos: AtomicI64,
    pub folding_nanos: AtomicI64,
    pub operations: AtomicU64,
    pub operation_bytes: AtomicU64,
    pub(super) calls_written: AtomicU64,
    pub(super) trace_bytes: AtomicU64,
}

impl Writer {
    /// `None` until the recording of MPI has begun. Safe in a signal handler.
    pub fn identity(&self) -> Option<&Identity> {
        self.identity.get()
    }

    pub fn set_identity(&self, identity: Identity) {
        let _ = self.identity.set(identity);
        self.pending.wake_writer();
    }

    /// Adds to the aggregator's totals what it does not know. `ended` is given if the rank finalized.
    pub fn complete_totals(&self, totals: &mut RankTotals, ended: Option<Instant>) {
        let Some(identity) = self.identity() else { return };
        let (windows, costs) = (&self.aggregation.windows, &self.costs);
        let start = windows.grid().map_or(identity.start_up_began, |grid| grid.start);
        totals.rank = identity.rank;
        totals.host = identity.host.clone();
        totals.program = identity.program.clone();
        totals.before_init = identity.init_began.since(process().loaded).max(Nanos::ZERO);
        totals.init = start.since(identity.init_began);
        totals.finalize =
            ended.zip(windows.finish()).map_or(Nanos::ZERO, |(ended, began)| ended.since(began).max(Nanos(1)));
        totals.clock = *lock(&costs.clock_fit);

        let events = self.pending.events();
        let on_their_way = if ended.is_some() { 0 } else { events.unwritten() };
        totals.trace.kept = costs.calls_written.load(Relaxed);
        totals.trace.lost = events.owed().saturating_sub(totals.trace.kept + on_their_way);
        totals.trace.bytes = costs.trace_bytes.load(Relaxed);
        drop(events);
        totals.shortage = self.own_shortage(totals.trace.lost);

        totals.cost = Cost {
            start_up: start.since(identity.start_up_began),
            folding: Nanos(costs.folding_nanos.load(Relaxed)),
            background: Nanos(costs.background_nanos.load(Relaxed)),
            clock_reads: Nanos((totals.trace.seen as f64 * clock::nanos_for_two_reads()) as i64),
            readings: Nanos(self.aggregation.usage.cost.load(Relaxed)),
            sampling: Nanos(self.aggregation.samples.cost.load(Relaxed)),
            peak_memory: memory::peak_bytes(),
            operations: costs.operations.load(Relaxed),
            operation_bytes: costs.operation_bytes.load(Relaxed),
        };
        totals.faults = fault::notes();
        totals.stopped_early = Phase::current() >= Phase::Failed;
    }
}
