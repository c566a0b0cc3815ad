//! Writes the run of a made-up stencil code, of any size, for tests and benchmarks.
//!
//! In each step every rank computes, trades a message with each of four neighbours and joins an
//! `MPI_Allreduce`. What is planted in it can be read from [`Simulation`]'s methods.

#![forbid(unsafe_code)]

mod behaviour;
mod detail;
mod file;
mod program;
mod timeline;
mod totals;
mod trace;
mod usage;

use clap::value_parser;
use file::Directory;
use rankfold_archive::digest::Digest;
use rankfold_archive::frame::Framer;
use rankfold_archive::records::{Manifest, Record};
use rankfold_reducer::layout::Layout;
use rankfold_reducer::units::{Nanos, Rank};
use std::io;
use std::ops::Range;
use std::path::Path;

const INTERVAL: Nanos = Nanos::from_millis(1000);
/// The size of every point-to-point message.
const MESSAGE_BYTES: u64 = 16 << 10;
const NEIGHBOURS: usize = 4;
/// Rank 0 writes a checkpoint in the last of every so many windows.
const CHECKPOINT_PERIOD: u32 = 10;

#[derive(Clone, Debug, clap::Args)]
pub struct Simulation {
    #[arg(long, default_value_t = Self::default().ranks, value_parser = value_parser!(u32).range(1..))]
    pub ranks: u32,
    /// How many windows of one second
    #[arg(long, default_value_t = Self::default().windows, value_parser = value_parser!(u32).range(1..))]
    pub windows: u32,
    /// Steps in each window; a step is ten calls
    #[arg(long, default_value_t = Self::default().steps, value_parser = value_parser!(u32).range(1..=5000))]
    pub steps: u32,
    #[arg(long, default_value_t = Self::default().ranks_per_node, value_parser = value_parser!(u32).range(1..))]
    pub ranks_per_node: u32,
    /// Of a node; as many as it has ranks, unless this is given
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    pub processors: Option<u32>,
    /// The share of ranks, drawn anew in each window, that compute a little longer
    #[arg(long, default_value_t = Self::default().noise)]
    pub noise: f64,
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
    /// Leave out the ranks' totals and the end, as SIGKILL would
    #[arg(long)]
    pub killed: bool,
    /// Call sites beside the five of the step, which only the ranks' totals list
    #[arg(long, default_value_t = 0)]
    pub minor_sites: u32,
    /// Peers of each rank beside its four neighbours
    #[arg(long, default_value_t = 0)]
    pub minor_peers: u32,
    /// Files of each rank: one of its own, and the rest shared
    #[arg(long, default_value_t = 0)]
    pub minor_files: u32,
    /// Let every rank's totals show small messages, heavy polling and tiny writes
    #[arg(long)]
    pub wasteful: bool,
    /// Through how many stretches of code the hot spot moves
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub hot_stretches: u32,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            ranks: 256,
            windows: 60,
            steps: 20,
            ranks_per_node: 128,
            processors: None,
            noise: 0.02,
            seed: 1,
            killed: false,
            minor_sites: 0,
            minor_peers: 0,
            minor_files: 0,
            wasteful: false,
            hot_stretches: 1,
        }
    }
}

impl Simulation {
    /// Writes the run into `directory`, which must not hold one yet.
    pub fn write(&self, directory: &Path) -> io::Result<()> {
        self.write_with(directory, None)
    }

    /// Leaves out the ranks' totals, which a summary does not read, and stores `digest` for them.
    pub fn write_with_digest(&self, directory: &Path, digest: Digest) -> io::Result<()> {
        self.write_with(directory, Some(digest))
    }

    fn write_with(&self, directory: &Path, digest: Option<Digest>) -> io::Result<()> {
        let mut framer = Framer::default();
        let directory = &Directory::new(self, directory, &mut framer)?;
        let mut timeline = directory.timeline(&mut framer)?;
        timeline.record(&Record::Layout(self.layout()), &mut framer)?;
        let history = timeline::write_windows(self, &mut timeline, &mut framer)?;
        let traces = trace::write_all(self, directory, &history, &mut framer)?;
        if !self.killed {
            let with_totals = if digest.is_some() { 0 } else { self.ranks };
            let (calls, mut digest) = (self.calls(), digest.unwrap_or_default());
            for rank in (0..with_totals).map(Rank) {
                let trace = traces.get(&rank).copied().unwrap_or_default();
                let totals = totals::of_rank(self, rank, history.compute[rank.index()], trace);
                digest.add(&totals, &calls);
                let mut file = directory.totals(rank)?;
                file.record(&Record::Totals(Box::new(totals)), &mut framer)?;
                file.close()?;
            }
            timeline.record(&Record::Digest(Box::new(digest)), &mut framer)?;
            timeline.record(&Record::End, &mut framer)?;
        }
        timeline.close().map(drop)
    }

    /// The ranks that have less to do, all through the run.
    pub fn light_ranks(&self) -> Range<u32> {
        self.ranks - self.ranks / 4..self.ranks
    }

    /// The windows in which there is a hot spot.
    pub fn hot_windows(&self) -> Range<u32> {
        self.windows / 3..self.windows - self.windows / 6
    }

    /// The ranks under the hot spot, which drifts upwards.
    pub fn hot_ranks(&self, window: u32) -> Range<u32> {
        let hot = self.hot_windows();
        if !hot.contains(&window) {
            return 0..0;
        }
        let drift = u64::from(self.ranks / 4) * u64::from(window - hot.start) / hot.len() as u64;
        let first = self.ranks / 8 + drift as u32;
        first..first + self.ranks.div_ceil(16)
    }

    /// The one rank that is very slow in one window, and that window.
    pub fn outlier(&self) -> (Rank, u32) {
        (Rank(self.ranks - self.ranks / 3 - 1), self.windows / 5)
    }

    /// The ranks that `rank` sends to and receives from, on a periodic grid.
    fn neighbours(&self, rank: Rank) -> [Rank; NEIGHBOURS] {
        let row = self.ranks.isqrt();
        [1, self.ranks - 1, row, self.ranks - row].map(|step| Rank((rank.0 + step) % self.ranks))
    }

    fn host(&self, rank: Rank) -> String {
        format!("node{:04}", rank.0 / self.ranks_per_node)
    }

    fn layout(&self) -> Layout {
        Layout {
            nodes: (0..self.ranks).step_by(self.ranks_per_node as usize).map(|rank| self.host(Rank(rank))).collect(),
            programs: vec![program::NAME.into()],
            node_of: (0..self.ranks).map(|rank| rank / self.ranks_per_node).collect(),
            program_of: vec![0; self.ranks as usize],
        }
    }

    pub fn manifest(&self) -> Manifest {
        Manifest {
            origin: None,
            traced: Default::default(),
            run_id: self.seed,
            rankfold_version: env!("CARGO_PKG_VERSION").into(),
            ranks: self.ranks,
            processors: self.processors.unwrap_or(self.ranks_per_node),
            command: vec![program::NAME.into()],
            mpi: "none: this run is simulated".into(),
            launcher: String::new(),
            started_unix_nanos: 1_767_225_600_000_000_000,
            interval: INTERVAL,
            cluster_limit: 16,
            tolerance: 0.05,
            smoothing: 1,
            metrics: timeline::METRICS.into(),
            settings: [("simulated".into(), "yes".into())].into(),
            exchanged: true,
            calls: self.calls(),
        }
    }
}
