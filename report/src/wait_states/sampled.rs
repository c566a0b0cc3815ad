//! What the windows say of waiting, summed over the run.

use rankfold_reducer::decided::DecidedWindow;
use rankfold_reducer::waits::{Reason, Split, WaitSum};
use std::collections::BTreeMap;

/// Further pairs of ranks are left out.
const MOST_PAIRS: usize = 1 << 16;

/// Sampled waits, scaled so that each window's make up all its waiting.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub waited: f64,
    pub delay: f64,
}

impl Evidence {
    pub fn absorb(&mut self, other: Self) {
        (self.waited, self.delay) = (self.waited + other.waited, self.delay + other.delay);
    }
}

#[derive(Clone, Default)]
pub(crate) struct Sampled {
    /// `None` if no window was split.
    pub split: Option<Split>,
    /// By waiter, whether at a collective, and late rank.
    pub(super) pairs: BTreeMap<(u32, bool, u32), Evidence>,
    /// The windows' seconds, and those that the critical path spends in transfer and in MPI time that is not split.
    wall: f64,
    path: Split,
}

/// The critical path never waits. It is taken to be made up like the time of the rank that waits least.
fn path_shares(sum: &WaitSum) -> Split {
    let (seconds, split) = sum.busiest;
    Split { waiting: 0.0, ..split }.times(if seconds > 0.0 { 1.0 / seconds } else { 0.0 })
}

fn efficiency(shares: Split) -> Option<f64> {
    const MOST_UNSPLIT: f64 = 0.05;
    (shares.unsplit <= MOST_UNSPLIT.max(shares.transfer / 4.0)).then_some(1.0 - shares.transfer - shares.unsplit)
}

/// `None` if too much of the MPI time cannot be split.
pub(crate) fn transfer_efficiency(window: &DecidedWindow) -> Option<f64> {
    efficiency(path_shares(&window.waits.as_ref()?.sum))
}

impl Sampled {
    pub fn add(&mut self, window: &DecidedWindow) {
        let Some(waits) = &window.waits else { return };
        let wall = window.load.max_wall.seconds();
        self.split.get_or_insert_default().absorb(waits.sum.all);
        self.path.absorb(path_shares(&waits.sum).times(wall));
        self.wall += wall;
        let scale = waits.sum.all.waiting / waits.links.iter().map(|link| f64::from(link.waited)).sum::<f64>();
        for link in &waits.links {
            let key = (link.waiter.0, link.reason == Reason::Collective, link.late.0);
            if scale > 0.0 && (self.pairs.len() < MOST_PAIRS || self.pairs.contains_key(&key)) {
                let [waited, delay] = [link.waited, link.delay].map(|seconds| f64::from(seconds) * scale);
                self.pairs.entry(key).or_default().absorb(Evidence { waited, delay });
            }
        }
    }

    pub fn transfer_efficiency(&self) -> Option<f64> {
        efficiency(self.path.times(crate::ratio(1.0, self.wall)?))
    }
}
