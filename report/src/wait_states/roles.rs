//! Recognises dispatchers, I/O servers and the parts of a coupled job by what the ranks do.

use crate::model::{Role, RoleKind};
use crate::rank_set::RankSet;
use rankfold_archive::digest::{Digest, RankRow};
use rankfold_reducer::layout::Layout;
use std::collections::BTreeMap;

/// A server is idle if it computes for less than this share of the mean rank's time.
const IDLE: f64 = 0.25;
const MOST_PARTS: usize = 8;

pub(crate) fn of(digest: &Digest, layout: &Layout) -> Vec<Role> {
    let ranks = layout.node_of.len() as u64;
    if digest.ranks.len() < ranks.max(2) {
        return Vec::new();
    }
    let (mut compute, mut written, mut talkative, mut replies) = (0.0, 0.0, 0, false);
    for row in digest.ranks.iter() {
        let Some(waits) = row.waits else { return Vec::new() };
        compute += row.profile.time.compute().seconds();
        written += row.profile.written as f64;
        talkative += u64::from(waits.partners > 1);
        replies |= waits.replies;
    }
    let is_idle = |row: &RankRow| row.profile.time.compute().seconds() < IDLE * compute / ranks as f64;
    // Each pass decodes every rank's row, so none is made for a role that no rank can have.
    let minority = |may_exist: bool, is_one: &dyn Fn(&RankRow) -> bool| {
        let found = || RankSet::from_iter(digest.ranks.iter().filter(is_one).map(|row| row.rank.0));
        may_exist.then(found).filter(|found| (1..=ranks / 2).contains(&found.len()))
    };

    let writes_for_others = |row: &RankRow| {
        is_idle(row)
            && row.profile.written as f64 > written / ranks as f64
            && row.profile.received >= row.profile.written / 2
    };
    let io_servers = minority(written > 0.0, &writes_for_others).filter(|servers| {
        let theirs =
            digest.ranks.iter().filter(|row| servers.contains(row.rank.0)).map(|row| row.profile.written as f64);
        theirs.sum::<f64>() >= 0.8 * written
    });
    let answers = |row: &RankRow| {
        // One that asks its workers in a fixed order is known only by being the idle centre of a star.
        let is_hub = |partners| partners >= 2 && talkative == 1 && is_idle(row);
        !io_servers.as_ref().is_some_and(|servers| servers.contains(row.rank.0))
            && row.waits.is_some_and(|waits| {
                waits.replies
                    && u64::from(waits.partners) >= 2.min(ranks - 1)
                    && (waits.takes_any || is_hub(waits.partners))
            })
    };
    // Workers talk to their dispatchers alone.
    let dispatchers = minority(replies, &answers).filter(|dispatchers| {
        let is_worker = |row: &RankRow| row.waits.is_some_and(|waits| u64::from(waits.partners) <= dispatchers.len());
        2 * digest.ranks.iter().filter(is_worker).count() as u64 >= ranks - dispatchers.len()
    });

    let servers = [(RoleKind::Dispatcher, dispatchers), (RoleKind::IoServer, io_servers)];
    let mut roles: Vec<_> =
        servers.into_iter().filter_map(|(role, ranks)| Some(Role { role, ranks: ranks? })).collect();
    if roles.is_empty() {
        roles.extend(parts(digest, layout).into_iter().map(|ranks| Role { role: RoleKind::Part, ranks }));
    }
    roles
}

/// Ranks that run different programs, or different code with collectives of their own.
fn parts(digest: &Digest, layout: &Layout) -> Vec<RankSet> {
    let mut parts = BTreeMap::<_, (Vec<u32>, _)>::new();
    for row in digest.ranks.iter() {
        let team = row.waits.filter(|_| layout.programs.len() == 1).map(|waits| waits.team);
        let (ranks, site) =
            parts.entry((layout.program_of[row.rank.index()], team)).or_insert((Vec::new(), row.longest_compute));
        ranks.push(row.rank.0);
        if team.is_some() && *site != row.longest_compute || parts.len() > MOST_PARTS {
            return Vec::new();
        }
    }
    let is_alone = |site| parts.values().filter(|(_, other)| other == site).count() == 1;
    let differ = layout.programs.len() > 1 || parts.values().all(|(_, site)| is_alone(site));
    let mut parts: Vec<_> = parts.into_values().map(|(ranks, _)| RankSet::from_iter(ranks)).collect();
    parts.sort();
    if differ && parts.len() > 1 { parts } else { Vec::new() }
}

/// The ranks that are meant to wait.
pub(crate) fn servers(roles: &[Role]) -> RankSet {
    RankSet::from_iter(roles.iter().filter(|role| role.role != RoleKind::Part).flat_map(|role| role.ranks.iter()))
}
