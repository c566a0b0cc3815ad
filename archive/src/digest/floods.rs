//! How many small messages, collectives or one-sided accesses a rank starts, and what part of its time they take.

use super::costs::CallCost;
use crate::totals::{RankTotals, SiteTotals};
use rankfold_reducer::calls::{Activity, CallInfo, Role};
use rankfold_reducer::units::Nanos;

/// Below this size a message costs its latency rather than its bytes.
const SMALL_BYTES: u64 = 1024;
/// More time than this for each message is waiting, which fewer messages would not end.
const MOST_SECONDS_A_MESSAGE: f64 = 100e-6;
/// Where one call serves several sizes, moving this many bytes is taken to last as long as a message's latency.
const BYTES_A_LATENCY: f64 = 4096.0;

/// What some operations are expected to take, in latencies.
#[derive(Clone, Copy, Default)]
struct Effort {
    small: f64,
    all: f64,
}

impl Effort {
    fn of(site: &SiteTotals) -> Self {
        let mut effort = Self::default();
        for (sizes, count) in site.sizes.buckets() {
            let latencies = count as f64 * (1.0 + *sizes.start() as f64 / BYTES_A_LATENCY);
            effort.absorb(Self { small: if *sizes.end() < SMALL_BYTES { latencies } else { 0.0 }, all: latencies });
        }
        effort
    }

    fn absorb(&mut self, other: Self) {
        (self.small, self.all) = (self.small + other.small, self.all + other.all);
    }

    /// The small operations' part of a time that all of them share.
    fn small_part(self, seconds: f64) -> f64 {
        (seconds * self.small / self.all.max(1.0)).min(self.small * MOST_SECONDS_A_MESSAGE)
    }
}

pub(super) fn small_operations(totals: &RankTotals, calls: &[CallInfo], activity: Activity) -> CallCost {
    let mut cost = CallCost { rank: totals.rank, ..CallCost::default() };
    let sites = totals.sites.iter().map(|site| (site, &calls[site.call.index()]));
    let tests = sites.clone().filter(|(_, call)| call.role == Role::Complete);
    let testing: Nanos = tests.map(|(site, _)| site.failed_poll_time).sum();
    let sites = sites.filter(|(_, call)| call.activity == activity && call.role != Role::Complete);
    for (site, call) in sites.clone() {
        if site.counters.bytes_out > 0 || matches!(call.role, Role::Send | Role::Collective | Role::RemoteAccess) {
            let (mut operations, mut most_bytes) = (0u64, 0u64);
            for (sizes, count) in site.sizes.buckets().filter(|(sizes, _)| *sizes.end() < SMALL_BYTES) {
                operations = operations.saturating_add(count);
                most_bytes = most_bytes.saturating_add(count.saturating_mul(*sizes.end()));
            }
            cost.add(site, operations, most_bytes.min(site.counters.bytes_out.max(site.counters.bytes_in)), operations);
        }
    }
    if activity == Activity::PointToPoint {
        // A send to `MPI_PROC_NULL` is no message.
        let messages = totals.peers.iter().map(|peer| peer.messages).fold(0, u64::saturating_add);
        cost.operations = cost.operations.min(messages);
    }
    let whole = totals.run.time.of(activity).seconds();
    let seconds =
        small_seconds(sites, whole, testing.seconds()).min(whole).min(cost.operations as f64 * MOST_SECONDS_A_MESSAGE);
    CallCost { time: Nanos::from_seconds(seconds), ..cost }
}

