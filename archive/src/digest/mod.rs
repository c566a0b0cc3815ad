//! What the end-of-run summary needs from the ranks' totals, in a form that merges up the tree.
//!
//! A digest has sums, tables that the ranks share, and a short row for each rank. The full report makes
//! one from the totals and draws its conclusions from that, so the summary comes to the same ones.

mod costs;
mod floods;
mod ranks;
mod rows;
mod samples;
mod sites;
mod sums;
mod usage;

pub use costs::{CallCost, Costs, FLOOD_ACTIVITIES, FileSums, LEAST_FILE_SHARE, LEAST_MESSAGE_SHARE};
pub use ranks::{RankRow, WaitRow};
pub use rows::{Row, Rows};
pub use samples::{SampleSums, ThreadRow};
pub use sites::{LEAST_WAIT_SHARE, SiteSum, Wait};
pub use sums::{CallSum, Sums, TimeSum};
pub use usage::{BindingRow, LEAST_WAITING_SHARE, Placements};

use crate::memory_shortage::Shortage;
use crate::records::{Manifest, Module};
use crate::totals::RankTotals;
use rankfold_reducer::calls::{CallId, CallInfo, Site};
use rankfold_reducer::channel::{self, Garbled};
use rankfold_reducer::units::Rank;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::mem;

/// Raise it when a rank's totals would give another digest, as after a change of a threshold. Readers
/// then make a new digest from the totals of older runs.
const VERSION: u32 = 3;
/// The most sites, modules, faults and sets of processors together that travel up the tree.
pub const MAX_ENTRIES: usize = 1 << 15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Digest {
    version: u32,
    pub ranks: Rows<RankRow>,
    pub sums: Sums,
    pub sites: BTreeMap<(CallId, Site), SiteSum>,
    pub costs: Costs,
    pub placements: Placements,
    pub samples: SampleSums,
    /// By key.
    pub modules: BTreeMap<u32, Module>,
    /// The ranks that had each fault.
    pub faults: BTreeMap<String, Rows<Rank>>,
    pub shortage: Shortage,
    /// The ranks on which the shortage cost data.
    pub short_ranks: Rows<Rank>,
}

/// Of no ranks.
impl Default for Digest {
    fn default() -> Self {
        Self {
            version: VERSION,
            ranks: Rows::default(),
            sums: Sums::default(),
            sites: BTreeMap::new(),
            costs: Costs::default(),
            placements: Placements::default(),
            samples: SampleSums::default(),
            modules: BTreeMap::new(),
            faults: BTreeMap::new(),
            shortage: Shortage::default(),
            short_ranks: Rows::default(),
        }
    }
}

impl Digest {
    /// One rank's digest, for [`Digest::merge`]. `calls` are the manifest's.
    pub fn of(totals: &RankTotals, calls: &[CallInfo]) -> Self {
        let mut digest = Self::default();
        digest.add(totals, calls);
        digest.keep_within_limit();
        digest
    }

    /// For readers: adds a rank, however large the tables grow.
    pub fn add(&mut self, totals: &RankTotals, calls: &[CallInfo]) {
        self.ranks.push(&RankRow::of(totals, calls));
        self.sums.absorb(&Sums::of(totals, calls));
        for site in &totals.sites {
            self.sites.entry((site.call, site.site)).or_default().add(site, &calls[site.call.index()], totals);
        }
        self.costs.add(totals, calls);
        self.placements.add(totals);
        self.samples.add(totals);
        for module in &totals.modules {
            self.modules.entry(module.key).or_insert_with(|| module.clone());
        }
        for fault in &totals.faults {
            self.faults.entry(fault.clone()).or_default().push(&totals.rank);
        }
        self.shortage.absorb(&totals.shortage);
        if totals.shortage.has_cost_data() {
            self.short_ranks.push(&totals.rank);
        }
    }

    /// Adds the digest of other ranks. Past [`MAX_ENTRIES`] only the shortage is left, so the root's lacks ranks.
    pub fn merge(&mut self, other: Self) {
        self.ranks.append(other.ranks);
        self.sums.absorb(&other.sums);
        for (key, site) in other.sites {
            self.sites.entry(key).or_default().absorb(site);
        }
        self.costs.absorb(other.costs);
        self.placements.absorb(other.placements);
        self.samples.absorb(other.samples);
        for (key, module) in other.modules {
            self.modules.entry(key).or_insert(module);
        }
        for (fault, ranks) in other.faults {
            self.faults.entry(fault).or_default().append(ranks);
        }
        self.shortage.absorb(&other.shortage);
        self.short_ranks.append(other.short_ranks);
        self.keep_within_limit();
    }

    /// A table that was cut could give a wrong summary. Without a digest the summary is only slower.
    fn keep_within_limit(&mut self) {
        if self.sites.len() + self.modules.len() + self.faults.len() + self.placements.sets.len() > MAX_ENTRIES {
            *self = Self { shortage: self.shortage, ..Self::default() };
        }
    }

    /// For a message between the ranks of one job.
    pub fn encode(&self) -> Vec<u8> {
        channel::encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Garbled> {
        channel::decode(bytes)
    }

    /// Whether it can stand for the totals of a job of `ranks`.
    pub fn covers(&self, ranks: u32) -> bool {
        self.version == VERSION && self.ranks.len() == u64::from(ranks)
    }

    /// Whether its ranks and calls are the job's, and no rank has two rows. One that covers no job is never used.
    pub(crate) fn fits(&self, manifest: &Manifest) -> bool {
        if !self.covers(manifest.ranks) {
            return true;
        }
        let is_rank = |rank: Rank| rank.0 < manifest.ranks;
        let is_call = |call: CallId| call.index() < manifest.calls.len();
        let mut seen = vec![false; manifest.ranks as usize];
        let is_first = |row: RankRow| seen.get_mut(row.rank.index()).is_some_and(|seen| !mem::replace(seen, true));
        let late = self.sites.values().filter_map(|site| Some(&site.wait.as_ref()?.late));
        self.ranks.iter().all(is_first)
            && !seen.contains(&false)
            && self.placements.fits(is_rank)
            && self.samples.paths.is_sound(manifest.calls.len())
            && self.samples.threads.iter().all(|row| is_rank(row.rank))
            && self.sites.keys().all(|(call, _)| is_call(*call))
            && self.costs.all().all(|cost| is_rank(cost.rank) && is_call(cost.call))
            && late.chain(self.faults.values()).chain([&self.short_ranks]).flat_map(Rows::iter).all(is_rank)
    }
}
