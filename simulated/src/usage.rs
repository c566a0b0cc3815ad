//! The kernel's figures of a simulated rank that has a processor of its own.

use crate::Simulation;
use rankfold_archive::totals::RankTotals;
use rankfold_reducer::units::Nanos;
use rankfold_reducer::usage::{Figure, Kind};

pub fn add(simulation: &Simulation, totals: &mut RankTotals) {
    let mut random = fastrand::Rng::with_seed(simulation.seed ^ u64::from(totals.rank.0));
    let (time, usage) = (totals.run.time, &mut totals.run.usage);
    let wall = time.wall.0 as u64;
    for figure in Figure::ALL {
        let most = if figure.kind() == Kind::Time { wall / 1000 } else { 1 << 30 };
        usage.set(*figure, Some(random.u64(..=most)));
    }
    let off: Nanos = [Figure::Runqueue, Figure::Blocked].into_iter().filter_map(|figure| usage.time(figure)).sum();
    usage.set_time(Figure::Cpu, Some(time.wall - off));
    usage.set_time(Figure::ComputeCpu, Some(time.compute() - off));
    [Figure::ThreadTime, Figure::ThreadWork]
        .into_iter()
        .for_each(|figure| usage.set_time(figure, Some(time.compute())));
    usage.set(Figure::Cpus, Some(1));
    let cpus = [totals.rank.0 % simulation.ranks_per_node].into_iter().collect();
    totals.placement.add(&cpus, Nanos::ZERO, time.wall, usage);
}
