//! Keeps chunks until their window's verdict says whether they go to disk.

use super::budget::Budget;
use super::chunk_store::{ChunkStore, Serial, StoredChunk};
use crate::aggregation::grid::{Grid, Tracing};
use crate::clock::Instant;
use rankfold_archive::chunk::Chunk;
use rankfold_reducer::exchange::Verdict;
use rankfold_reducer::units::{Nanos, WindowNumber};
use rankfold_settings::Trace;
use std::collections::{BTreeMap, VecDeque};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

/// A chunk that has no body any more was dropped for lack of room; it is lost if it is to be kept.
struct Waiting {
    first_window: WindowNumber,
    span: Range<Nanos>,
    calls: u64,
    /// The memory that it would take, had it not been dropped.
    dropped_bytes: usize,
}

struct Policy {
    trace: Trace,
    grid: Grid,
}

pub struct Events {
    budget: &'static Budget,
    /// `None` before MPI starts.
    policy: Option<Policy>,
    /// By last window. That of the latest verdict stays, in case the next asks for a lead-in.
    waiting: BTreeMap<(WindowNumber, Serial), Waiting>,
    /// To be written, with the number of calls in each.
    outbox: VecDeque<(Serial, u64)>,
    pub chunks: ChunkStore,
    next_serial: Serial,
    first_undecided: WindowNumber,
    last_kept: Option<WindowNumber>,
    /// Calls that should be in the trace.
    owed: u64,
    has_dropped: bool,
    owes_dropped_events: bool,
    /// Of the dropped chunks that would still wait for a verdict, and of those that would wait for the disk.
    dropped_bytes: [usize; 2],
    most_bytes_wanted: usize,
    is_closed: bool,
}

impl Events {
    /// What the maps take for one chunk.
    const BOOKKEEPING_BYTES: usize = 192;

    pub(super) fn new(budget: &'static Budget) -> Self {
        Self {
            budget,
            policy: None,
            waiting: BTreeMap::new(),
            outbox: VecDeque::new(),
            chunks: ChunkStore::new(),
            next_serial: 0,
            first_undecided: WindowNumber(0),
            last_kept: None,
            owed: 0,
            has_dropped: false,
            owes_dropped_events: false,
            dropped_bytes: [0; 2],
            most_bytes_wanted: 0,
            is_closed: false,
        }
    }

    /// Puts the chunks from before MPI started on the job's clock, and under its policy.
    pub fn start(&mut self, trace: Trace, grid: Grid) {
        self.policy = Some(Policy { trace, grid });
        let are_traced = self.is_traced(grid.epoch);
        for ((window, serial), early) in std::mem::take(&mut self.waiting) {
            match self.chunks.remove(serial) {
                _ if !are_traced => self.release(serial, &early, false),
                Some(StoredChunk::Raw(chunk)) => self.offer(Arc::unwrap_or_clone(chunk), window..=window),
                _ => self.file(window, serial, Waiting { span: Nanos::ZERO..Nanos::ZERO, ..early }),
            }
        }
    }

    pub fn is_traced(&self, moment: Instant) -> bool {
        self.policy.as_ref().is_none_or(|policy| policy.grid.tracing_at(moment).0 == Tracing::On)
    }

    /// Later chunks are counted in the totals only.
    pub fn close(&mut self) {
        self.is_closed = true;
        for (_, serial) in std::mem::take(&mut self.waiting).into_keys() {
            self.chunks.remove(serial);
        }
    }

