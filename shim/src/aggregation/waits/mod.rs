//! Gathers what the exchange needs to split MPI time into waiting and transfer.
//!
//! Each chunk is read once when it is sealed, so the hot path has no part in this.

mod lanes;
mod open_window;
mod scan;
mod steps;
mod thread;

pub use thread::ThreadWaits;

use super::Aggregation;
use super::batch::Batch;
use crate::calls;
use crate::clock::Instant;
use crate::wait::lock;
use lanes::Lanes;
use open_window::OpenWindow;
use rankfold_archive::communication::{Manner, Team};
use rankfold_reducer::units::{Nanos, Rank, WindowNumber};
use rankfold_reducer::waits::{RankWaits, WaitTotals};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Of the windows that the exchange has not taken yet. Past it, their calls are split with a later window's.
const MOST_QUEUED_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct WaitLog {
    /// `None` for a rank without an exchange, which has nobody to match its calls with.
    state: Mutex<Option<State>>,
    wildcard_matches: AtomicU64,
}

/// What a shape is looked up in.
struct Known {
    rank: Rank,
    /// By call, and by the communicator's number less one.
    manners: Vec<Manner>,
    teams: Vec<Team>,
}

struct State {
    known: Known,
    lanes: Lanes,
    open: BTreeMap<WindowNumber, OpenWindow>,
    first_open: WindowNumber,
    closed: VecDeque<(WindowNumber, RankWaits)>,
    queued_bytes: usize,
    totals: WaitTotals,
}

impl WaitLog {
    pub fn start(&self, rank: Rank, start: Instant) {
        let (open, first_open, closed, totals) = Default::default();
        let known = Known { rank, manners: calls::catalog().iter().map(Manner::of).collect(), teams: Vec::new() };
        *lock(&self.state) =
            Some(State { known, lanes: Lanes::new(start), open, first_open, closed, queued_bytes: 0, totals });
    }

    /// Threads may lose each other's counts, which only serve to recognise a dispatcher.
    #[inline(always)]
    pub fn count_wildcard_match(&self) {
        self.wildcard_matches.store(self.wildcard_matches.load(Relaxed) + 1, Relaxed);
    }

    /// For the exchange, which takes the closed windows in order.
    pub fn take(&self, window: WindowNumber) -> RankWaits {
        let state = &mut *lock(&self.state);
        let taken = state.as_mut().and_then(|state| {
            let (_, waits) =
                state.closed.front().is_some_and(|(first, _)| *first <= window).then(|| state.closed.pop_front())??;
            state.queued_bytes -= waits.bytes_in_memory() + size_of::<RankWaits>();
            Some(waits)
        });
        taken.unwrap_or(RankWaits { is_partial: true, ..RankWaits::default() })
    }

    pub fn add_totals(&self, later: WaitTotals) {
        if !later.sites.is_empty() {
            lock(&self.state).iter_mut().for_each(|state| state.totals.absorb(later.clone()));
        }
    }

    pub(super) fn totals(&self) -> Option<WaitTotals> {
        lock(&self.state).as_ref().map(|State { lanes, totals, .. }| WaitTotals {
            receives: lanes.receives(),
            open_receives: self.wildcard_matches.load(Relaxed),
            team: lanes.busiest_team(),
            ..totals.clone()
        })
    }
}

impl Aggregation {
    /// Reads a batch that is about to be sealed, or ends the thread's part of `window` if there is none.
    pub(super) fn add_waits(&self, thread: &mut ThreadWaits, batch: Option<&Batch>, window: WindowNumber) {
        let state = &mut *lock(&self.waits.state);
        let (Some(State { known, lanes, open, first_open, .. }), Some(grid)) = (state, self.windows.grid()) else {
            return;
        };
        let window = window.max(*first_open);
        let open = open.entry(window).or_insert_with(|| OpenWindow::new(known.rank, grid.epoch, grid.start_of(window)));
        match batch {
            Some(batch) => {
                known.teams.extend(self.definitions.teams_after(known.teams.len()));
                scan::scan(thread, batch, known, lanes, open);
            }
            None => thread.end_part(open),
        }
    }

    /// After the window's samples have been taken in.
    pub(super) fn close_waits(&self, window: WindowNumber, is_last: bool) {
        let recent = self.samples.recent_spots();
        let state = &mut *lock(&self.waits.state);
        let Some(state) = state else { return };
        state.first_open = window.next();
        let closed = state.open.remove(&window);
        if state.queued_bytes < MOST_QUEUED_BYTES || is_last {
            let waits = closed.map(|closed| closed.close(&recent)).unwrap_or_default();
            state.queued_bytes += waits.bytes_in_memory() + size_of::<RankWaits>();
            state.closed.push_back((window, waits));
        } else if let Some((closed, grid)) = closed.zip(self.windows.grid()) {
            let next = || OpenWindow::new(state.known.rank, grid.epoch, grid.start_of(window.next()));
            state.open.entry(window.next()).or_insert_with(next).take_over(closed);
        }
    }
}

fn seconds(nanos: i64) -> f32 {
    Nanos(nanos).seconds() as f32
}
