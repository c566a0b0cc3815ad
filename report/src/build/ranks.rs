//! What the digest says of the ranks: their times, trace, cost and faults.

use crate::model::{CostFigures, Fault, Sampling, TraceFigures};
use crate::rank_set::RankSet;
use crate::ratio;
use rankfold_archive::digest::{Digest, Rows, TimeSum};
use rankfold_archive::totals::TraceTotals;
use rankfold_reducer::units::{Nanos, Rank};

pub(super) struct RankSums<'a> {
    digest: &'a Digest,
    /// For each rank, if it left totals.
    pub computes: Vec<Option<Nanos>>,
    pub missing: RankSet,
    /// Ranks on which a fault stopped the recording.
    pub stopped: RankSet,
    /// Other ranks whose totals end before `MPI_Finalize`.
    pub cut_short: RankSet,
    /// The longest.
    pub wall: Nanos,
    all_walls: TimeSum,
}

impl<'a> RankSums<'a> {
    /// `partial` are ranks whose totals end before `MPI_Finalize`.
    pub fn of(digest: &'a Digest, ranks: u32, partial: &RankSet) -> Self {
        let (mut computes, mut stopped) = (vec![None; ranks as usize], Vec::new());
        let (mut wall, mut all_walls) = (Nanos::ZERO, TimeSum::default());
        for row in digest.ranks.iter() {
            let time = &row.profile.time;
            computes[row.rank.index()] = Some(time.compute());
            wall = wall.max(time.wall);
            all_walls += time.wall;
            stopped.extend(row.stopped_early.then_some(row.rank.0));
        }
        let missing = (0..ranks).filter(|rank| computes[*rank as usize].is_none()).collect();
        let stopped: RankSet = stopped.into_iter().collect();
        let cut_short = partial.iter().filter(|rank| !stopped.contains(*rank)).collect();
        Self { digest, computes, missing, stopped, cut_short, wall, all_walls }
    }

    pub fn has_whole_totals(&self, Rank(rank): Rank) -> bool {
        ![&self.missing, &self.stopped, &self.cut_short].iter().any(|ranks| ranks.contains(rank))
    }

    pub fn trace(&self) -> TraceFigures {
        let TraceTotals { seen, kept, lost, bytes } = self.digest.sums.trace;
        TraceFigures { events_seen: seen, events_kept: kept, events_lost: lost, bytes, ..TraceFigures::default() }
    }

    pub fn cost(&self) -> CostFigures {
        let sums = &self.digest.sums;
        let mean = |sum: TimeSum| sum.seconds() / self.digest.ranks.len().max(1) as f64;
        let taken: f64 =
            [sums.own, sums.clock_reads, sums.folding, sums.readings, sums.sampling].map(TimeSum::seconds).iter().sum();
        CostFigures {
            own_seconds: mean(sums.own),
            clock_read_seconds: mean(sums.clock_reads),
            folding_seconds: mean(sums.folding),
            reading_seconds: mean(sums.readings),
            sampling_seconds: mean(sums.sampling),
            share: ratio(taken, self.all_walls.seconds()),
            share_with_background: ratio(taken + sums.background.seconds(), self.all_walls.seconds())
                .map(|share| share.min(1.0)),
            start_up_seconds: mean(sums.start_up),
            background_seconds: mean(sums.background),
            peak_memory_bytes: sums.peak_memory,
            operations: sums.operations,
            operation_bytes: sums.operation_bytes,
        }
    }

    pub fn sampling(&self) -> Option<Sampling> {
        let (samples, counts) = (&self.digest.samples, self.digest.samples.counts);
        let share = |part: u64| ratio(part as f64, counts.samples as f64).unwrap_or(0.0);
        (samples.ranks() > 0).then(|| Sampling {
            sources: samples.sources.clone(),
            samples: counts.samples,
            cut_share: share(counts.cut),
            too_deep_share: share(counts.too_deep),
            covered_share: ratio(counts.covered_micros as f64, samples.processor_micros as f64)
                .map(|share| share.min(1.0)),
        })
    }

    pub fn faults(&self) -> Vec<Fault> {
        let Digest { faults, shortage, short_ranks, .. } = self.digest;
        let fault = |text, ranks: &Rows<Rank>| Fault { ranks: ranks.iter().map(|rank| rank.0).collect(), text };
        let mut faults: Vec<_> = faults.iter().map(|(text, ranks)| fault(text.clone(), ranks)).collect();
        faults.extend(shortage.has_cost_data().then(|| fault(shortage.to_string(), short_ranks)));
        faults.sort_by(|left, right| left.ranks.cmp(&right.ranks));
        faults
    }
}

pub(super) fn short_of_processors(digest: &Digest) -> RankSet {
    let rows = digest.placements.bindings.iter().filter(|row| row.waiting.0 > (row.until - row.since).0 / 5);
    RankSet::from_iter(rows.map(|row| row.rank.0))
}