    pub(super) fn offer(&mut self, mut chunk: Chunk, windows: RangeInclusive<WindowNumber>) {
        if self.is_closed {
            return;
        }
        let (header, (first_window, last_window)) = (&mut chunk.header, windows.into_inner());
        if let Some(policy) = &self.policy {
            header.start = Instant(header.start.0).since(policy.grid.epoch);
            header.end = Instant(header.end.0).since(policy.grid.epoch);
        }
        let mut waiting =
            Waiting { first_window, span: header.start..header.end, calls: header.calls, dropped_bytes: 0 };
        let serial = self.next_serial;
        self.next_serial += 1;
        if self.outbox.is_empty() {
            self.dropped_bytes[1] = 0;
        }
        if self.bytes() + chunk.bytes_in_memory() <= self.budget.shares().events + self.budget.headroom() {
            self.chunks.insert(serial, StoredChunk::Raw(Arc::new(chunk)));
        } else {
            self.has_dropped = true;
            waiting.dropped_bytes = chunk.bytes_in_memory() + Self::BOOKKEEPING_BYTES;
            self.dropped_bytes[0] += waiting.dropped_bytes;
        }
        self.most_bytes_wanted = self.most_bytes_wanted.max(self.bytes() + self.dropped_bytes.iter().sum::<usize>());
        self.file(last_window, serial, waiting);
    }

    fn file(&mut self, last_window: WindowNumber, serial: Serial, chunk: Waiting) {
        match self.policy.as_ref().map(|policy| policy.trace) {
            Some(Trace::All) => self.release(serial, &chunk, true),
            Some(Trace::None) => self.release(serial, &chunk, false),
            _ if last_window < self.first_undecided => {
                self.release(serial, &chunk, self.last_kept >= Some(chunk.first_window))
            }
            _ => {
                let is_full =
                    self.bytes() > self.budget.shares().events + self.budget.headroom() && !self.chunks.has(serial);
                let mut latest = self.waiting.last_entry().filter(|latest| is_full && !self.chunks.has(latest.key().1));
                match &mut latest {
                    // With no room even for a note, the calls join those dropped before and share their verdict.
                    Some(latest) => {
                        latest.get_mut().calls += chunk.calls;
                        latest.get_mut().dropped_bytes += chunk.dropped_bytes;
                    }
                    None => drop(self.waiting.insert((last_window, serial), chunk)),
                }
            }
        }
    }

    pub fn apply(&mut self, verdict: &Verdict) {
        let Some(policy) = &self.policy else { return };
        let (Range { start: first, end }, last_kept_before) = (verdict.windows.clone(), self.last_kept);
        let start = first.start(policy.grid.interval);
        let due: Vec<_> = self.waiting.range(..(end, 0)).map(|(key, _)| *key).collect();
        for key @ (last_window, serial) in due {
            let chunk = &self.waiting[&key];
            let is_held_back = last_window < first;
            let keep = if is_held_back {
                verdict.lead_in > Nanos::ZERO && chunk.span.end > start - verdict.lead_in
            } else {
                let is_lead_out = verdict.lead_out > Nanos::ZERO && chunk.span.start < start + verdict.lead_out;
                verdict.keep || is_lead_out || last_kept_before >= Some(chunk.first_window)
            };
            if (keep || is_held_back)
                && let Some(chunk) = self.waiting.remove(&key)
            {
                self.release(serial, &chunk, keep);
            }
        }
        self.first_undecided = end;
        if verdict.keep {
            self.last_kept = Some(WindowNumber(end.0.saturating_sub(1)));
        }
    }

    fn release(&mut self, serial: Serial, chunk: &Waiting, keep: bool) {
        self.dropped_bytes[0] -= chunk.dropped_bytes;
        if !keep {
            self.chunks.remove(serial);
            return;
        }
        self.owed += chunk.calls;
        if self.chunks.has(serial) {
            self.outbox.push_back((serial, chunk.calls));
        } else {
            self.owes_dropped_events = true;
            self.dropped_bytes[1] += chunk.dropped_bytes;
        }
    }

    /// The next chunk for the trace, and how many calls it holds.
    pub fn next_to_write(&mut self) -> Option<(StoredChunk, u64)> {
        let (serial, calls) = self.outbox.pop_front()?;
        Some((self.chunks.remove(serial)?, calls))
    }