/// `whole` is the time of these sites, and of the waits and tests for their requests. `testing` is that of tests in vain.
fn small_seconds<'a>(sites: impl Iterator<Item = (&'a SiteTotals, &'a CallInfo)>, whole: f64, testing: f64) -> f64 {
    let (mut all, mut requests) = (Effort::default(), Effort::default());
    let (mut at_own_sites, mut without_sizes, mut completing) = (0.0, 0.0, whole);
    for (site, call) in sites {
        let (effort, seconds) = (Effort::of(site), site.counters.time.seconds());
        completing -= seconds;
        // Probes and fences serve the operations of other sites.
        without_sizes += if effort.all == 0.0 { seconds } else { 0.0 };
        at_own_sites += effort.small_part(seconds);
        all.absorb(effort);
        if makes_requests(call) {
            requests.absorb(effort);
        }
    }
    // A program may test in vain for as long as it likes, so that counts only if it can be for little but the flood.
    let is_for_flood = requests.small >= all.small / 4.0 && requests.small >= 0.9 * requests.all;
    completing -= if is_for_flood { 0.0 } else { testing };
    at_own_sites + all.small_part(without_sizes) + requests.small_part(completing.max(0.0))
}

fn makes_requests(CallInfo { name, role, .. }: &CallInfo) -> bool {
    matches!(role, Role::Prepare | Role::Start | Role::RemoteAccess) || name.starts_with("MPI_I")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::totals::PeerTotals;
    use rankfold_reducer::calls::CallId;
    use rankfold_reducer::units::Rank;

    const SMALL: (u64, u64) = (8, 20_000);
    const LARGE: (u64, u64) = (32 << 20, 200);

    /// A call, the sizes and counts of its messages, and its milliseconds. All of a test's are in vain.
    type Site<'a> = (&'a str, &'a [(u64, u64)], i64);

    fn millis_of_flood(sites: &[Site<'_>]) -> i64 {
        let (mut totals, mut calls) = (RankTotals::default(), Vec::new());
        totals.peers.push(PeerTotals { peer: Rank(1), messages: u64::MAX, bytes: 0 });
        for (name, sizes, millis) in sites {
            let (mut site, time) = (SiteTotals::default(), Nanos::from_millis(*millis));
            (site.call, site.counters.time) = (CallId(calls.len() as u16), time);
            site.failed_poll_time = if *name == "MPI_Test" { time } else { Nanos::ZERO };
            sizes.iter().for_each(|(size, count)| site.sizes.add(*size, *count));
            let role = if sizes.is_empty() { Role::Complete } else { Role::Send };
            calls.push(CallInfo { name: (*name).into(), activity: Activity::PointToPoint, role });
            totals.run.time.activities[Activity::PointToPoint as usize] += time;
            totals.sites.push(site);
        }
        (small_operations(&totals, &calls, Activity::PointToPoint).time.seconds() * 1e3).round() as i64
    }

    #[test]
    fn the_time_of_a_few_large_messages_is_not_given_to_many_small_ones() {
        assert_eq!(millis_of_flood(&[("MPI_Send", &[SMALL], 7), ("MPI_Send", &[LARGE], 850)]), 7);
        assert_eq!(
            millis_of_flood(&[("MPI_Send", &[SMALL], 7), ("MPI_Isend", &[LARGE], 0), ("MPI_Wait", &[], 850)]),
            7
        );
        assert_eq!(millis_of_flood(&[("MPI_Send", &[SMALL, LARGE], 857)]), 10);
        assert_eq!(millis_of_flood(&[("MPI_Isend", &[SMALL, LARGE], 0), ("MPI_Wait", &[], 857)]), 10);
    }

    #[test]
    fn waits_and_tests_count_if_the_flood_is_of_requests() {
        for completion in ["MPI_Wait", "MPI_Test"] {
            assert_eq!(millis_of_flood(&[("MPI_Isend", &[SMALL], 5), (completion, &[], 300)]), 305);
        }
        assert_eq!(
            millis_of_flood(&[("MPI_Send", &[SMALL], 7), ("MPI_Isend", &[(8, 900)], 0), ("MPI_Test", &[], 800)]),
            7
        );
        assert_eq!(millis_of_flood(&[("MPI_Isend", &[SMALL, (8192, 9000)], 0), ("MPI_Test", &[], 800)]), 0);
    }
}
