//! Each rank's best totals, and what follows from them: modules, clocks, layout and missing traces.

use super::Run;
use super::file::name;
use crate::digest;
use crate::records::{Module, Record};
use crate::totals::{FileTotals, RankTotals};
use rankfold_reducer::layout::Layout;
use rankfold_reducer::units::{Nanos, Rank};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter;

/// Stands for a host or program in a layout that had to be rebuilt without that rank's totals.
const UNKNOWN: &str = "unknown";

#[derive(Clone, Debug, PartialEq)]
pub struct RunTotals {
    pub totals: RankTotals,
    /// Whether they end before the rank reached `MPI_Finalize`.
    pub partial: bool,
}

/// The little that is remembered of all ranks' totals.
pub(super) struct Digest {
    ranks: BTreeMap<Rank, RankDigest>,
    modules: Vec<Module>,
}

struct RankDigest {
    drift: f64,
    kept: u64,
    has_gaps: bool,
    trace_bytes: u64,
    finalized: bool,
    partial: bool,
}

impl Run {
    /// The totals of each rank that left any, once each: the timeline's in its order, then the rest node by node.
    pub fn totals(&self) -> impl Iterator<Item = RunTotals> {
        self.read_totals(false)
    }

    /// As [`Run::totals`] with no files, in memory that does not grow with their number.
    pub fn totals_without_files(&self) -> impl Iterator<Item = RunTotals> {
        self.read_totals(true)
    }

    fn read_totals(&self, skips_files: bool) -> impl Iterator<Item = RunTotals> {
        let mut given = vec![false; self.manifest.ranks as usize];
        let timeline = self.timeline_part(self.timeline.totals_bytes.clone());
        let mut timeline = timeline.map(|file| file.skipping_files(skips_files));
        let mut gathered =
            iter::from_fn(move || timeline.as_mut()?.next_record(&[name::TOTALS], &self.manifest)).fuse();
        let mut others = self.ranks_with_own_records(true).into_iter();
        iter::from_fn(move || {
            loop {
                let (gathered, rank) = match gathered.next() {
                    Some(Record::Totals(totals)) => {
                        let rank = totals.rank;
                        (Some(RunTotals { partial: totals.stopped_early, totals: *totals }), rank)
                    }
                    Some(_) => continue,
                    None => (None, others.next()?),
                };
                if !given[rank.index()]
                    && let Some(found) = self.with_own_records(rank, gathered, skips_files)
                {
                    given[rank.index()] = true;
                    return Some(found);
                }
            }
        })
    }

    /// The ranks that have a status, and if `or_appended` those that have appended records, once each.
    pub(super) fn ranks_with_own_records(&self, or_appended: bool) -> Vec<Rank> {
        let mut ranks = if or_appended { self.files.with_records() } else { Vec::new() };
        let mut rest: BTreeSet<_> = self.status_files().keys().collect();
        ranks.iter().for_each(|rank| _ = rest.remove(rank));
        ranks.extend(self.files.with_status().into_iter().filter(|rank| rest.contains(rank)));
        ranks
    }

    /// The totals that the root `gathered`, or else the best that the rank wrote itself, with its late files.
    fn with_own_records(&self, rank: Rank, gathered: Option<RunTotals>, skips_files: bool) -> Option<RunTotals> {
        let wanted: &[_] = match (&gathered, skips_files) {
            (Some(_), true) => return gathered,
            (Some(_), false) => &[name::LATE_FILES],
            (None, true) => &[name::TOTALS],
            (None, false) => &[name::TOTALS, name::LATE_FILES],
        };
        let merit = |totals: &RankTotals| (totals.finalize > Nanos::ZERO, totals.run.time.wall);
        let (mut best, mut late) = (None::<Box<RankTotals>>, Vec::new());
        for file in self.files.records(rank, &mut Default::default()).into_iter().chain(self.open_status(rank)) {
            let mut file = file.skipping_files(skips_files);
            while let Some(record) = file.next_record(wanted, &self.manifest) {
                match record {
                    Record::Totals(totals) if totals.rank == rank => {
                        best = best.into_iter().chain([totals]).max_by_key(|totals| merit(totals));
                    }
                    Record::LateFiles(files) => late.extend(files),
                    _ => {}
                }
            }
        }
        let own = best.map(|totals| RunTotals {
            partial: totals.stopped_early || totals.finalize <= Nanos::ZERO,
            totals: *totals,
        });
        let mut found = gathered.or(own)?;
        add_late_files(&mut found.totals, late);
        Some(found)
    }

    fn digest(&self) -> &Digest {
        self.digest.get_or_init(|| {
            let mut ranks = BTreeMap::new();
            let mut modules = BTreeMap::new();
            let mut add_modules = |more: &[Module]| {
                for module in more {
                    modules.entry(module.key).or_insert_with(|| module.clone());
                }
            };
            add_modules(&self.timeline.modules);
            self.status_files().values().for_each(|file| add_modules(&file.modules));
            for RunTotals { totals, partial } in self.totals_without_files() {
                add_modules(&totals.modules);
                let (kept, trace_bytes) = (totals.trace.kept, totals.trace.bytes);
                let has_gaps = (1..totals.trace.seen.saturating_sub(totals.trace.lost)).contains(&kept);
                let finalized = totals.finalize > Nanos::ZERO;
                ranks.insert(
                    totals.rank,
                    RankDigest { drift: totals.clock.drift, kept, has_gaps, trace_bytes, finalized, partial },
                );
            }
            Digest { ranks, modules: modules.into_values().collect() }
        })
    }

