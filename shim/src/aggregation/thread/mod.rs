//! The consumer of one thread's ring: it drains the records, and seals them in chunks.

mod counting;
mod placing;
mod status;

use super::Aggregation;
use super::batch::{Batch, Bounds};
use super::grid::{Period, Tracing};
use super::in_step::Mark;
use super::overlap::Busy;
use super::regions::Regions;
use super::sites::Sites;
use super::waits::ThreadWaits;
use super::window_counters::WindowCounters;
use crate::clock::{Instant, Scale, Ticks};
use crate::record::slot::{PollRun, Slot};
use counting::Spent;
use rankfold_reducer::units::{Nanos, WindowNumber};

pub struct ThreadAggregator {
    shared: &'static Aggregation,
    number: u32,
    pub scale: Scale,
    batch: Batch,
    /// How many rows the thread's earlier chunks had.
    sequence: u64,
    /// The period in which the batch's first call began, if that is before the current window or across an end of
    /// the traced stretch. Such a call gets a chunk of its own, which is kept if any part of it is to be.
    spans_from: Option<Period>,
    /// The thread's count of collectives at its last drain, and when the last chunk was sealed.
    collectives: Mark,
    sealed: Mark,
    /// The end of the last entry.
    cursor: Instant,
    /// The windows have the thread's time up to here. A closing window can move it past `cursor`.
    counted_until: Instant,
    /// The period that holds `counted_until`, and its counters.
    period: Period,
    part: WindowCounters,
    ended_parts: Vec<(WindowNumber, WindowCounters)>,
    /// Computation since the last call that the windows have, and its site's totals do not.
    computed: Nanos,
    /// The time that the windows have of the call in progress.
    counted_of_call: Nanos,
    /// What was taken of the open run of polls, and the position that the run will have.
    taken_polls: Option<(u64, PollRun)>,
    /// When the thread last did anything but poll in vain, and the row after its latest poll.
    polling: Option<(Instant, u64)>,
    waits: ThreadWaits,
    pub(super) regions: Regions,
    pub(super) busy: Vec<Busy>,
    own: Nanos,
    /// Whether the time between its calls is the program's computation, and not that of an idle helper.
    computes: bool,
    is_paused: bool,
}

impl ThreadAggregator {
    pub(super) fn new(shared: &'static Aggregation, number: u32) -> Self {
        Self {
            shared,
            number,
            scale: Scale::default(),
            batch: Batch::new(Sites::new(shared)),
            sequence: 0,
            spans_from: None,
            collectives: Mark::default(),
            sealed: Mark::default(),
            cursor: Instant::default(),
            counted_until: Instant::default(),
            period: shared.windows.period_at(Instant::default()),
            part: WindowCounters::default(),
            ended_parts: Vec::new(),
            computed: Nanos::ZERO,
            counted_of_call: Nanos::ZERO,
            taken_polls: None,
            polling: None,
            waits: ThreadWaits::new(number),
            regions: Regions::new(&shared.windows),
            busy: Vec::new(),
            own: Nanos::ZERO,
            computes: false,
            is_paused: false,
        }
    }

    /// Starts counting for a thread that has just made its first call.
    pub(super) fn begin(&mut self, now: Instant, is_paused: bool) {
        (self.cursor, self.counted_until, self.period) = (now, now, self.shared.windows.period_at(now));
        (self.batch.from, self.computes, self.is_paused) = (0, self.number == 0, is_paused);
        self.regions.set_paused(is_paused, now);
    }

    /// Stops counting for a thread that ends, and frees what it can.
    pub(super) fn end(&mut self, slot: &Slot, now: Instant) {
        self.catch_up(slot, now);
        self.regions.end_all(now);
        self.end_part();
        // The next owner's first call ends none of this one's computation or polling.
        (self.batch, self.polling) = (Batch::new(Sites::new(self.shared)), None);
        (self.computed, self.counted_of_call) = (Nanos::ZERO, Nanos::ZERO);
    }

    /// Consumes the records that wait in the ring.
    pub fn drain(&mut self, slot: &Slot) {
        let waiting = slot.ring.waiting();
        self.batch.follow_modules();
        self.scale.cover(Ticks::now());
        let mut position = waiting.start;
        while position < waiting.end {
            if self.is_caught_up() {
                let counted = self.counted_until.since(self.cursor);
                let bounds = Bounds { scale: &self.scale, cursor: &mut self.cursor, counted, end: self.period.end };
                let (rest, busy) = (position..waiting.end, &mut self.busy);
                position = if self.period.is_counted && self.shared.threads.are_several() {
                    self.batch.append_usual::<true>(&slot.ring, rest, bounds, busy)
                } else {
                    self.batch.append_usual::<false>(&slot.ring, rest, bounds, busy)
                };
                self.counted_until = self.counted_until.max(self.cursor);
                self.computes |= self.batch.has_seen_mpi;
            }
            if position < waiting.end {
                self.place(slot.ring.get(position), position);
                position += 1;
            }
        }
        slot.ring.release(waiting.end);
    }