    pub fn has_any_to_write(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// The chunks that have no verdict or were passed over by the latest, newest first.
    pub fn latest_waiting(&self, count: usize) -> Vec<StoredChunk> {
        self.waiting.keys().rev().filter_map(|(_, serial)| self.chunks.get(*serial).cloned()).take(count).collect()
    }

    /// Most chunks are dropped at their verdict, so a few are not worth compressing.
    pub fn wants_compression(&self) -> bool {
        self.policy.is_some() && self.chunks.raw_bytes() > (self.budget.shares().events / 8).min(1 << 20)
    }

    /// Whether the background thread is so far behind that the program's threads should help.
    pub fn needs_help_compressing(&self) -> bool {
        self.policy.is_some() && self.chunks.raw_bytes() > self.budget.shares().events / 4
    }

    pub fn is_past_budget(&self) -> bool {
        self.bytes() > self.budget.shares().events
    }

    pub fn next_to_spill(&self) -> Option<(Serial, Arc<Vec<u8>>)> {
        (self.bytes() > self.budget.shares().events / 2).then(|| self.chunks.newest_compressed())?
    }

    pub fn owed(&self) -> u64 {
        self.owed
    }

    /// Of the calls that are owed, those that are still on their way to the disk.
    pub fn unwritten(&self) -> u64 {
        self.outbox.iter().map(|(_, calls)| calls).sum()
    }

    pub fn has_dropped(&self) -> bool {
        self.has_dropped
    }

    pub fn owes_dropped_events(&self) -> bool {
        self.owes_dropped_events
    }

    /// The most that would have been held at once with nothing dropped. What was dropped counts uncompressed.
    pub fn most_bytes_wanted(&self) -> usize {
        self.most_bytes_wanted
    }

    pub fn bytes(&self) -> usize {
        self.chunks.bytes_in_memory() + (self.waiting.len() + self.outbox.len()) * Self::BOOKKEEPING_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rankfold_archive::chunk::Header;

    const INTERVAL: i64 = 100;

    /// Offers chunks that span these times, and returns the positions of those that the verdicts keep.
    fn kept(spans: &[(i64, i64)], verdicts: &[(bool, i64, i64)]) -> Vec<u64> {
        let mut events = Events::new(Box::leak(Box::new(Budget::new(32 << 20))));
        let grid = Grid { epoch: Instant(0), interval: Nanos(INTERVAL), start: Instant(0), traced: Default::default() };
        events.start(Trace::Representatives, grid);
        for (calls, (start, end)) in (0..).zip(spans) {
            let header = Header { start: Nanos(*start), end: Nanos(*end), calls, ..Header::default() };
            let window = |time: &i64| WindowNumber((time / INTERVAL) as u64);
            events.offer(Chunk { header, ..Chunk::default() }, window(start)..=window(end));
        }
        for (window, (keep, lead_in, lead_out)) in (0..).map(WindowNumber).zip(verdicts) {
            let (lead_in, lead_out) = (Nanos(*lead_in), Nanos(*lead_out));
            events.apply(&Verdict { windows: window..window.next(), keep: *keep, lead_in, lead_out });
        }
        std::iter::from_fn(|| events.next_to_write()).map(|(_, calls)| calls).collect()
    }

    #[test]
    fn a_verdict_decides_on_its_own_window() {
        assert_eq!(kept(&[(0, 90), (100, 190), (200, 290)], &[(false, 0, 0), (true, 0, 0), (false, 0, 0)]), [1]);
    }

    #[test]
    fn a_call_is_kept_if_any_window_that_it_spans_is() {
        assert_eq!(kept(&[(0, 40), (50, 250), (260, 290)], &[(false, 0, 0), (true, 0, 0), (false, 0, 0)]), [1]);
    }

    #[test]
    fn margins_keep_the_chunks_that_they_touch() {
        let spans = [(0, 40), (40, 90), (100, 190), (200, 240), (240, 290)];
        assert_eq!(kept(&spans, &[(false, 0, 0), (true, 20, 0), (false, 0, 20)]), [1, 2, 3]);
    }
}
