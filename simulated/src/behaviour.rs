//! The ways in which a simulated rank can spend a window, and who does which.

use crate::program::Work;
use crate::{CHECKPOINT_PERIOD, INTERVAL, Simulation};
use rankfold_reducer::units::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behaviour {
    Usual,
    Light,
    Noisy,
    Hot,
    Writer,
    Outlier,
}

impl Behaviour {
    pub const ALL: [Self; 6] = [Self::Usual, Self::Light, Self::Noisy, Self::Hot, Self::Writer, Self::Outlier];

    /// Computation in a step, where the usual is 1.
    fn load(self) -> f64 {
        match self {
            Self::Usual | Self::Writer => 1.0,
            Self::Light => 0.8,
            Self::Noisy => 1.12,
            Self::Hot => 1.5,
            Self::Outlier => 3.0,
        }
    }

    /// The window of a rank that behaves so, where `present` are all the behaviours in that window.
    pub fn work(self, present: &[Self], steps: u32) -> Work {
        let busiest_share = if present.contains(&Self::Writer) { 0.65 } else { 0.9 };
        let heaviest = present.iter().map(|behaviour| behaviour.load()).fold(0.0, f64::max);
        let compute = Nanos::from_seconds(INTERVAL.seconds() * busiest_share * self.load() / heaviest);
        Work { windows: 1, steps: steps.into(), checkpoints: (self == Self::Writer).into(), compute }
    }
}

/// Each rank's behaviour in one window.
pub fn assign(simulation: &Simulation, window: u32, random: &mut fastrand::Rng) -> Vec<Behaviour> {
    let mut ranks = vec![Behaviour::Usual; simulation.ranks as usize];
    let light = simulation.light_ranks();
    ranks[light.start as usize..].fill(Behaviour::Light);
    for _ in 0..(f64::from(simulation.ranks) * simulation.noise.min(1.0)) as u32 {
        ranks[random.u32(..simulation.ranks) as usize] = Behaviour::Noisy;
    }
    let hot = simulation.hot_ranks(window);
    ranks[hot.start as usize..hot.end as usize].fill(Behaviour::Hot);
    let (outlier, outlier_window) = simulation.outlier();
    if window == outlier_window {
        ranks[outlier.index()] = Behaviour::Outlier;
    }
    if (window + 1).is_multiple_of(CHECKPOINT_PERIOD) {
        ranks[0] = Behaviour::Writer;
    }
    ranks
}
