//! Which ranks are slow in one window, and how they differ from the rest.

use super::hot_functions::SpotContrast;
use super::imbalance::Contrast;
use super::stretches::{Excess, Weighted};
use crate::rank_set::blocks;
use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::usage::UsageSum;

pub(super) struct Sides {
    pub slow: Slow,
    pub excess: Excess,
    pub contrast: Contrast,
    pub spots: SpotContrast,
    /// How much less than the whole window the mean rank recorded, in seconds.
    pub unrecorded: f64,
}

pub(super) struct Slow {
    /// Ascending, and never empty.
    pub ranks: Vec<u32>,
    /// For each rank of the job, whether it is one of them.
    pub flags: Vec<bool>,
}

impl Sides {
    pub fn of(window: &DecidedWindow) -> Self {
        let load = &window.load;
        let halfway = (load.mean_compute + load.max_compute).seconds() / 2.0;
        let mut is_slow = [false; 256];
        for (flag, cluster) in is_slow.iter_mut().zip(&window.clusters) {
            *flag = cluster.conduct.time.compute().seconds() >= halfway;
        }
        let mut sizes = [0u32; 256];
        let mut slow = Vec::new();
        for (ranks, cluster) in blocks(&window.membership) {
            sizes[usize::from(cluster)] += ranks.len() as u32;
            if is_slow[usize::from(cluster)] {
                slow.extend(ranks);
            } else if ranks.contains(&load.busiest.0) {
                slow.push(load.busiest.0);
            }
        }
        if slow.len() == window.membership.len() {
            // The clusters are too wide to tell, but the busiest rank is known exactly.
            slow = vec![load.busiest.0];
        }
        let mut flags = vec![false; window.membership.len()];
        slow.iter().for_each(|rank| flags[*rank as usize] = true);
        let slow = Slow { ranks: slow, flags };

        let clusters = || window.clusters.iter().zip(is_slow).zip(sizes.map(f64::from));
        let side = |wanted: bool| -> Vec<Weighted> {
            let on_side = clusters().filter(|((_, is_slow), _)| *is_slow == wanted);
            on_side.map(|((cluster, _), size)| (&cluster.conduct.stretches[..], size)).collect()
        };
        let unrecorded: f64 =
            clusters().map(|((cluster, _), size)| (load.max_wall - cluster.conduct.time.wall).seconds() * size).sum();
        let excess = match (side(true), side(false)) {
            (slow, rest) if slow.is_empty() => Excess::between(&rest, &[]),
            (slow, rest) => Excess::between(&slow, &rest),
        };
        let (contrast, spots) = (contrast(window, &is_slow), SpotContrast::of(window, &is_slow));
        Self { slow, excess, contrast, spots, unrecorded: unrecorded / window.membership.len() as f64 }
    }
}

fn contrast(window: &DecidedWindow, is_slow: &[bool]) -> Contrast {
    let (mut slow, mut typical, mut next) = (UsageSum::default(), UsageSum::default(), 0f64);
    for (cluster, is_slow) in window.clusters.iter().zip(is_slow) {
        if *is_slow {
            slow.absorb(&cluster.usage);
        } else {
            typical.absorb(&cluster.usage);
            next = next.max(cluster.usage.mean_compute());
        }
    }
    if slow.ranks == 0 || typical.ranks == 0 {
        // The clusters are too wide to tell, so the busiest rank stands against all the rest.
        typical.absorb(&slow);
        (slow, typical) = (window.busiest_usage, typical.without(&window.busiest_usage));
        next = typical.mean_compute();
    }
    Contrast::between(&slow, &typical, window.load.max_compute.seconds(), next)
}
