//! One window as the views show it.

use super::kernel::KernelFigures;
use crate::rank_set::RankSet;
use crate::wait_states::{factors, transfer_efficiency};
use rankfold_reducer::decided::{Cluster, DecidedWindow, MetricValue};
use rankfold_reducer::usage::Figure;
use serde::Serialize;
use serde_json::Value;

/// Metrics by name, in order of definition: each a number, null, or an object of those by group.
pub type Metrics = serde_json::Map<String, Value>;

pub fn metric_json(value: &MetricValue) -> Value {
    match value {
        MetricValue::Job(value) => (*value).into(),
        MetricValue::Groups(groups) => groups.iter().map(|(group, value)| (group.clone(), *value)).collect(),
    }
}

/// A window's exact figures over all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct WindowLoad {
    pub start_seconds: f64,
    pub end_seconds: f64,
    /// Less than the window's length if recording was paused.
    pub wall_seconds: f64,
    pub mean_compute_seconds: f64,
    pub max_compute_seconds: f64,
    pub mean_mpi_seconds: f64,
    pub mean_io_seconds: f64,
    pub busiest_rank: u32,
    pub load_balance: Option<f64>,
    pub communication: Option<f64>,
    pub parallel: Option<f64>,
    /// These four are estimates.
    pub serialisation: Option<f64>,
    pub transfer: Option<f64>,
    pub mean_waiting_seconds: Option<f64>,
    pub mean_transfer_seconds: Option<f64>,
    /// These three split the main thread's wall time.
    pub mean_cpu_seconds: Option<f64>,
    pub mean_runqueue_seconds: Option<f64>,
    pub mean_blocked_seconds: Option<f64>,
    pub mean_rss_bytes: Option<u64>,
}

impl WindowLoad {
    /// What an even division of the work would save.
    pub(crate) fn imbalance_seconds(&self) -> f64 {
        self.max_compute_seconds - self.mean_compute_seconds
    }

    pub fn of(window: &DecidedWindow) -> Self {
        let (load, usage) = (&window.load, window.usage().mean_usage());
        let (mean, max, wall) = (load.mean_compute.seconds(), load.max_compute.seconds(), load.max_wall.seconds());
        let (serialisation, transfer) = factors(crate::ratio(max, wall), transfer_efficiency(window));
        let split = window.waits.as_ref().map(|waits| waits.sum.all.times(1.0 / window.membership.len() as f64));
        Self {
            serialisation,
            transfer,
            mean_waiting_seconds: split.map(|split| split.waiting),
            mean_transfer_seconds: split.map(|split| split.transfer),
            start_seconds: window.start.seconds(),
            end_seconds: window.end.seconds(),
            wall_seconds: wall,
            mean_compute_seconds: mean,
            max_compute_seconds: max,
            mean_mpi_seconds: load.mean_mpi.seconds(),
            mean_io_seconds: load.mean_io.seconds(),
            busiest_rank: load.busiest.0,
            load_balance: crate::ratio(mean, max),
            communication: crate::ratio(max, wall),
            parallel: crate::ratio(mean, wall),
            mean_cpu_seconds: usage.number(Figure::Cpu),
            mean_runqueue_seconds: usage.number(Figure::Runqueue),
            mean_blocked_seconds: usage.number(Figure::Blocked),
            mean_rss_bytes: usage.get(Figure::Rss),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct WindowFigures {
    #[serde(flatten)]
    pub load: WindowLoad,
    pub metrics: Metrics,
    pub clusters: Vec<ClusterFigures>,
    pub alerts: Vec<String>,
}

impl WindowFigures {
    /// Each of `metric_names` that was not yet in force in the window is null.
    pub fn of<'a>(window: &DecidedWindow, metric_names: impl IntoIterator<Item = &'a String>) -> Self {
        let mut metrics: Metrics = metric_names.into_iter().map(|name| (name.clone(), Value::Null)).collect();
        metrics.extend(window.metrics.iter().map(|(name, value)| (name.clone(), metric_json(value))));
        let members = RankSet::of_clusters(&window.membership, window.clusters.len());
        let clusters = window.clusters.iter().zip(members).map(ClusterFigures::of).collect();
        Self { load: WindowLoad::of(window), metrics, clusters, alerts: window.alerts.clone() }
    }
}

/// The times are the representative's.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ClusterFigures {
    pub representative: u32,
    pub members: RankSet,
    pub spread: f32,
    pub size: u64,
    pub compute_seconds: f64,
    pub mpi_seconds: f64,
    pub io_seconds: f64,
    /// Means over the members.
    #[serde(flatten)]
    pub kernel: KernelFigures,
}

impl ClusterFigures {
    fn of((cluster, members): (&Cluster, RankSet)) -> Self {
        let time = &cluster.conduct.time;
        Self {
            representative: cluster.representative.0,
            size: members.len(),
            members,
            spread: cluster.spread(),
            compute_seconds: time.compute().seconds(),
            mpi_seconds: time.mpi().seconds(),
            io_seconds: time.io().seconds(),
            kernel: KernelFigures(cluster.usage.mean_usage()),
        }
    }
}
