//! What an entry means for the matching of messages and collectives. The library and the replay read it alike.

use crate::chunk::Kind;
use crate::definitions::{Communicator, RankRun};
use rankfold_reducer::calls::{Activity, CallInfo, Role};
use rankfold_reducer::waits::mix;

/// The tags between two ranks share this many lanes. It is prime, so that tags in round steps spread over all.
pub const LANES: u32 = 61;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// It has nobody to wait for.
    #[default]
    Nothing,
    /// It may wait, but for whom is not recorded.
    Unknown,
    /// These four begin and end in one call.
    Send,
    Receive,
    Probe,
    Collective,
    /// These four start a request.
    PostSend,
    PostReceive,
    PostBoth,
    PostCollective,
    FailedPolls,
    /// A wait or test. Its details are the four below.
    Complete,
    SendDone,
    ReceiveDone,
    OtherDone,
    Abandoned,
}

impl Effect {
    pub fn may_wait(self) -> bool {
        matches!(self, Self::Send | Self::Receive | Self::Probe | Self::Collective | Self::Complete)
    }

    pub fn posts(self) -> bool {
        matches!(self, Self::PostSend | Self::PostReceive | Self::PostBoth | Self::PostCollective)
    }

    /// Whether it is the moment at which a rank counts a message or collective.
    pub fn takes_number(self) -> bool {
        let is_counted = matches!(self, Self::Send | Self::Receive | Self::ReceiveDone | Self::Collective);
        is_counted || self.posts() && self != Self::PostReceive
    }
}

/// What is known of a call from its name.
#[derive(Clone, Copy, Debug)]
pub struct Manner {
    role: Role,
    activity: Activity,
    /// It makes a communicator, together with all members of another.
    makes_communicator: bool,
    /// If it moves any data or is a barrier, no member leaves before the last has come.
    is_all_to_all: bool,
    is_barrier: bool,
    pub is_from_root: bool,
    /// No later probe finds the message that this one has found.
    pub takes_message: bool,
}

impl Manner {
    pub fn of(CallInfo { name, activity, role }: &CallInfo) -> Self {
        let is_among = |names: &[&str]| name.strip_prefix("MPI_").is_some_and(|name| names.contains(&name));
        Self {
            role: *role,
            activity: *activity,
            makes_communicator: is_among(&[
                "Comm_dup",
                "Comm_dup_with_info",
                "Comm_create",
                "Comm_split",
                "Comm_split_type",
                "Cart_create",
                "Cart_sub",
                "Graph_create",
                "Dist_graph_create",
                "Dist_graph_create_adjacent",
            ]),
            is_all_to_all: is_among(&["Allreduce", "Allgather", "Alltoall", "Reduce_scatter_block"]),
            takes_message: is_among(&["Mprobe", "Improbe"]),
            is_barrier: is_among(&["Barrier"]),
            is_from_root: is_among(&["Bcast", "Ibcast", "Scatter", "Iscatter", "Scatterv", "Iscatterv"]),
        }
    }

    /// Whether its time can be split into waiting and transfer.
    pub fn is_communication(self) -> bool {
        matches!(self.activity, Activity::PointToPoint | Activity::Collective)
    }

    pub fn is_probe(self) -> bool {
        self.role == Role::Probe
    }

    pub fn synchronises(self, bytes: u64) -> bool {
        self.is_barrier || self.is_all_to_all && bytes > 0
    }

    /// Persistent collectives are counted together, whichever call starts them.
    pub fn starts_requests(self) -> bool {
        self.role == Role::Start
    }

    #[inline]
    pub fn effect(self, kind: Kind, request: u32) -> Effect {
        let by_request = |blocking, posting| if request == 0 { blocking } else { posting };
        match (kind, self.role) {
            _ if !self.is_communication() && kind.is_detail() => Effect::Unknown,
            _ if !self.is_communication() => Effect::Nothing,
            (Kind::Call | Kind::Nested, Role::Send) => by_request(Effect::Send, Effect::PostSend),
            (Kind::Call | Kind::Nested, Role::Receive) => by_request(Effect::Receive, Effect::PostReceive),
            (Kind::Call | Kind::Nested, Role::SendReceive) => by_request(Effect::Send, Effect::PostBoth),
            (Kind::Call | Kind::Nested, Role::Collective) => by_request(Effect::Collective, Effect::PostCollective),
            (Kind::Call | Kind::Nested, _) if self.makes_communicator => Effect::Collective,
            (Kind::Call, Role::Probe) => Effect::Probe,
            (Kind::Call, Role::Complete) => Effect::Complete,
            (Kind::Call, Role::Other) if self.activity == Activity::Collective => Effect::Unknown,
            (Kind::FailedPolls, _) => Effect::FailedPolls,
            (Kind::Received, _) => Effect::Receive,
            (Kind::SendStarted, _) => Effect::PostSend,
            (Kind::ReceiveStarted, _) => Effect::PostReceive,
            (Kind::OtherStarted, _) => Effect::PostCollective,
            (Kind::SendDone, _) => Effect::SendDone,
            (Kind::ReceiveDone, _) => Effect::ReceiveDone,
            (Kind::OtherDone, _) => Effect::OtherDone,
            (Kind::Abandoned, _) => Effect::Abandoned,
            _ => Effect::Nothing,
        }
    }
}

/// A communicator as all its members see it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Team {
    /// A checksum.
    pub id: u32,
    /// With the remote group.
    pub size: u32,
}

impl Team {
    pub fn of(Communicator { members, remote, ordinal, sample }: &Communicator) -> Self {
        let listed = |runs: &[RankRun]| runs.iter().fold(0, |sum: u32, run| sum.saturating_add(run.count));
        let sizes = sample.map_or([listed(members), listed(remote)], |sample| [sample.size, sample.remote_size]);
        let side = |runs: &[RankRun], size| {
            mix(runs.iter().flat_map(|run| [run.first as u32, run.stride as u32, run.count]).chain([size]))
        };
        // A sum, because the two sides of an inter-communicator have the groups swapped.
        let id = mix([side(members, sizes[0]).wrapping_add(side(remote, sizes[1])), *ordinal]);
        Self { id, size: sizes[0].saturating_add(sizes[1]) }
    }
}
