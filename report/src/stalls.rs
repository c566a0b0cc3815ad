//! Groups the ranks of a job that hangs by where they are stuck.

use crate::model::Stall;
use crate::rank_set::RankSet;
use crate::symbols::Symbols;
use crate::text::coarse_seconds;
use rankfold_archive::Run;
use rankfold_archive::records::{Ending, Status, ThreadState, ThreadStatus};
use rankfold_reducer::calls::{Activity, CallId, CallInfo, Role, Site};
use rankfold_reducer::units::Nanos;
use std::collections::BTreeMap;

/// A rank is stuck once it has been in one call or computation for this long.
pub(crate) const STUCK_AFTER: Nanos = Nanos::from_millis(1000);

/// A sentence lists each rank's peer only for a group up to this size.
const MAX_LISTED_PEERS: usize = 8;

#[derive(Default)]
struct Stuck {
    ranks: RankSet,
    waits_for: Vec<(u32, u32)>,
    since: Nanos,
    shortest: Option<Nanos>,
}

/// Smallest group first, as that is most often the cause. Empty unless some rank waits in a call.
pub fn find(run: &Run, symbols: &mut Symbols) -> Vec<Stall> {
    let statuses = run.statuses();
    if statuses.is_empty() {
        return Vec::new();
    }
    symbols.add_modules(run.modules());
    let mut groups: BTreeMap<(ThreadState, CallId, String), Stuck> = BTreeMap::new();
    let mut label = |site: Site| symbols.resolve(site).label.clone();
    for status in statuses.iter().filter(|status| status.ending != Some(Ending::Finalized)) {
        for thread in stuck_threads(status) {
            let group = groups.entry((thread.state, thread.call, label(thread.site))).or_default();
            let time = status.written - thread.since;
            group.ranks.insert(status.rank.0);
            group.waits_for.extend(
                thread.peer.filter(|_| thread.state != ThreadState::Computing).map(|peer| (status.rank.0, peer.0)),
            );
            group.since = group.since.max(thread.since);
            group.shortest = Some(group.shortest.map_or(time, |shortest| shortest.min(time)));
        }
    }
    if groups.keys().all(|(state, _, _)| *state == ThreadState::Computing) {
        return Vec::new();
    }
    let calls = &run.manifest().calls;
    let mut stalls: Vec<_> = groups
        .into_iter()
        .map(|((state, call, site), group)| stall(state, &calls[call.index()], site, group))
        .collect();
    stalls.sort_by(|left, right| (left.ranks.len(), &left.ranks).cmp(&(right.ranks.len(), &right.ranks)));
    stalls
}

/// The threads that wait. If none does, the one that last made a call: the rest are idle helpers.
pub(crate) fn stuck_threads(status: &Status) -> Vec<&ThreadStatus> {
    let is_stuck = |thread: &&ThreadStatus| status.written - thread.since >= STUCK_AFTER;
    let waiting: Vec<_> =
        status.threads.iter().filter(|thread| thread.state != ThreadState::Computing).filter(is_stuck).collect();
    if waiting.is_empty() {
        status.threads.iter().max_by_key(|thread| thread.since).filter(is_stuck).into_iter().collect()
    } else {
        waiting
    }
}

fn stall(state: ThreadState, call: &CallInfo, site: String, mut group: Stuck) -> Stall {
    group.waits_for.sort_unstable();
    group.waits_for.dedup();
    let (state_name, verb) = match state {
        ThreadState::InCall => ("in_call", "in"),
        ThreadState::Polling => ("polling", "polling with"),
        ThreadState::Computing => ("computing", "computing since"),
    };
    let seconds = group.shortest.unwrap_or_default().seconds();
    let (one_peer, each_peer) = peers(call, &group);
    let place = if site.is_empty() { String::new() } else { format!(" at {site}") };
    let text = format!(
        "{} {verb} {}{one_peer}{place} for {}{each_peer}",
        group.ranks.phrase(),
        call.name,
        coarse_seconds(seconds)
    );
    Stall {
        ranks: group.ranks,
        state: state_name,
        call: call.name.clone(),
        site: Some(site).filter(|site| !site.is_empty()),
        waits_for: group.waits_for,
        since_seconds: group.since.seconds(),
        seconds,
        text,
    }
}

/// The words that follow the call if all wait for one peer, or else those that end the sentence.
fn peers(call: &CallInfo, group: &Stuck) -> (String, String) {
    let preposition = match call.role {
        Role::Receive | Role::Probe | Role::SendReceive => "from",
        Role::Send | Role::RemoteAccess => "to",
        _ if call.activity == Activity::Collective => "with root",
        _ => "on rank",
    };
    let peers: RankSet = group.waits_for.iter().map(|(_, peer)| *peer).collect();
    if peers.is_empty() {
        Default::default()
    } else if peers.len() == 1 && group.waits_for.len() as u64 == group.ranks.len() {
        (format!(" {preposition} {peers}"), String::new())
    } else {
        let mut pairs: Vec<_> = group
            .waits_for
            .iter()
            .take(MAX_LISTED_PEERS)
            .map(|(rank, peer)| format!("{rank} {preposition} {peer}"))
            .collect();
        pairs.extend((group.waits_for.len() > MAX_LISTED_PEERS).then(|| "...".to_owned()));
        (String::new(), format!(" ({})", pairs.join(", ")))
    }
}