    /// The modules that the timeline, totals and status files describe, in order of key. In a run that
    /// was killed, a rank's [`Events::definitions`](super::Events::definitions) may have more.
    pub fn modules(&self) -> &[Module] {
        &self.digest().modules
    }

    /// As [`Run::modules`], given the digest of the run's totals. Of two with one key, the first counts.
    pub fn modules_by<'a>(&'a self, digest: &'a digest::Digest) -> impl Iterator<Item = &'a Module> {
        let in_statuses = self.status_files().values().flat_map(|file| &file.modules);
        self.timeline.modules.iter().chain(in_statuses).chain(digest.modules.values())
    }

    /// Zero if the rank left no totals.
    pub(super) fn drift(&self, rank: Rank) -> f64 {
        self.digest().ranks.get(&rank).map_or(0.0, |rank| rank.drift)
    }

    pub(super) fn trace_bytes(&self, rank: Rank) -> u64 {
        self.digest().ranks.get(&rank).map_or(0, |rank| rank.trace_bytes)
    }

    pub(super) fn all_ranks_finalized(&self) -> bool {
        self.digest().ranks.values().filter(|rank| rank.finalized).count() == self.manifest.ranks as usize
    }

    /// By their totals.
    pub(super) fn ranks_that_kept_events(&self) -> impl Iterator<Item = Rank> {
        self.digest().ranks.iter().filter(|(_, rank)| rank.kept > 0).map(|(at, _)| *at)
    }

    /// Those that were meant to keep some of their events, but not all.
    pub fn ranks_with_gaps(&self) -> impl Iterator<Item = Rank> {
        self.digest().ranks.iter().filter(|(_, rank)| rank.has_gaps).map(|(at, _)| *at)
    }

    /// The ranks that kept events, by their totals or the verdicts, but whose trace file is not here.
    pub fn missing_traces(&self) -> Vec<Rank> {
        let ranks = &self.digest().ranks;
        self.untraced(self.ranks_that_kept_events().collect(), |rank| {
            ranks.get(&rank).is_some_and(|rank| !rank.partial)
        })
    }

    /// As [`Run::missing_traces`], given the digest of the run's totals and the ranks whose totals are whole.
    pub fn missing_traces_by(&self, digest: &digest::Digest, has_final_count: impl Fn(Rank) -> bool) -> Vec<Rank> {
        let kept_ranks = digest.ranks.iter().filter(|row| row.has_kept_events).map(|row| row.rank);
        self.untraced(kept_ranks.collect(), has_final_count)
    }

    fn untraced(&self, mut kept_ranks: BTreeSet<Rank>, has_final_count: impl Fn(Rank) -> bool) -> Vec<Rank> {
        // A representative outside the traced stretch has kept nothing.
        let traces_some = self.manifest.traced.is_whole() && !self.manifest.traces_none();
        if traces_some && !(0..self.manifest.ranks).map(Rank).all(&has_final_count) {
            kept_ranks.extend(self.representatives().into_iter().filter(|rank| !has_final_count(*rank)));
        }
        kept_ranks.into_iter().filter(|rank| !self.is_trace_listed(*rank) && !self.files.has_trace(*rank)).collect()
    }

    /// If the root gathered no totals, every rank wrote to this directory. The files' names then tell
    /// whose traces are here, so the summary of a large job opens no node's file.
    fn is_trace_listed(&self, rank: Rank) -> bool {
        let timeline = &self.timeline;
        let layout = timeline.layout.as_ref().filter(|_| timeline.has_end && timeline.totals_bytes.is_empty());
        let host = layout.and_then(|layout| layout.nodes.get(*layout.node_of.get(rank.index())? as usize));
        host.is_some_and(|host| self.files.has_all_traces_of(host))
    }

    /// Where the record is lost, this is rebuilt from the ranks' totals.
    pub fn layout(&self) -> &Layout {
        self.timeline.layout.as_ref().unwrap_or_else(|| self.rebuilt_layout.get_or_init(|| self.rebuild_layout()))
    }

    fn rebuild_layout(&self) -> Layout {
        let known: BTreeMap<Rank, (String, String)> = self
            .totals_without_files()
            .map(|RunTotals { totals, .. }| (totals.rank, (totals.host, totals.program)))
            .collect();
        let places = (0..self.manifest.ranks).map(|rank| known.get(&Rank(rank)));
        let (nodes, node_of) = number(places.clone().map(|place| place.map_or(UNKNOWN, |(host, _)| host)));
        let (programs, program_of) = number(places.map(|place| place.map_or(UNKNOWN, |(_, program)| program)));
        Layout { nodes, programs, node_of, program_of }
    }
}

fn add_late_files(totals: &mut RankTotals, late: Vec<FileTotals>) {
    if late.is_empty() {
        return;
    }
    let key = |file: &FileTotals| (file.path.clone(), file.file_system.clone());
    let mut positions: HashMap<_, usize> = totals.files.iter().map(key).zip(0..).collect();
    for more in late {
        let position = *positions.entry(key(&more)).or_insert_with(|| {
            let (path, file_system) = key(&more);
            totals.files.push(FileTotals { path, file_system, ..FileTotals::default() });
            totals.files.len() - 1
        });
        totals.files[position].absorb(&more);
    }
}

/// The distinct names in order of first appearance, and each name's position among them.
fn number<'name>(names: impl Iterator<Item = &'name str>) -> (Vec<String>, Vec<u32>) {
    let mut distinct = Vec::new();
    let mut positions = BTreeMap::new();
    let position_of = |name: &'name str| {
        *positions.entry(name).or_insert_with(|| {
            distinct.push(name.to_owned());
            distinct.len() as u32 - 1
        })
    };
    let numbered = names.map(position_of).collect();
    (distinct, numbered)
}
