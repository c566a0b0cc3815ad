//! Load imbalance as TAU PerfExplorer's `LoadImbalanceOperation` computes it.

use crate::model::{Imbalance, ImbalanceTable, Split, Statistics, ThreadSplit};
use crate::ratio;
use rankfold_archive::totals::{RankTotals, ThreadTotals};
use rankfold_reducer::calls::{CallInfo, Role};
use rankfold_reducer::units::Nanos;

/// The life of a rank or thread, without the time that rankfold took.
#[derive(Clone, Copy)]
struct Life {
    total: Nanos,
    /// In `MPI_Init` and `MPI_Finalize`.
    ends: Nanos,
    /// In the rest of MPI.
    kernel_mpi: Nanos,
}

impl Life {
    fn of_rank(totals: &RankTotals) -> Self {
        let (time, ends) = (&totals.run.time, totals.init + totals.finalize);
        Self { total: totals.before_init + ends + time.wall - time.own, ends, kernel_mpi: time.mpi() }
    }

    fn of_thread(thread: &ThreadTotals, calls: &[CallInfo]) -> Self {
        let mut life = Self { total: thread.lifetime - thread.own, ends: Nanos::ZERO, kernel_mpi: Nanos::ZERO };
        for (call, counters) in &thread.calls {
            match &calls[call.index()] {
                CallInfo { role: Role::Init | Role::Finalize, .. } => life.ends += counters.time,
                call if call.activity.is_mpi() => life.kernel_mpi += counters.time,
                _ => {}
            }
        }
        life
    }

    /// In the order of [`Split`].
    fn seconds(self) -> [f64; 4] {
        let mpi = self.ends + self.kernel_mpi;
        let computation = (self.total - mpi).max(Nanos::ZERO);
        [computation, mpi, computation, self.kernel_mpi].map(Nanos::seconds)
    }

    fn in_seconds(self) -> Split<Option<f64>> {
        Split::from_array(self.seconds().map(Some))
    }

    fn in_shares(self) -> Split<Option<f64>> {
        let [computation, mpi, _, kernel_mpi] = self.seconds();
        let (total, kernel) = (computation + mpi, computation + kernel_mpi);
        Split::from_array([
            ratio(computation, total),
            ratio(mpi, total),
            ratio(computation, kernel),
            ratio(kernel_mpi, kernel),
        ])
    }
}

pub(super) struct Splits {
    ranks: Vec<Option<Life>>,
    threads: Vec<(u32, u32, Life)>,
}

impl Splits {
    pub fn new(ranks: u32) -> Self {
        Self { ranks: vec![None; ranks as usize], threads: Vec::new() }
    }

    pub fn add(&mut self, totals: &RankTotals, calls: &[CallInfo]) {
        self.ranks[totals.rank.index()] = Some(Life::of_rank(totals));
        self.threads
            .extend(totals.threads.iter().map(|thread| (totals.rank.0, thread.thread, Life::of_thread(thread, calls))));
    }

    pub fn finish(mut self) -> Imbalance {
        self.threads.sort_by_key(|(rank, thread, _)| (*rank, *thread));
        Imbalance { seconds: self.table(Life::in_seconds), share: self.table(Life::in_shares) }
    }

    fn table(&self, split: fn(Life) -> Split<Option<f64>>) -> ImbalanceTable {
        let per_rank: Vec<_> = self.ranks.iter().map(|life| life.map(split).unwrap_or_default()).collect();
        let per_thread: Vec<_> =
            self.threads.iter().map(|&(rank, thread, life)| ThreadSplit { rank, thread, split: split(life) }).collect();
        ImbalanceTable {
            over_ranks: statistics(per_rank.iter().copied()),
            over_threads: statistics(per_thread.iter().map(|thread| thread.split)),
            per_rank,
            per_thread,
        }
    }
}

fn statistics(splits: impl Iterator<Item = Split<Option<f64>>> + Clone) -> Statistics {
    let columns: [Vec<f64>; 4] =
        std::array::from_fn(|column| splits.clone().filter_map(|split| split.into_array()[column]).collect());
    let each = |figure: fn(&[f64]) -> Option<f64>| Split::from_array(columns.each_ref().map(|values| figure(values)));
    Statistics {
        mean: each(mean),
        max: each(max),
        min: each(|values| values.iter().copied().reduce(f64::min)),
        stddev: each(sample_deviation),
        load_balance: each(|values| ratio(mean(values)?, max(values)?)),
    }
}

fn mean(values: &[f64]) -> Option<f64> {
    ratio(values.iter().sum(), values.len() as f64)
}

fn max(values: &[f64]) -> Option<f64> {
    values.iter().copied().reduce(f64::max)
}

/// Zero for a single value.
fn sample_deviation(values: &[f64]) -> Option<f64> {
    let mean = mean(values)?;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((squares / (values.len() - 1).max(1) as f64).sqrt())
}
