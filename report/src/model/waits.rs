//! Who waits for whom.

use crate::rank_set::RankSet;
use rankfold_reducer::waits::Reason;
use serde::Serialize;
use std::collections::BTreeMap;

/// The ranks' MPI time, summed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Waits {
    /// It holds also for the waiting and transfer in `per_rank`, `sites` and `efficiency`.
    /// Those of windows and findings are always estimates.
    pub method: Method,
    pub waiting_seconds: f64,
    pub transfer_seconds: f64,
    pub unsplit_seconds: f64,
    /// The waiting, by what it was for. `None` for an estimate.
    pub reasons: Option<BTreeMap<Reason, f64>>,
    /// Longest first.
    pub waited_for: Vec<WaitedFor>,
    pub critical_path: Option<CriticalPath>,
    /// What was estimated while the job ran, where a replay has replaced that.
    pub estimate: Option<Estimate>,
    /// Why the figures are partial, or why there was no replay. One sentence each.
    pub caveats: Vec<String>,
    /// The longest calls that a replay has matched, for a timeline.
    #[serde(skip)]
    pub longest_calls: Vec<MatchedCall>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    #[default]
    Estimated,
    Exact,
    /// Exact as far as the kept events go.
    Partial,
}

impl Method {
    pub fn words(self) -> &'static str {
        match self {
            Self::Estimated => "estimated",
            Self::Exact => "exact",
            Self::Partial => "exact, but partial",
        }
    }
}

/// Direct waiting, whoever began it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct WaitedFor {
    pub rank: u32,
    pub partner: u32,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub waiting_seconds: f64,
    pub most_causing_rank: Option<u32>,
}

/// The chain of work and transfers, without any waiting, that leads to the end of the run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CriticalPath {
    pub seconds: f64,
    /// Its time in point-to-point and collective calls.
    pub transfer_seconds: f64,
    /// Most time first, as are the functions.
    pub ranks: Vec<PathRank>,
    /// Estimated from the stack samples that lie on it.
    pub functions: Vec<PathFunction>,
    /// The rank that it is on in each of many equal steps from time 0 to `seconds`.
    #[serde(skip)]
    pub steps: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct PathRank {
    pub rank: u32,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PathFunction {
    pub function: String,
    pub seconds: f64,
    pub samples: u64,
}

/// A call and the partner that came last. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchedCall {
    pub length: i64,
    pub start: i64,
    pub rank: u32,
    pub thread: u32,
    pub partner: u32,
    pub partner_thread: u32,
    /// When the partner was ready. The call waited until then, if that is after its start.
    pub arrival: i64,
    pub reason: Reason,
}

/// Ranks with a task of their own.
#[derive(Clone, Debug, Serialize)]
pub struct Role {
    pub role: RoleKind,
    pub ranks: RankSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RoleKind {
    /// It answers the other ranks' requests.
    Dispatcher,
    /// It writes what the other ranks send it.
    IoServer,
    /// One part of a coupled job.
    Part,
}
