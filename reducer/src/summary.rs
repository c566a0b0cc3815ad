//! What any set of ranks did in one window, in a size that does not depend on how many they are.

use crate::calls::{CallId, Counters};
use crate::cluster::{Candidate, ClusterBox, Rule};
use crate::decided::{DecidedWindow, Growing, RankProfile};
use crate::units::{Nanos, Rank, WindowNumber};
use crate::usage::UsageSum;
use crate::waits::Instances;
use crate::window::{RankWindow, Stretch, TimeSplit};
use crate::wire::wire_fields;
use std::cmp::Reverse;
use std::ops::Range;

/// How many kinds of call a summary counts. The lowest ids stay, so those that reach the root are exact.
pub const CALL_SLOTS: usize = 48;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    pub rule: Rule,
    pub boxes: Vec<ClusterBox>,
    /// In order of id.
    calls: Vec<(CallId, Counters)>,
    calls_truncated: bool,
    pub progress: Progress,
    busiest: (Rank, UsageSum),
    growing: Growing,
    pub instances: Instances,
}

/// How far the ranks have come, which decides how the exchange goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    pub running: u32,
    pub finished: u32,
    /// When the last of the finished ranks entered `MPI_Finalize`.
    pub finished_at: Nanos,
    /// The most closed intervals that wait on any one rank.
    pub backlog: u64,
}

impl Progress {
    pub fn of_rank(finished: Option<Nanos>, backlog: u64) -> Self {
        Self {
            running: finished.is_none().into(),
            finished: finished.is_some().into(),
            finished_at: finished.unwrap_or_default(),
            backlog,
        }
    }
}

impl Summary {
    pub fn of_rank(rule: Rule, candidate: Candidate, window: &RankWindow, progress: Progress) -> Self {
        let (rank, usage) = (candidate.rank, UsageSum::of_rank(window.time.compute(), window.usage));
        Self {
            rule,
            boxes: vec![ClusterBox { usage, spots: window.spots.clone(), ..ClusterBox::of(candidate) }],
            busiest: (rank, usage),
            growing: Growing::of_rank(rank, window.growth),
            calls: window.calls.iter().take(CALL_SLOTS).map(|(call, counters)| (*call, *counters)).collect(),
            calls_truncated: window.calls.len() > CALL_SLOTS,
            progress,
            instances: Instances::default(),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.boxes.extend(other.boxes);
        self.rule.reduce(&mut self.boxes);
        self.busiest =
            std::cmp::max_by_key(self.busiest, other.busiest, |(rank, usage)| (usage.compute, Reverse(*rank)));
        self.growing.absorb(other.growing);
        self.instances.absorb(other.instances);

        for (call, counters) in other.calls {
            match self.calls.binary_search_by_key(&call, |(call, _)| *call) {
                Ok(found) => self.calls[found].1.absorb(&counters),
                Err(gap) => self.calls.insert(gap, (call, counters)),
            }
        }
        self.calls_truncated |= other.calls_truncated || self.calls.len() > CALL_SLOTS;
        self.calls.truncate(CALL_SLOTS);

        let (mine, theirs) = (&mut self.progress, other.progress);
        mine.running = mine.running.saturating_add(theirs.running);
        mine.finished = mine.finished.saturating_add(theirs.finished);
        mine.finished_at = mine.finished_at.max(theirs.finished_at);
        mine.backlog = mine.backlog.max(theirs.backlog);
    }

    /// Numbers the clusters by their representatives, so that the numbers last as long as those do.
    pub fn number_clusters(&mut self) {
        self.boxes.sort_by_key(|cluster| cluster.candidate.rank);
    }

    /// The part of the timeline's entry that a summary of all ranks gives.
    pub fn into_window(self, windows: &Range<WindowNumber>, interval: Nanos) -> DecidedWindow {
        let start = windows.start.start(interval);
        let all_finished = self.progress.running == 0;
        DecidedWindow {
            first: windows.start,
            intervals: (windows.end.0 - windows.start.0) as u32,
            start,
            end: if all_finished { self.progress.finished_at.max(start) } else { windows.end.start(interval) },
            clusters: self.boxes.into_iter().map(ClusterBox::into_cluster).collect(),
            calls: self.calls.into_iter().collect(),
            calls_truncated: self.calls_truncated,
            busiest_usage: self.busiest.1,
            growing: self.growing,
            ..DecidedWindow::default()
        }
    }
}

// A summary's capacity is its room for clusters.
wire_fields!(Summary { rule, progress, calls_truncated, calls[CALL_SLOTS], busiest, growing, instances, boxes });
wire_fields!(Growing { ranks, fastest[Growing::MAX_NAMED] });
wire_fields!(Rule { limit, tolerance });
wire_fields!(Progress { running, finished, finished_at, backlog });
wire_fields!(Counters { count, time, bytes_out, bytes_in });
wire_fields!(ClusterBox { bounds, sum, count, candidate, usage, spots });
wire_fields!(Candidate { rank, point, since, conduct });
wire_fields!(RankProfile { time, calls, sent, received, read, written, stretches[RankProfile::MAX_STRETCHES] });
wire_fields!(TimeSplit { wall, activities, own });
wire_fields!(Stretch { from, to, time });
