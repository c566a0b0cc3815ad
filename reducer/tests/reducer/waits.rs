//! The split of MPI time in simulated jobs, also where the nodes' clocks part.

use crate::jobs::{SECOND, simulation};
use rankfold_reducer::calls::Activity;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::simulation::ring::Ring;
use rankfold_reducer::simulation::{Simulation, Workload};
use rankfold_reducer::units::{Nanos, Rank, WindowNumber};
use rankfold_reducer::waits::{RankWaits, Split};
use rankfold_reducer::window::RankWindow;

const MICRO: i64 = 1000;

struct Job {
    ring: Ring,
    windows: i64,
    /// Of every clock but the root's.
    drift: f64,
}

impl Workload for Job {
    fn window(&self, _: Rank, _: WindowNumber) -> RankWindow {
        let (mut window, ring) = (RankWindow::default(), self.ring);
        let in_all_steps = |time: Nanos| Nanos(time.0 * i64::from(ring.steps));
        window.time.wall = SECOND;
        window.time.activities[Activity::PointToPoint as usize] = in_all_steps(ring.waiting + ring.transfer);
        if ring.has_collectives {
            window.time.activities[Activity::Collective as usize] = in_all_steps(ring.transfer);
        }
        window
    }

    fn waits(&self, rank: Rank, window: WindowNumber) -> RankWaits {
        let drift = if rank == Rank::ROOT { 0.0 } else { self.drift };
        let waits = self.ring.waits(rank, window, |time| time + Nanos::from_seconds(drift * time.seconds()));
        RankWaits { clock_error: Nanos(if drift == 0.0 { 0 } else { 2 * MICRO }), ..waits }
    }

    fn finish(&self, _: Rank) -> Nanos {
        Nanos(self.windows * SECOND.0 - 1)
    }
}

fn ring(ranks: u32, has_collectives: bool) -> Ring {
    Ring {
        ranks,
        interval: SECOND,
        steps: 8,
        waiting: Nanos(900 * MICRO),
        transfer: Nanos(300 * MICRO),
        has_collectives,
    }
}

/// Each window's microseconds for a rank and step. Each rank has a node of its own.
fn splits(job: &Job) -> Vec<Split> {
    let ranks = job.ring.ranks;
    let simulation = Simulation { layout: Layout::in_blocks(1, &[("app", ranks)]), ..simulation(ranks, "") };
    let windows = simulation.run(job).unwrap().windows;
    windows
        .into_iter()
        .map(|window| window.waits.unwrap().sum.all.times(1e6 / f64::from(ranks * job.ring.steps)))
        .collect()
}

#[test]
fn a_fixed_number_of_instances_splits_the_time_of_any_number_of_ranks() {
    for ranks in [2, 7, 600] {
        for split in splits(&Job { ring: ring(ranks, true), windows: 3, drift: 0.0 }) {
            assert!((split.waiting - 900.0).abs() < 1.0 && (split.transfer - 600.0).abs() < 1.0, "{ranks}: {split:?}");
        }
    }
}

#[test]
fn the_programs_collectives_keep_drifting_clocks_together() {
    // Uncorrected, the clocks would part by more than a call takes.
    let splits = splits(&Job { ring: ring(2, true), windows: 100, drift: 20e-6 });
    assert!(splits.iter().all(|split| (split.waiting - 900.0).abs() < 30.0), "{splits:?}");
}

#[test]
fn clocks_that_may_have_parted_too_far_are_not_compared() {
    let splits = splits(&Job { ring: ring(2, false), windows: 100, drift: 20e-6 });
    assert!(splits.iter().all(|split| (split.waiting - 900.0).abs() < 30.0), "{splits:?}");
    let short = Ring { waiting: Nanos(3 * MICRO), transfer: Nanos(2 * MICRO), ..ring(2, false) };
    let splits = self::splits(&Job { ring: short, windows: 3, drift: 20e-6 });
    assert!(splits.iter().all(|split| split.waiting + split.transfer < 0.01 && split.unsplit > 4.9), "{splits:?}");
}
