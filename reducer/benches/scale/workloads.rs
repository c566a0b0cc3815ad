//! Simulated programs whose ranks' behaviour is known.

use fastrand::Rng;
use rankfold_reducer::calls::{Activity, CallId, CallInfo, Counters, Role};
use rankfold_reducer::exchange::Config;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::metrics::MetricSet;
use rankfold_reducer::simulation::ring::Ring;
use rankfold_reducer::simulation::{Simulation, Workload};
use rankfold_reducer::units::{Nanos, Rank, WindowNumber};
use rankfold_reducer::waits::RankWaits;
use rankfold_reducer::window::RankWindow;

pub const INTERVAL: Nanos = Nanos::from_millis(1000);
pub const GROUPS: u32 = 5;
pub const OUTLIERS: u32 = 3;
const CALLS: [(&str, Activity); 3] =
    [("MPI_Send", Activity::PointToPoint), ("MPI_Allreduce", Activity::Collective), ("write", Activity::FileIo)];
const METRICS: &str = "
    send_share = sum(time('MPI_Send')) / sum(wall)
    node_write = sum(written('*')) by node
    stragglers = sum(compute > mean(compute) + 2 * stddev(compute))";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Five groups strewn over the ranks, and in each window three other slow ranks.
    Planted,
    /// The share of computation rises evenly with the rank.
    Ramp,
    /// The same shares, dealt to the ranks at random.
    ShuffledRamp,
    /// Three features vary at random, each on its own.
    Noise,
}

/// One rank in 16 closes each window late, and one rank is absent for the first one and a half.
pub struct Program {
    pub pattern: Pattern,
    pub ranks: u32,
    pub windows: u32,
    pub seed: u64,
}

impl Program {
    /// On nodes of 128 ranks, with the default settings and metrics that need two rounds.
    pub fn simulation(&self) -> Simulation {
        let calls = CALLS.map(|(name, activity)| CallInfo { name: name.into(), activity, role: Role::Other }).into();
        let metrics = MetricSet::parse(METRICS).expect("valid metrics");
        let config = Config { interval: INTERVAL, cluster_limit: 16, tolerance: 0.05, smoothing: 1, calls, metrics };
        let layout = Layout::in_blocks(128, &[("app", self.ranks)]);
        Simulation { config, layout, fan_in: 64, seed: self.seed, max_delay: 1, additions: Vec::new() }
    }

    fn random(&self, rank: Rank, salt: u64) -> Rng {
        Rng::with_seed(self.seed ^ Rng::with_seed(u64::from(rank.0) << 32 | salt).u64(..))
    }

    pub fn outlier(&self, number: u32, window: WindowNumber) -> Rank {
        let stride = self.ranks / OUTLIERS;
        Rank(number * stride + self.random(Rank(number), window.0).u32(..stride))
    }

    /// The planted group, with the outliers as groups of their own.
    pub fn label(&self, rank: Rank, window: WindowNumber) -> u32 {
        let outlier = (0..OUTLIERS).find(|number| self.outlier(*number, window) == rank);
        outlier.map_or_else(|| self.random(rank, u32::MAX.into()).u32(..GROUPS), |number| GROUPS + number)
    }
}

impl Workload for Program {
    fn window(&self, rank: Rank, number: WindowNumber) -> RankWindow {
        let mut random = self.random(rank, number.0 + 1);
        let (compute, sending, bytes) = match self.pattern {
            Pattern::Planted => {
                let label = f64::from(self.label(rank, number));
                (0.1 + 0.1 * label + 0.02 * random.f64(), 0.05 + 0.02 * random.f64(), 1e6 * (1.0 + 0.2 * random.f64()))
            }
            Pattern::Ramp => (0.9 * f64::from(rank.0) / f64::from(self.ranks), 0.05, 1e6),
            Pattern::ShuffledRamp => (0.9 * random.f64(), 0.05, 1e6),
            Pattern::Noise => (0.3 + 0.3 * random.f64(), 0.3 * random.f64(), 1e6 * 8_f64.powf(random.f64())),
        };
        let mut window = RankWindow::default();
        window.time.wall = INTERVAL;
        let calls = [(sending, bytes), (0.99 - compute - sending, 8.0), (0.01, 4096.0)];
        for ((call, (_, activity)), (seconds, bytes)) in (0..).zip(CALLS).zip(calls) {
            let time = Nanos::from_seconds(seconds);
            window.time.activities[activity as usize] = time;
            window.calls.insert(CallId(call), Counters { count: 100, time, bytes_out: bytes as u64, bytes_in: 0 });
        }
        window
    }

    fn waits(&self, rank: Rank, number: WindowNumber) -> RankWaits {
        let (waiting, transfer) = (Nanos::from_millis(3), Nanos::from_millis(1));
        let ring = Ring { ranks: self.ranks, interval: INTERVAL, steps: 1, waiting, transfer, has_collectives: true };
        ring.waits(rank, number, |time| time)
    }

    fn finish(&self, _: Rank) -> Nanos {
        Nanos(INTERVAL.0 * i64::from(self.windows) - 1)
    }

    fn next_entry(&self, rank: Rank, now: Nanos) -> Nanos {
        let lateness = if rank.0 % 16 == 7 { INTERVAL.0 / 8 } else { 0 };
        let back = if rank.0 == self.ranks / 2 + 1 { 3 * INTERVAL.0 / 2 } else { 0 };
        Nanos(now.0.max(now.0 - now.0 % INTERVAL.0 + lateness).max(back))
    }
}