    /// After a drain. If the other ranks drain now too, it seals the chunk when they are likely to.
    pub fn keep_step(&mut self, collectives: Mark, is_in_step: bool) {
        self.collectives = collectives;
        let (filled, capacity) = self.batch.fill();
        if is_in_step && self.sealed.is_due(collectives, filled, capacity) {
            self.seal();
        }
    }

    /// Whether the next call needs nothing but a row and its times. The windows may be ahead of the
    /// last entry by rankfold's own time, as they are after each drain.
    fn is_caught_up(&self) -> bool {
        !self.is_paused
            && self.spans_from.is_none()
            && self.counted_until >= self.cursor
            && (self.computed, self.counted_of_call) == (Nanos::ZERO, Nanos::ZERO)
    }

    /// As [`ThreadAggregator::drain`], and also takes the open run of polls as far as it has come.
    pub(super) fn drain_with_polls(&mut self, slot: &Slot) {
        self.drain(slot);
        let position = slot.ring.waiting().start;
        if let Some(run) = slot.open_run(position) {
            self.batch.follow_modules();
            self.place(run.record(), position);
            self.taken_polls = Some((position, run));
        }
    }

    /// Gives the windows all of the thread's time up to `until`, which is in the past.
    pub(super) fn catch_up(&mut self, slot: &Slot, until: Instant) {
        let call = slot.call();
        self.drain_with_polls(slot);
        // The start of the recording and its finish move the period's end after the fact.
        self.enter(self.shared.windows.period_at(self.counted_until));
        match call {
            Some(call) => {
                self.count(self.scale.instant(call.start).min(until), Spent::Computing(call.head.address()));
                let end = call.interrupted.map_or(until, |moment| self.scale.instant(moment).min(until));
                self.counted_of_call += end.since(self.counted_until).max(Nanos::ZERO);
                self.count(end, Spent::InCall(call.head));
                self.count(until, Spent::Computing(0));
            }
            None => self.count(until, Spent::Computing(0)),
        }
        self.regions.count_until(until);
    }

    pub(super) fn set_paused(&mut self, is_paused: bool, now: Instant) {
        self.seal();
        // The jump tells readers that entries are missing.
        self.sequence += u64::from(is_paused);
        self.is_paused = is_paused;
        self.regions.set_paused(is_paused, now);
    }

    /// Makes all that is counted so far available to [`ThreadAggregator::take_parts`].
    pub(super) fn end_part(&mut self) {
        self.seal();
        let part = std::mem::take(&mut self.part);
        if self.period.is_counted {
            if self.batch.has_seen_mpi {
                self.shared.add_waits(&mut self.waits, None, self.period.window);
            }
            self.ended_parts.push((self.period.window, part));
        }
    }

    pub(super) fn take_parts(&mut self) -> impl Iterator<Item = (WindowNumber, WindowCounters)> {
        self.ended_parts.drain(..).chain(std::mem::take(&mut self.regions.parts))
    }

    fn seal(&mut self) {
        if self.batch.is_empty() {
            return;
        }
        self.sealed = self.collectives;
        let part = self.period.is_counted.then_some(&mut self.part);
        let calls = self.shared.add_batch(self.number, &self.batch, part, self.computes);
        self.batch.chunk.header.end = Nanos(self.cursor.0);
        if self.period.is_counted && self.batch.has_seen_mpi {
            self.shared.add_waits(&mut self.waits, Some(&self.batch), self.period.window);
        }
        let mut chunk = self.batch.take_chunk();
        chunk.header.thread = self.number;
        chunk.header.sequence = self.sequence;
        chunk.header.calls = calls;
        self.sequence += chunk.rows.len() as u64;
        let first = self.spans_from.take().unwrap_or(self.period);
        if (first.tracing..=self.period.tracing).contains(&Tracing::On) {
            self.shared.pending.offer(chunk, first.window..=self.period.window);
        }
    }

    pub fn busy_times(&self) -> usize {
        self.busy.len()
    }

    pub(super) fn own(&self) -> Nanos {
        self.own
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pending::{Budget, Pending};
    use crate::record::{Facts, Head, Key, Record};
    use rankfold_reducer::calls::{Activity, CallId};

    #[test]
    fn a_helper_thread_computes_from_its_first_mpi_call_even_if_the_fast_path_takes_that() {
        crate::clock::start();
        let pending = Box::leak(Box::new(Pending::new(Box::leak(Box::new(Budget::new(32 << 20))))));
        let shared = Box::leak(Box::new(Aggregation::new(pending, 0)));
        let (slot, mut aggregator) = (Slot::new(8), ThreadAggregator::new(shared, 1));
        aggregator.begin(Instant::default(), false);
        let first = Ticks::now();
        let push = |step: u64, activity| {
            let (moment, head) = (Ticks(first.0 + 100 * step), Head::new(0x1000, CallId(9), activity));
            slot.ring.push(Record { start: moment, end: moment, key: Key::new(head, Facts::NONE) });
        };
        push(0, Activity::FileIo);
        push(1, Activity::PointToPoint);
        aggregator.drain(&slot);
        assert_eq!(aggregator.batch.chunk.rows.len(), 2);
        assert!(aggregator.computes);
    }
}
