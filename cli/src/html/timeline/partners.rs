//! Says whom a call dealt with, as in "to 12, from 10" or "root 0".

use crate::events::join::Joined;
use rankfold_archive::chunk::Kind;
use rankfold_reducer::calls::{CallInfo, Role};
use rankfold_reducer::units::Rank;
use rankfold_report::rank_set::RankSet;

const RANK_LIST_WIDTH: usize = 48;

/// What a rank is to a call, in the order in which they are named.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    Destination,
    Source,
    Root,
    Target,
    Other,
}

impl Relation {
    /// Of the peer that a call names.
    fn in_call(role: Role) -> Self {
        match role {
            Role::Send | Role::SendReceive => Self::Destination,
            Role::Receive | Role::Probe => Self::Source,
            Role::Collective => Self::Root,
            Role::RemoteAccess => Self::Target,
            _ => Self::Other,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Destination => "to",
            Self::Source => "from",
            Self::Root => "root",
            Self::Target => "target",
            Self::Other => "with",
        }
    }
}

/// A wait has the partners of the requests that it completed. Empty if the call had none.
pub fn of_call(joined: &Joined, calls: &[CallInfo]) -> Box<str> {
    let event = &joined.event;
    let of_details = event.details.iter().map(|detail| match detail.kind {
        Kind::SendStarted | Kind::SendDone => (Relation::Destination, detail.peer),
        Kind::Received | Kind::ReceiveStarted | Kind::ReceiveDone => (Relation::Source, detail.peer),
        Kind::Abandoned => (Relation::Other, None),
        _ => (Relation::in_call(calls[detail.call.index()].role), detail.peer),
    });
    let role = calls[event.call.index()].role;
    let named = joined.named_peer.filter(|_| !matches!(role, Role::Start | Role::Complete) || event.details.is_empty());
    words(of_details.chain([(Relation::in_call(role), named), (Relation::Source, joined.source)]))
}

/// A status names the rank that a call waits for, which for a send-and-receive is the source.
pub fn of_unfinished(role: Role, peer: Option<Rank>) -> Box<str> {
    words([(if role == Role::SendReceive { Relation::Source } else { Relation::in_call(role) }, peer)])
}

fn words(partners: impl IntoIterator<Item = (Relation, Option<Rank>)>) -> Box<str> {
    let mut known: Vec<_> = partners.into_iter().filter_map(|(relation, rank)| Some((relation, rank?.0))).collect();
    known.sort_unstable();
    let phrases = known.chunk_by(|a, b| a.0 == b.0).map(|alike| {
        let ranks: RankSet = alike.iter().map(|(_, rank)| *rank).collect();
        format!("{} {}", alike[0].0.word(), ranks.brief(RANK_LIST_WIDTH))
    });
    phrases.collect::<Vec<_>>().join(", ").into()
}
