//! Works out how long each sampled call waited, and for whom, once its instances have reached the root.

use super::instances::{Instance, Instances, Reason, Stamp, Waiter};
use super::sums::{LARGE_BYTES, Link, WindowWaits};
use super::{own_delay, waiting_shares};
use crate::layout::Layout;
use crate::spots::{Spot, Spots};
use std::collections::BTreeMap;

/// Two clocks are compared only for a call that is this many times as long as their error.
const TRUSTED: f64 = 4.0;

pub(super) struct MatchedCall {
    pub waiter: Waiter,
    /// In seconds. It is a lower bound unless `known` is 1.
    pub waited: f64,
    /// The share of the call's partners that were heard.
    pub known: f64,
    late: Stamp,
    reason: Reason,
}

fn is_same_node(layout: &Layout, one: &Stamp, other: &Stamp) -> bool {
    layout.node_of.get(one.rank.index()) == layout.node_of.get(other.rank.index())
}

/// `None` if a side is missing, the sides do not fit, or the clocks cannot tell.
fn match_part(instance: &Instance, layout: &Layout) -> Option<MatchedCall> {
    let (waiter, arrival) = instance.waiter.zip(instance.arrival)?;
    let (start, late, span) = (waiter.stamp, arrival.stamp, f64::from(waiter.span));
    let (mut lateness, mut error) = ((late.time - start.time).seconds(), f64::from(start.error + late.error));
    let skew = f64::from(late.origin.wrapping_sub(start.origin) as i32) / 1e9;
    // The last of a collective's members was chosen by the root's clock, even if it shares this rank's.
    if instance.expected == 1 && is_same_node(layout, &start, &late) && skew.abs() <= error {
        (lateness, error) = (lateness + skew, 0.0);
    }
    let waited = if TRUSTED * error > span {
        instance.synchronises.then(|| f64::from(waiter.time - instance.shortest))?
    } else if lateness > span + error {
        // A send may end before its partner comes, and a receive cannot. A long collective that does may have waited
        // for some other member, unless it has a second instance for its root.
        let is_clear = waiter.class.length == 0 || waiter.parts > 1;
        (instance.reason == Reason::LateReceiver || instance.reason == Reason::Collective && is_clear).then_some(0.0)?
    } else {
        let (polled, own) = (f64::from(waiter.polled), f64::from(waiter.time - waiter.polled));
        let [of_polls, of_call] = waiting_shares(lateness, span - own, own);
        of_polls * polled + of_call * own
    };
    let known = (f64::from(arrival.ranks) / f64::from(instance.expected.max(1))).min(1.0);
    Some(MatchedCall { waiter, waited: waited.max(0.0), known, late, reason: instance.reason })
}

pub(super) fn match_calls(instances: &Instances, layout: &Layout) -> Vec<MatchedCall> {
    let mut calls = BTreeMap::<_, MatchedCall>::new();
    for part in instances.list.iter().filter_map(|instance| match_part(instance, layout)) {
        let (stamp, share) = (part.waiter.stamp, part.known / f64::from(part.waiter.parts.max(1)));
        let before = calls.remove(&(stamp.rank, stamp.time));
        let known = before.as_ref().map_or(0.0, |before| before.known) + share;
        let precedence = |call: &MatchedCall| {
            // A partner that both sends and receives late is a late sender.
            call.waited * if call.reason == Reason::LateSender { 1.05 } else { 1.0 }
        };
        let longest = before.filter(|before| precedence(before) > precedence(&part)).unwrap_or(part);
        calls.insert(
            (stamp.rank, stamp.time),
            MatchedCall { known: if known > 0.9999 { 1.0 } else { known }, ..longest },
        );
    }
    calls.into_values().collect()
}

/// What the timeline keeps of the calls. The sums over the ranks come later.
pub(super) fn describe(calls: &[MatchedCall], layout: &Layout) -> WindowWaits {
    let (mut waits, mut links, mut spots) = (WindowWaits::default(), BTreeMap::new(), [Vec::new(), Vec::new()]);
    for MatchedCall { waiter, waited, known, late, reason } in calls {
        let (start, time) = (&waiter.stamp, f64::from(waiter.time));
        // What moves between polls that are far apart takes no MPI time.
        if *known == 1.0 && waiter.time >= waiter.span / 2.0 {
            let is_within =
                if *reason == Reason::Collective { layout.nodes.len() <= 1 } else { is_same_node(layout, start, late) };
            let is_large = waiter.bytes >= LARGE_BYTES as f32;
            waits.transfers[usize::from(!is_within)][usize::from(is_large)].add(waiter.bytes, (time - waited) as f32);
        }
        // Unless it explains most of the call, a partner that was not heard may have been later still.
        if *waited <= 0.0 || late.rank == start.rank || *known < 1.0 && *waited < time / 2.0 {
            continue;
        }
        let delay = own_delay(*waited, late.work.into(), start.work.into());
        let new = Link {
            waiter: start.rank,
            call: start.call,
            site: start.site,
            late: late.rank,
            late_call: late.call,
            late_site: late.site,
            reason: *reason,
            waited: 0.0,
            delay: 0.0,
        };
        let link = links.entry((start.rank, start.site, late.rank, late.site, *reason)).or_insert(new);
        (link.waited, link.delay) = (link.waited + *waited as f32, link.delay + delay as f32);

        let weight = (waited / f64::from(late.work)).min(1.0);
        for (side, stamp, weight) in [(0, late, weight), (1, start, weight * delay / waited)] {
            let seconds = stamp.spot.seconds * weight as f32;
            spots[side].extend((seconds > 0.0).then_some(Spot { seconds, ..stamp.spot }));
        }
    }
    waits.links = links.into_values().collect();
    waits.links.sort_by(|left, right| right.waited.total_cmp(&left.waited));
    waits.links.truncate(WindowWaits::MOST_LINKS);
    waits.spots = spots.map(Spots::of_rank);
    waits
}
