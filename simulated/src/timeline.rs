//! The decided windows of a simulated run: one cluster for each behaviour.

use crate::behaviour::{self, Behaviour};
use crate::file::RunFile;
use crate::program::{self, Work};
use crate::{INTERVAL, Simulation, detail};
use rankfold_archive::frame::Framer;
use rankfold_archive::records::Record;
use rankfold_reducer::calls::{Activity, Counters};
use rankfold_reducer::decided::{Cluster, DecidedWindow, Load, MetCondition, MetricValue, RankProfile};
use rankfold_reducer::features::Point;
use rankfold_reducer::units::{Nanos, Rank, WindowNumber};
use rankfold_reducer::window::{RankWindow, Stretch};
use std::collections::BTreeMap;
use std::io;

pub const METRICS: &str = "wait_share = sum(time(\"MPI_Allreduce\")) / sum(wall)\n\
                           ranks = sum(1) by cluster\n\
                           alert when mean(compute) / max(compute) < 0.5";

/// What the totals and the traces have to agree with.
pub struct History {
    /// For each rank.
    pub compute: Vec<Nanos>,
    pub represented: BTreeMap<Rank, Vec<(u32, Work)>>,
}

/// The ranks that behave alike in one window.
struct Group {
    representative: Rank,
    size: u64,
    counters: RankWindow,
}

pub fn write_windows(simulation: &Simulation, file: &mut RunFile, framer: &mut Framer) -> io::Result<History> {
    let mut random = fastrand::Rng::with_seed(simulation.seed);
    let mut history = History { compute: vec![Nanos::ZERO; simulation.ranks as usize], represented: BTreeMap::new() };
    let mut latest = [Rank::ROOT; Behaviour::ALL.len()];
    for window in 0..simulation.windows {
        let ranks = behaviour::assign(simulation, window, &mut random);
        let mut sizes = [0; Behaviour::ALL.len()];
        ranks.iter().for_each(|behaviour| sizes[*behaviour as usize] += 1);
        let present: Vec<_> = Behaviour::ALL.into_iter().filter(|behaviour| sizes[*behaviour as usize] > 0).collect();

        let mut groups = Vec::new();
        let mut cluster_and_compute = [(0, Nanos::ZERO); Behaviour::ALL.len()];
        for (cluster, &behaviour) in present.iter().enumerate() {
            let representative = &mut latest[behaviour as usize];
            if ranks[representative.index()] != behaviour {
                let last = ranks.iter().rposition(|other| *other == behaviour).expect("the behaviour is present");
                *representative = Rank(last as u32);
            }
            let work = behaviour.work(&present, simulation.steps);
            history.represented.entry(*representative).or_default().push((window, work));
            cluster_and_compute[behaviour as usize] = (cluster as u8, work.compute);
            let size = sizes[behaviour as usize];
            let mut counters = work.counters();
            if behaviour == Behaviour::Hot && simulation.hot_stretches > 1 {
                move_excess(simulation, window, &mut counters);
            }
            groups.push(Group { representative: *representative, size, counters });
        }
        let mut membership = Vec::with_capacity(ranks.len());
        for (behaviour, total) in ranks.iter().zip(&mut history.compute) {
            let (cluster, compute) = cluster_and_compute[*behaviour as usize];
            membership.push(cluster);
            *total += compute;
        }
        file.record(&Record::Window(Box::new(decide(window, &groups, membership))), framer)?;
    }
    Ok(history)
}

/// Gives the hot spot's excess, a third of its computation, a stretch that depends on the window.
fn move_excess(simulation: &Simulation, window: u32, counters: &mut RankWindow) {
    let hot = simulation.hot_windows();
    let number = u64::from(window - hot.start) * u64::from(simulation.hot_stretches) / hot.len() as u64;
    let (from, to) = (detail::site(number as u32), detail::site(number as u32 + 1));
    let time = Nanos(counters.stretches[0].time.0 / 3);
    counters.stretches[0].time -= time;
    counters.stretches.push(Stretch { from, to, time });
}

fn decide(window: u32, groups: &[Group], membership: Vec<u8>) -> DecidedWindow {
    let ranks = membership.len() as i64;
    let mean = |of: fn(&RankWindow) -> Nanos| {
        Nanos(groups.iter().map(|group| of(&group.counters).0 * group.size as i64).sum::<i64>() / ranks)
    };
    let busiest = groups.iter().max_by_key(|group| group.counters.time.compute()).expect("there is a rank");
    let load = Load {
        mean_compute: mean(|rank| rank.time.compute()),
        max_compute: busiest.counters.time.compute(),
        busiest: busiest.representative,
        mean_mpi: mean(|rank| rank.time.mpi()),
        mean_io: mean(|rank| rank.time.io()),
        max_wall: INTERVAL,
    };
    let mut calls = BTreeMap::<_, Counters>::new();
    for Group { size, counters, .. } in groups {
        for (call, each) in &counters.calls {
            calls.entry(*call).or_default().absorb(&Counters {
                count: each.count * size,
                time: Nanos(each.time.0 * *size as i64),
                bytes_out: each.bytes_out * size,
                bytes_in: each.bytes_in * size,
            });
        }
    }
    let wait_share = mean(|rank| rank.time.of(Activity::Collective)).seconds() / INTERVAL.seconds();
    let sizes = groups.iter().enumerate().map(|(cluster, group)| (cluster.to_string(), Some(group.size as f64)));
    let alert = METRICS.lines().last().filter(|_| load.mean_compute + load.mean_compute < load.max_compute);
    let first = WindowNumber(window.into());
    DecidedWindow {
        waits: None,
        first,
        intervals: 1,
        start: first.start(INTERVAL),
        end: first.next().start(INTERVAL),
        clusters: groups.iter().map(cluster).collect(),
        membership,
        load,
        calls,
        calls_truncated: false,
        busiest_usage: Default::default(),
        growing: Default::default(),
        metrics: vec![
            ("wait_share".into(), MetricValue::Job(Some(wait_share))),
            ("ranks".into(), MetricValue::Groups(sizes.collect())),
        ],
        conditions_met: Some(Vec::from_iter(alert.map(|_| MetCondition { alert: 0, has_fired: true }))),
        alerts: alert.map(String::from).into_iter().collect(),
    }
}

fn cluster(group: &Group) -> Cluster {
    let profile = RankProfile::of(&group.counters, &program::calls());
    let features = Point::of(&profile, INTERVAL, 1, false).features();
    Cluster {
        representative: group.representative,
        low: features,
        high: features,
        conduct: profile,
        ..Cluster::default()
    }
}
