//! Places in time, one by one, the records that the fast path leaves.

use super::ThreadAggregator;
use super::counting::Spent;
use crate::aggregation::batch::Batch;
use crate::clock::{Instant, Ruler};
use crate::record::Record;
use crate::record::slot::PollRun;
use rankfold_archive::chunk::Kind;
use rankfold_reducer::units::Nanos;

impl ThreadAggregator {
    pub(super) fn place(&mut self, record: Record, position: u64) {
        let (start, end) = (self.scale.instant(record.start).max(self.cursor), self.scale.instant(record.end));
        match record.key.head().kind() {
            None => {
                // It mostly starts at the tick at which a call ended, which the fast path may have rounded down.
                if start.since(self.counted_until) > Ruler::ROUNDING {
                    self.count(start, Spent::Computing(0));
                }
                self.count(end, Spent::Own);
            }
            Some(Kind::Call) => self.place_call(record, start, end.max(start), 1),
            Some(Kind::FailedPolls) => self.place_polls(PollRun::from_record(&record), position),
            Some(Kind::Nested) => self.append_timed(record, start, end.max(start), 1),
            Some(kind @ (Kind::RegionBegin | Kind::RegionEnd | Kind::Value)) => self.place_probe(kind, record, start),
            Some(_) if self.is_paused => {}
            Some(_) => {
                self.make_room(false);
                self.batch.append(record.key, Nanos::ZERO, Nanos::ZERO, 0);
            }
        }
    }

    fn place_call(&mut self, record: Record, start: Instant, end: Instant, repeat: u64) {
        let head = record.key.head();
        self.computes |= head.activity().is_mpi();
        self.count(start, Spent::Computing(head.address()));
        self.count(end, Spent::InCall(head));
        self.append_timed(record, start, end, repeat);
        self.counted_of_call = Nanos::ZERO;
        self.cursor = end;
    }

    fn place_polls(&mut self, mut run: PollRun, position: u64) {
        if let Some((_, taken)) = self.taken_polls.take().filter(|(meant_for, _)| *meant_for == position) {
            run.polls = run.polls.saturating_sub(taken.polls);
            run.ticks = run.ticks.saturating_sub(taken.ticks);
        }
        if run.polls == 0 {
            return;
        }
        let record = run.record();
        let began = self.scale.instant(record.start);
        // A run's time need not be in one piece, so it starts where the windows still lack time.
        let start = began.max(self.cursor).max(self.counted_until.plus(Nanos::ZERO - self.counted_of_call));
        let since = self.polling_since().unwrap_or(start);
        self.place_call(
            record,
            start,
            start.plus(self.scale.instant(record.end).since(began).max(Nanos::ZERO)),
            run.polls,
        );
        self.polling = Some((since, self.next_row()));
    }

    /// A probe does not end a stretch of computation, so the windows are not given the time up to it.
    fn place_probe(&mut self, kind: Kind, record: Record, moment: Instant) {
        while moment >= self.period.end {
            self.count(self.period.end, Spent::Computing(0));
        }
        let facts = record.key.facts();
        match kind {
            Kind::RegionBegin => self.regions.begin(facts.object, moment),
            Kind::RegionEnd if !self.regions.end(facts.object, moment) => return,
            Kind::Value if self.period.is_counted && !self.is_paused => {
                *self.part.values.entry(facts.object).or_default() += f64::from_bits(facts.bytes_out);
            }
            _ => {}
        }
        self.append_timed(record, moment, moment, 0);
        self.cursor = moment;
    }

    fn append_timed(&mut self, record: Record, start: Instant, end: Instant, repeat: u64) {
        if self.is_paused {
            return;
        }
        let kind = record.key.head().kind();
        let is_top_level = matches!(kind, Some(Kind::Call | Kind::FailedPolls));
        let first = is_top_level.then(|| self.shared.windows.period_at(start));
        let first = first.filter(|first| first.window < self.period.window || first.tracing < self.period.tracing);
        if first.is_some() {
            self.seal();
        }
        self.make_room(true);
        self.spans_from = first;
        let times = self.batch.append(record.key, start.since(self.cursor), end.since(start), repeat);
        if is_top_level {
            times.gap += std::mem::take(&mut self.computed);
        }
    }

    fn make_room(&mut self, is_timed: bool) {
        if self.batch.is_full() || is_timed && self.spans_from.is_some() {
            self.seal();
        }
        if self.batch.is_empty() {
            self.batch.open(self.shared.rows_for_each_thread().min(Batch::MAX_ROWS));
            self.batch.chunk.header.start = Nanos(self.cursor.0);
        }
    }

    fn next_row(&self) -> u64 {
        self.sequence + self.batch.chunk.rows.len() as u64
    }

    pub(super) fn polling_since(&self) -> Option<Instant> {
        self.polling.filter(|(_, row)| *row == self.next_row()).map(|(since, _)| since)
    }
}
