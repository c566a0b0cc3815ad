//! Follows one rank's requests from the call that starts them to the one that completes them.

use rankfold_archive::{Detail, Event};
use rankfold_reducer::units::Nanos;
use rustc_hash::FxHashMap;

/// The pending requests, each with what the caller remembers of it. Events must come in order of start.
pub struct Requests<T> {
    pending: FxHashMap<u32, Pending<T>>,
    /// The thread of the latest event, and that event's end. Other threads' are in `seen_until`.
    latest: (u32, Option<Nanos>),
    seen_until: FxHashMap<u32, Option<Nanos>>,
}

struct Pending<T> {
    thread: u32,
    since: Nanos,
    memo: T,
}

impl<T> Default for Requests<T> {
    fn default() -> Self {
        Self { pending: FxHashMap::default(), latest: (0, None), seen_until: FxHashMap::default() }
    }
}

impl<T> Requests<T> {
    /// Takes note of each event, before its requests. Across a gap a request may have completed and
    /// its number gone to another, so those from before the gap are handed to `forgotten`.
    #[inline]
    pub fn see(&mut self, event: &Event, forgotten: impl FnMut(T)) {
        if event.thread != self.latest.0 {
            self.seen_until.insert(self.latest.0, self.latest.1);
            self.latest = (event.thread, self.seen_until.get(&event.thread).copied().flatten());
        }
        let previous_end = self.latest.1.replace(event.end());
        if event.after_gap {
            let is_older = |pending: &Pending<T>| {
                pending.thread == event.thread || previous_end.is_some_and(|gap_start| pending.since <= gap_start)
            };
            self.pending
                .extract_if(|_, pending| is_older(pending))
                .map(|(_, pending)| pending.memo)
                .for_each(forgotten);
        }
    }

    /// Returns an earlier request of that number, whose completion was not kept.
    #[inline]
    pub fn start(&mut self, event: &Event, request: u32, memo: T) -> Option<T> {
        self.pending.insert(request, Pending { thread: event.thread, since: event.start, memo }).map(|old| old.memo)
    }

    /// `None` if the start of the request was not kept.
    #[inline]
    pub fn complete(&mut self, detail: &Detail) -> Option<T> {
        self.pending.remove(&detail.request).map(|pending| pending.memo)
    }
}
