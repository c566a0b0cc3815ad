//! How evenly the work is spread over ranks, threads and nodes.

use crate::rank_set::RankSet;
use serde::Serialize;

/// The POP efficiencies, each between 0 and 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Efficiency {
    /// Mean over maximum of the ranks' compute time.
    pub load_balance: Option<f64>,
    /// The windows' means over their maxima, each summed: it sees a straggler that moves.
    pub load_balance_windowed: Option<f64>,
    /// The maximum compute time over the wall time.
    pub communication: Option<f64>,
    /// `load_balance` times `communication`.
    pub parallel: Option<f64>,
    /// These two are the factors of `communication`: what it would be if transfers took no time, and the rest.
    pub serialisation: Option<f64>,
    pub transfer: Option<f64>,
    /// The share of the compute threads' time that is useful work, while their rank computes. An estimate.
    pub threads: Option<f64>,
}

/// Load imbalance as TAU PerfExplorer defines it, over the whole life of each process.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Imbalance {
    pub seconds: ImbalanceTable,
    /// Each value divided by its rank's or thread's own total.
    pub share: ImbalanceTable,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ImbalanceTable {
    /// Over the ranks that left totals.
    #[serde(flatten)]
    pub over_ranks: Statistics,
    pub per_rank: Vec<Split<Option<f64>>>,
    pub over_threads: Statistics,
    pub per_thread: Vec<ThreadSplit>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Statistics {
    pub mean: Split<Option<f64>>,
    pub max: Split<Option<f64>>,
    pub min: Split<Option<f64>>,
    /// Of a sample: divided by n - 1.
    pub stddev: Split<Option<f64>>,
    /// Mean over maximum.
    pub load_balance: Split<Option<f64>>,
}

/// A total split two ways. The kernel figures leave out `MPI_Init` and `MPI_Finalize`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split<T> {
    pub computation: T,
    pub mpi: T,
    pub kernel_computation: T,
    pub kernel_mpi: T,
}

impl<T> Split<T> {
    pub fn into_array(self) -> [T; 4] {
        [self.computation, self.mpi, self.kernel_computation, self.kernel_mpi]
    }

    pub fn from_array([computation, mpi, kernel_computation, kernel_mpi]: [T; 4]) -> Self {
        Self { computation, mpi, kernel_computation, kernel_mpi }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ThreadSplit {
    pub rank: u32,
    pub thread: u32,
    #[serde(flatten)]
    pub split: Split<Option<f64>>,
}

/// The whole-run load balance as the product of two parts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NodeBalance {
    /// The mean compute time of all ranks over that of the busiest node's ranks.
    pub between_nodes: f64,
    /// The mean compute time of the busiest node's ranks over the maximum of any rank.
    pub within_nodes: f64,
    pub busiest_node: String,
}

/// Ranks that behaved alike. Figures are means over the members.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Group {
    pub ranks: RankSet,
    pub size: u64,
    pub compute_share: f64,
    pub point_to_point_share: f64,
    pub collective_share: f64,
    /// One-sided calls and the rest of MPI.
    pub other_mpi_share: f64,
    /// MPI-IO included.
    pub io_share: f64,
    pub calls: f64,
    pub bytes_sent: f64,
    pub bytes_received: f64,
    pub bytes_read: f64,
    pub bytes_written: f64,
}

impl Efficiency {
    /// The threads' efficiency, unless they lose nothing, as in ranks of one thread.
    pub fn notable_threads(&self) -> Option<f64> {
        self.threads.filter(|share| *share < 0.995)
    }
}
