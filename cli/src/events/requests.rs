//! Follows one rank's requests from the call that starts them to the one that completes them.

use rankfold_archive::Event;
use rankfold_reducer::units::Nanos;
use rustc_hash::FxHashMap;

/// The library reuses request numbers, so nearly all are below this and need no hashing.
const DENSE: u32 = 1 << 12;

/// What [`Requests`] must know of every event.
#[derive(Clone, Copy)]
pub struct Sighting {
    thread: u32,
    start: Nanos,
    after_gap: bool,
}

impl Sighting {
    #[inline]
    pub fn of(event: &Event) -> Self {
        Self { thread: event.thread, start: event.start, after_gap: event.after_gap }
    }
}

/// The pending requests, each with what the caller remembers of it. Events must come in order of start.
pub struct Requests<T> {
    dense: Vec<Option<Pending<T>>>,
    sparse: FxHashMap<u32, Pending<T>>,
    /// The latest event's thread and start.
    thread: u32,
    now: Nanos,
    /// The start of each other thread's latest event.
    last_seen: FxHashMap<u32, Nanos>,
}

struct Pending<T> {
    thread: u32,
    since: Nanos,
    memo: T,
}

const NEVER: Nanos = Nanos(i64::MIN);

impl<T> Default for Requests<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: FxHashMap::default(), thread: 0, now: NEVER, last_seen: FxHashMap::default() }
    }
}

impl<T> Requests<T> {
    /// Takes note of each event, before its requests. Across a gap a request may have completed and
    /// its number gone to another, so those from before the gap are handed to `forgotten`.
    #[inline]
    pub fn see(&mut self, event: Sighting, forgotten: impl FnMut(T)) {
        if event.thread != self.thread {
            self.last_seen.insert(self.thread, self.now);
            (self.thread, self.now) = (event.thread, self.last_seen.get(&event.thread).copied().unwrap_or(NEVER));
        }
        if event.after_gap {
            self.forget(forgotten);
        }
        self.now = event.start;
    }

    /// What other threads started since this one was last seen may be from after the gap, and stays.
    #[cold]
    fn forget(&mut self, forgotten: impl FnMut(T)) {
        let (thread, last_seen) = (self.thread, self.now);
        let is_older = |pending: &mut Pending<T>| pending.thread == thread || pending.since <= last_seen;
        let dense = self.dense.iter_mut().filter_map(|place| place.take_if(is_older));
        let sparse = self.sparse.extract_if(|_, pending| is_older(pending)).map(|(_, pending)| pending);
        dense.chain(sparse).map(|pending| pending.memo).for_each(forgotten);
    }

    /// The latest event starts a request. Returns an earlier one of that number, whose completion was not kept.
    #[inline]
    pub fn start(&mut self, request: u32, memo: T) -> Option<T> {
        let pending = Pending { thread: self.thread, since: self.now, memo };
        if request >= DENSE {
            return self.sparse.insert(request, pending).map(|earlier| earlier.memo);
        }
        if request as usize >= self.dense.len() {
            self.dense.resize_with(request as usize + 1, || None);
        }
        self.dense[request as usize].replace(pending).map(|earlier| earlier.memo)
    }

    /// `None` if the start of the request was not kept.
    #[inline]
    pub fn complete(&mut self, request: u32) -> Option<T> {
        let pending =
            if request < DENSE { self.dense.get_mut(request as usize)?.take() } else { self.sparse.remove(&request) };
        pending.map(|pending| pending.memo)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_ends_the_requests_from_before_it_on_any_thread() {
        let mut requests = Requests::default();
        let mut forgotten = Vec::new();
        // Thread, start, whether after a gap, and the request that the event starts.
        for (thread, start, after_gap, request) in
            [(2, 5, false, 1), (0, 10, false, DENSE + 1), (1, 20, false, 3), (0, 90, true, 4), (1, 95, true, 5)]
        {
            requests.see(Sighting { thread, start: Nanos(start), after_gap }, |memo| forgotten.push(memo));
            assert_eq!(requests.start(request, start), None);
        }
        assert_eq!(forgotten, [5, 10, 20]);
        assert_eq!(
            [1, DENSE + 1, 3, 4, 5].map(|request| requests.complete(request)),
            [None, None, None, Some(90), Some(95)]
        );
    }
}
