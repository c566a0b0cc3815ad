//! The calls and computations that threads were in when last seen. They never became events, so the statuses tell them.

use super::partners;
use crate::html::pack::{budget, packed_within, shown};
use crate::html::parts::part_of;
use rankfold_archive::Run;
use rankfold_archive::records::{Ending, Status, ThreadState, ThreadStatus};
use rankfold_reducer::calls::CallInfo;
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_report::symbols::Symbols;
use serde_json::json;
use std::collections::{BTreeMap, HashMap};

/// So many of the threads in the rarest places get a lane however many there are already.
const ALWAYS_SHOWN: usize = 256;

pub struct Unfinished {
    pub status: ThreadStatus,
    /// When its rank last told of it.
    seen: Nanos,
    /// Where it is drawn to.
    end: Nanos,
    /// How many threads are in the same place.
    alike: usize,
    /// Whether its rank has lost the last of its windows, with their events.
    lacks_events: bool,
}

/// One that has a lane.
pub struct Placed {
    lane: u32,
    unfinished: Unfinished,
    /// It is drawn as computation from the first of these times to the second, and then as the call.
    since: Nanos,
    start: Nanos,
}

/// `end` is that of the run.
pub fn by_rank(run: &Run, end: Nanos) -> BTreeMap<Rank, Vec<Unfinished>> {
    let statuses = run.statuses();
    let place = |thread: &ThreadStatus| (thread.state, thread.call, thread.site);
    let mut counts = HashMap::<_, usize>::new();
    statuses.iter().flat_map(busy_threads).for_each(|thread| *counts.entry(place(thread)).or_default() += 1);
    let of_rank = |status: &Status| {
        // An idle rank withdraws its status when it goes on, so that status holds until the end.
        let end = if status.is_idle && status.ending.is_none() { end } else { status.written.min(end) };
        let unfinished = |thread: &ThreadStatus| Unfinished {
            status: *thread,
            seen: status.written,
            end,
            alike: counts[&place(thread)],
            lacks_events: status.windows_left_out > 0,
        };
        (status.rank, busy_threads(status).map(unfinished).collect())
    };
    statuses.iter().map(of_rank).collect()
}

/// A thread outside any call may have ended, unless it is the first or made the rank's last call.
fn busy_threads(status: &Status) -> impl Iterator<Item = &ThreadStatus> {
    let latest = status.threads.iter().map(|thread| thread.since).max();
    let is_busy = move |thread: &&ThreadStatus| {
        thread.state != ThreadState::Computing || thread.thread == 0 || Some(thread.since) == latest
    };
    status.threads.iter().filter(|_| status.ending != Some(Ending::Finalized)).filter(is_busy)
}

/// The ranks of the threads in the rarest places, which are most often the cause of a hang.
pub fn rarest_ranks(all: &BTreeMap<Rank, Vec<Unfinished>>) -> Vec<Rank> {
    let threads = all.iter().flat_map(|(rank, threads)| threads.iter().map(|thread| (thread.alike, *rank)));
    let mut rare: Vec<_> = threads.filter(|(alike, _)| *alike <= ALWAYS_SHOWN).collect();
    rare.sort_unstable();
    rare.into_iter().take(ALWAYS_SHOWN).map(|(_, rank)| rank).collect()
}

impl Unfinished {
    pub fn length(&self) -> Nanos {
        self.seen - self.status.since
    }

    /// Puts it after its lane's last event, which ended at `last_end`. `None` if the events show that it went on.
    pub fn place(self, lane: u32, last_end: Option<Nanos>, kept_since: Option<Nanos>) -> Option<Placed> {
        let is_polling = self.status.state == ThreadState::Polling;
        if last_end > Some(self.seen) && !is_polling {
            return None;
        }
        // The first part of a long run of polls is among the events.
        let start = self.status.since.max(last_end.unwrap_or_default()).min(self.end);
        let is_unbroken = |last_end: &Nanos| !self.lacks_events && kept_since.is_some_and(|kept| kept <= *last_end);
        let since = last_end.filter(is_unbroken).map_or(start, |last_end| last_end.min(start));
        let start = if self.status.state == ThreadState::Computing { self.end } else { start };
        Some(Placed { lane, unfinished: self, since, start })
    }
}

pub fn pack(mut all: Vec<Placed>, calls: &[CallInfo], symbols: &mut Symbols) -> String {
    all.sort_by_key(|placed| placed.unfinished.alike);
    let row = |&Placed { lane, ref unfinished, since, start }: &Placed| {
        let (status, call) = (unfinished.status, &calls[unfinished.status.call.index()]);
        let site = shown(&symbols.resolve(status.site).label);
        json!({
            "lane": lane,
            "label": { "kind": "Call", "name": shown(&call.name), "part": part_of(call.activity), "site": site, "file": null },
            "partners": partners::of_unfinished(call.role, status.peer),
            "since": since.seconds(),
            "start": start.seconds(),
            "end": unfinished.end.seconds(),
            "state": format!("{:?}", status.state),
            "began": status.since.seconds(),
            "seen": unfinished.seen.seconds(),
            "alike": unfinished.alike,
        })
    };
    let rows: Vec<_> = all.iter().map(row).collect();
    packed_within(
        budget::UNFINISHED,
        rows.len(),
        |most| json!({ "rows": rows[..most.min(rows.len())], "total": rows.len() }),
    )
}
