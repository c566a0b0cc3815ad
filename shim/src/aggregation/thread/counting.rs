//! Splits a thread's time between the windows.

use super::ThreadAggregator;
use crate::aggregation::grid::Period;
use crate::aggregation::overlap::Busy;
use crate::aggregation::window_counters::Occupation;
use crate::clock::Instant;
use crate::record::Head;

/// What a piece of a thread's time went to.
#[derive(Clone, Copy)]
pub enum Spent {
    /// Up to the call at this address, or 0 if that is not known yet.
    Computing(usize),
    InCall(Head),
    Own,
}

impl ThreadAggregator {
    /// Gives the windows the time from `counted_until` to `until`.
    pub(super) fn count(&mut self, until: Instant, spent: Spent) {
        while self.counted_until < until {
            let (start, end) = (self.counted_until, until.min(self.period.end));
            if self.period.is_counted && !self.is_paused {
                self.count_piece(start, end, spent);
            }
            self.counted_until = end;
            if end == self.period.end {
                self.enter(self.shared.windows.period_at(end));
            }
        }
    }

    fn count_piece(&mut self, start: Instant, end: Instant, spent: Spent) {
        let time = end.since(start);
        let occupation = match spent {
            Spent::Computing(to) => {
                self.computed += time;
                if self.computes {
                    let sites = (self.batch.sites.at(self.batch.from), self.batch.sites.at(to));
                    *self.part.stretches.entry(sites).or_default() += time;
                }
                return;
            }
            Spent::InCall(head) => {
                self.part.calls.entry(head.call()).or_default().time += time;
                Occupation::of(head.activity())
            }
            Spent::Own => {
                self.own += time;
                Occupation::OWN
            }
        };
        self.part.times[occupation.index()] += time;
        if self.shared.threads.are_several() {
            self.busy.push(Busy::new(start, time, occupation));
        }
    }

    pub(super) fn enter(&mut self, period: Period) {
        let is_new_tracing = period.tracing != self.period.tracing;
        // The period before MPI started did not know that tracing would begin later.
        self.period.tracing = self.period.tracing.min(period.tracing);
        if (period.window, period.is_counted) != (self.period.window, self.period.is_counted) {
            self.end_part();
        } else if is_new_tracing {
            self.seal();
        }
        self.period = period;
    }
}
