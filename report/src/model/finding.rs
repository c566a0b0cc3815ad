//! What the report concludes: which ranks, since when, at which line, and what a fix would save.

use super::HotFunction;
use crate::profile::Flame;
use crate::rank_set::RankSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub ranks: RankSet,
    pub start_seconds: f64,
    pub end_seconds: f64,
    /// For computation, the call that ends the slow stretch.
    pub site: Option<String>,
    /// Of the job's wall time. An upper estimate.
    pub recoverable_seconds: f64,
    /// Whether the windows show only part of the loss, so that `recoverable_seconds` is no upper estimate after all.
    #[serde(skip)]
    pub may_save_more: bool,
    /// The whole finding in plain sentences.
    pub text: String,
    /// The function that holds `site`.
    pub function: Option<String>,
    /// The call after which the slow stretch of computation begins.
    pub from_site: Option<String>,
    pub pattern: Option<Pattern>,
    /// The nodes whose ranks are all slow.
    pub slow_nodes: Vec<String>,
    /// How much of the imbalance lies between nodes rather than within them, from 0 to 1.
    pub between_nodes_share: Option<f64>,
    /// For an imbalance or a serial section.
    pub cause: Option<Cause>,
    /// What to do, in plain sentences.
    pub advice: Option<String>,
    pub growth: Option<MemoryGrowth>,
    pub transfer: Option<TransferFigures>,
    /// Most excess first. `None` for a run without samples.
    pub hot_functions: Option<Vec<HotFunction>>,
    /// A slow rank's stacks against a typical one's, or the main thread's against another's.
    #[serde(skip)]
    pub flame: Flame,
}

impl Finding {
    pub fn text_and_advice(&self) -> String {
        self.advice.as_ref().map_or_else(|| self.text.clone(), |advice| format!("{} {advice}", self.text))
    }
}

/// Why slow ranks are slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The excess was spent on a processor.
    Work,
    /// They were ready to run, and waited for a processor.
    Contention,
    /// They slept or waited in the kernel, outside MPI and file I/O.
    Blocked,
    Paging,
    /// The same instructions took longer.
    SlowProcessor,
    /// The evidence is missing or mixed.
    Unknown,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct MemoryGrowth {
    /// Of the rank that grows fastest.
    pub bytes_per_second: u64,
    /// The limit that would be reached first, and how long after the end of the finding.
    pub limit_bytes: Option<u64>,
    pub seconds_to_limit: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct TransferFigures {
    pub limit: Limit,
    /// Of the sampled calls that have that limit. A collective of a job on several nodes counts between them.
    pub within_nodes: Option<TransferRate>,
    pub between_nodes: Option<TransferRate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Latency,
    Bandwidth,
}

/// A call's bytes are those that it sends or those that it receives, whichever are more.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TransferRate {
    pub calls: u64,
    pub mean_bytes: u64,
    pub mean_seconds: f64,
    pub bytes_per_second: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// Some ranks compute longer than the rest.
    #[default]
    Imbalance,
    /// One rank computes in a stretch that the rest skip.
    Serial,
    /// One rank does the job's file I/O.
    SerialIo,
    SmallIo,
    SmallMessages,
    Polling,
    Stall,
    /// More busy ranks or threads than the processors that they may use.
    Oversubscribed,
    MemoryGrowth,
    /// The threads of a rank wait for each other.
    IdleThreads,
    /// Ranks come late to their messages, at different moments.
    LateSender,
    /// The same at a collective.
    WaitAtCollective,
    /// Ranks work one after the other.
    Serialisation,
    Transfer,
    /// A rank that hands out work cannot keep up.
    Dispatcher,
}

impl FindingKind {
    /// A heading for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::Imbalance => "Load imbalance",
            Self::Serial => "Serial section",
            Self::SerialIo => "I/O through one rank",
            Self::SmallIo => "I/O in tiny pieces",
            Self::SmallMessages => "Flood of small messages",
            Self::Polling => "Heavy polling",
            Self::Stall => "Stall",
            Self::Oversubscribed => "Oversubscribed processors",
            Self::MemoryGrowth => "Growing memory",
            Self::IdleThreads => "Idle threads",
            Self::LateSender => "Late messages",
            Self::WaitAtCollective => "Waiting at a collective",
            Self::Serialisation => "One rank at a time",
            Self::Transfer => "Data transfer",
            Self::Dispatcher => "Overloaded dispatcher",
        }
    }
}

/// When the ranks of a finding compute longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    Always,
    ForAWhile,
    Repeatedly,
    InTurns,
}

/// Ranks that are stuck at the same site.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stall {
    pub ranks: RankSet,
    /// `in_call`, `polling`, or `computing` since the call returned.
    pub state: &'static str,
    pub call: String,
    pub site: Option<String>,
    /// Each rank that waits for one known peer, and that peer.
    pub waits_for: Vec<(u32, u32)>,
    /// When the last of the ranks got there.
    pub since_seconds: f64,
    /// How long they had all been there when they last wrote their status.
    pub seconds: f64,
    /// As in "rank 2 in MPI_Recv from 0 at solver.c:88 for 41 s".
    pub text: String,
}

/// The state of a job in which some ranks have waited for long.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Waiting {
    /// Whether no rank can go on.
    pub stalled: bool,
    /// The ranks that can.
    pub working_ranks: RankSet,
    /// As in "running, with rank 0 computing while the others wait".
    pub text: String,
}

impl Waiting {
    /// For a job that may have ended since.
    pub fn last_seen(&self) -> String {
        format!("Last seen {}.", self.text)
    }
}
