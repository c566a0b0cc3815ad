//! What the digest keeps of the stack samples: the job's heaviest call paths, and how busy the threads were.

use super::rows::{Row, Rows};
use crate::call_tree::CallTree;
use crate::totals::{RankTotals, SampleCounts, SampleSource};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_reducer::usage::Figure;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The tree is pruned to this many nodes whenever it has twice as many.
const MOST_NODES: usize = 1 << 13;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SampleSums {
    /// How many ranks each source sampled.
    pub sources: BTreeMap<SampleSource, u32>,
    pub counts: SampleCounts,
    /// The processor time of the sampled ranks' threads.
    pub processor_micros: u64,
    pub paths: CallTree,
    /// Only the ranks that computed on several threads.
    pub threads: Rows<ThreadRow>,
}

/// The times are cut to whole milliseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThreadRow {
    pub rank: Rank,
    pub compute: Nanos,
    /// As [`Figure::ThreadTime`] and [`Figure::ThreadWork`].
    pub time: Nanos,
    pub work: Nanos,
}

impl SampleSums {
    pub fn ranks(&self) -> u32 {
        self.sources.values().fold(0, |sum, ranks| sum.saturating_add(*ranks))
    }

    pub(super) fn add(&mut self, totals: &RankTotals) {
        let Some(source) = totals.samples.source else { return };
        let time = |figure| totals.run.usage.time(figure).unwrap_or_default();
        *self.sources.entry(source).or_default() += 1;
        self.add_samples(totals.samples.counts, (time(Figure::Cpu) + time(Figure::ThreadsCpu)).0 as u64 / 1000);
        self.add_paths(&totals.samples.paths);
        let (compute, work) = (totals.run.time.compute(), time(Figure::ThreadWork));
        if time(Figure::ThreadTime).seconds() > 1.01 * compute.seconds() {
            self.threads.push(&ThreadRow { rank: totals.rank, compute, time: time(Figure::ThreadTime), work });
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        other.sources.into_iter().for_each(|(source, ranks)| *self.sources.entry(source).or_default() += ranks);
        self.add_samples(other.counts, other.processor_micros);
        self.add_paths(&other.paths);
        self.threads.append(other.threads);
    }

    fn add_samples(&mut self, counts: SampleCounts, processor_micros: u64) {
        self.counts.absorb(counts);
        self.processor_micros = self.processor_micros.saturating_add(processor_micros);
    }

    fn add_paths(&mut self, paths: &CallTree) {
        self.paths.absorb(paths);
        if self.paths.len() > 2 * MOST_NODES {
            self.paths = self.paths.pruned(MOST_NODES);
        }
    }
}

impl Row for ThreadRow {
    type Numbers = [u64; 4];

    fn to_numbers(&self) -> Self::Numbers {
        let [compute, time, work] = [self.compute, self.time, self.work].map(|time| (time.0 / 1_000_000) as u64);
        [self.rank.0.into(), compute, time, work]
    }

    fn from_numbers([rank, times @ ..]: Self::Numbers) -> Self {
        let [compute, time, work] = times.map(|millis| Nanos((millis as i64).saturating_mul(1_000_000)));
        Self { rank: Rank(rank as u32), compute, time, work }
    }
}
