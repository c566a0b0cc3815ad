//! Adds up what the replay finds.

use super::critical_path::PathLog;
use super::matching::{Arrival, Moment};
use super::origins::Origins;
use crate::model::{CriticalPath, MatchedCall, WaitedFor};
use crate::symbols::Symbols;
use crate::wait_states::SiteSplits;
use rankfold_archive::Run;
use rankfold_reducer::calls::{CallId, Site};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::waits::{Reason, waiting_shares};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

const MOST_LONGEST_CALLS: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
pub struct RankSplit {
    pub waiting: Nanos,
    pub transfer: Nanos,
    /// In seconds.
    pub caused: f64,
}

pub struct Replayed {
    pub ranks: Vec<RankSplit>,
    pub sites: SiteSplits,
    pub reasons: BTreeMap<Reason, f64>,
    pub pairs: Vec<WaitedFor>,
    pub critical_path: Option<CriticalPath>,
    pub longest_calls: Vec<MatchedCall>,
    pub caveats: Vec<String>,
}

/// A call and the partner that came last.
pub struct Wait {
    pub start: i64,
    pub ended: Moment,
    /// The thread's work before it.
    pub work: i64,
    pub arrival: Arrival,
    pub reason: Reason,
}

pub struct Sums {
    ranks: Vec<RankSplit>,
    sites: SiteSplits,
    reasons: [Nanos; Reason::ALL.len()],
    pairs: FxHashMap<(u32, u32), Nanos>,
    origins: Origins,
    pub path: PathLog,
    longest: BinaryHeap<Reverse<MatchedCall>>,
}

impl Sums {
    pub fn new(ranks: u32) -> Self {
        let (sites, reasons, pairs, longest) = Default::default();
        let (origins, path) = (Origins::new(ranks), PathLog::new());
        Self { ranks: vec![RankSplit::default(); ranks as usize], sites, reasons, pairs, origins, path, longest }
    }

    #[inline]
    fn add(&mut self, rank: u32, place: (CallId, Site), waiting: Nanos, transfer: Nanos) {
        let (rank, site) = (&mut self.ranks[rank as usize], self.sites.entry(place).or_default());
        (rank.waiting, rank.transfer) = (rank.waiting + waiting, rank.transfer + transfer);
        *site = [site[0] + waiting, site[1] + transfer];
    }

    #[inline]
    pub fn add_transfer(&mut self, rank: u32, place: (CallId, Site), time: i64) {
        self.add(rank, place, Nanos::ZERO, Nanos(time));
    }

    /// `times` are the call's own, then those of its polls.
    pub fn add_wait(&mut self, wait: &Wait, times: &[((CallId, Site), i64)]) {
        let Wait { start, ended, reason, arrival: Arrival { at: late, .. }, .. } = *wait;
        let (own, length) = (times[0].1, ended.time.saturating_sub(start));
        let shares =
            waiting_shares(late.time.saturating_sub(start) as f64, length.saturating_sub(own) as f64, own as f64);
        let (mut waited, mut time) = (Nanos::ZERO, Nanos::ZERO);
        for (nth, &(place, part)) in times.iter().enumerate() {
            let waiting = Nanos((part as f64 * shares[usize::from(nth == 0)]) as i64);
            self.add(ended.rank, place, waiting, Nanos(part) - waiting);
            (waited, time) = (waited + waiting, time + Nanos(part));
        }
        if waited > Nanos::ZERO {
            self.reasons[reason as usize] += waited;
            *self.pairs.entry((ended.rank, late.rank)).or_default() += waited;
            self.origins.add(ended.rank, ended.time, waited.0 as f64, wait.work, &wait.arrival);
            // A thread that computes between its polls is not held up.
            if shares[1] > 0.0 || time.0 >= length / 2 {
                self.path.add(ended, (time - waited).0, late);
            }
        }
        // A send that did not wait is shown at its receive.
        let is_shown = waited > Nanos::ZERO || reason == Reason::LateSender;
        let is_full = self.longest.len() == MOST_LONGEST_CALLS;
        if is_shown && (!is_full || self.longest.peek().is_some_and(|Reverse(shortest)| length > shortest.length)) {
            if is_full {
                self.longest.pop();
            }
            let (Moment { rank, thread, .. }, partner, partner_thread) = (ended, late.rank, late.thread);
            // Polls that are far apart are not drawn as one wait.
            let length = if time.0 >= length / 2 { length } else { own };
            let start = ended.time.saturating_sub(length);
            self.longest.push(Reverse(MatchedCall {
                length,
                start,
                rank,
                thread,
                partner,
                partner_thread,
                arrival: late.time,
                reason,
            }));
        }
    }

    pub fn finish(mut self, run: &Run, symbols: &mut Symbols) -> Replayed {
        self.ranks.iter_mut().zip(self.origins.caused).for_each(|(rank, nanos)| rank.caused = nanos / 1e9);
        let path = self.path.finish(run, symbols);
        let caveats = path
            .as_ref()
            .err()
            .map(|error| format!("The critical path is missing: its temporary file failed ({error})."));
        let pair = |((rank, partner), time): (_, Nanos)| WaitedFor { rank, partner, seconds: time.seconds() };
        Replayed {
            ranks: self.ranks,
            sites: self.sites,
            reasons: Reason::ALL.into_iter().zip(self.reasons.map(Nanos::seconds)).collect(),
            pairs: self.pairs.into_iter().map(pair).collect(),
            critical_path: path.ok().flatten(),
            longest_calls: self.longest.into_iter().map(|Reverse(call)| call).collect(),
            caveats: Vec::from_iter(caveats),
        }
    }
}
