//! Matches every message and collective of a run, in one pass over all ranks' events in order of time.
//!
//! A call is looked at twice. At its start it posts what it sends or joins. At its end, all that it can have waited for has been posted.

mod calls;
mod critical_path;
mod matching;
mod origins;
mod sums;

pub(super) use sums::Replayed;

use crate::model::Report;
use crate::rank_set::RankSet;
use crate::symbols::Symbols;
use calls::Replay;
use rankfold_archive::{Event, Run};
use rankfold_reducer::units::{Nanos, Rank};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// Each takes the memory of one chunk for each of its threads.
pub(super) const MOST_RANKS: u32 = 1024;

pub(super) fn of(run: &Run, report: &Report, symbols: &mut Symbols) -> Replayed {
    let mut streams: Vec<_> = (0..report.ranks).map(|rank| (run.events(Rank(rank)), Event::default())).collect();
    let definitions = streams.iter().map(|(events, _)| events.definitions());
    let mut replay = Replay::new(run, definitions, Nanos::from_seconds(report.clock_error_seconds));
    let (mut starts, mut cut) = (BinaryHeap::new(), Vec::new());
    for ((events, event), rank) in streams.iter_mut().zip(0..) {
        match events.read_into(event) {
            true => starts.push(Reverse((event.start, rank))),
            false => cut.push(rank),
        }
    }
    // A gap in a run that has lost nothing is a pause, which the ranks make together.
    let stops_at_gaps = report.trace.events_lost > 0 || !report.complete || !run.damage().is_empty();
    let mut is_full = false;
    while let Some(mut earliest) = starts.peek_mut().filter(|_| !is_full) {
        let Reverse((start, rank)) = *earliest;
        let (events, event) = &mut streams[rank as usize];
        if event.after_gap && (stops_at_gaps || !run.damage().is_empty()) {
            cut.push(rank);
            PeekMut::pop(earliest);
            continue;
        }
        replay.end_calls_before(start);
        replay.start(rank, event);
        is_full = replay.is_full();
        match events.read_into(event) {
            true => *earliest = Reverse((event.start, rank)),
            false => _ = PeekMut::pop(earliest),
        }
    }
    drop(streams);
    let mut replayed = replay.finish(run, symbols);
    let cut = RankSet::from_iter(cut);
    let caveats = [
        (!report.complete).then(|| "The run is incomplete, so the replay ends where its events do.".to_owned()),
        (!cut.is_empty()).then(|| {
            format!(
                "Events of {} are missing, so waiting for them may be missing or counted as transfer.",
                cut.phrase()
            )
        }),
        (cut.is_empty() && report.trace.events_lost > 0).then(|| "The trace has lost events.".to_owned()),
        is_full.then(|| "The replay stopped early, because too many messages had no partner yet.".to_owned()),
    ];
    replayed.caveats.extend(caveats.into_iter().flatten());
    replayed
}
