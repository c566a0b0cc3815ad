//! The calls of a simulated ring, whose waiting is known: each step has one message and one collective.

use crate::calls::{CallId, Site};
use crate::units::{Nanos, Rank, WindowNumber};
use crate::waits::{Arrival, Class, ClassSum, Instance, Partner, Place, RankWaits, Reason, Stamp, Waiter, mix};

#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub ranks: u32,
    pub interval: Nanos,
    /// In each window.
    pub steps: u32,
    /// Of a rank's receive. At the collective nobody waits.
    pub waiting: Nanos,
    pub transfer: Nanos,
    pub has_collectives: bool,
}

impl Ring {
    /// `clock` turns the root's time into what the rank believes it to be.
    pub fn waits(&self, rank: Rank, window: WindowNumber, clock: impl Fn(Nanos) -> Nanos) -> RankWaits {
        let (mut waits, mut arrivals) = (RankWaits::default(), Vec::new());
        let calls = [(Reason::LateSender, self.waiting), (Reason::Collective, Nanos::ZERO)];
        for (reason, waiting) in calls.into_iter().take(1 + usize::from(self.has_collectives)) {
            let (is_collective, time) = (reason == Reason::Collective, waiting + self.transfer);
            let (call, site) = (CallId(is_collective.into()), Site::UNKNOWN);
            let (class, all) =
                (Class::of((call, site), is_collective, false, 8, time), Nanos(time.0 * i64::from(self.steps)));
            let sum = ClassSum { count: self.steps.into(), bytes: 0, time: all, in_window: all };
            waits.sums.push((Place { call, site, class, partner: Partner::Several }, sum));
            for step in 0..self.steps {
                let start =
                    window.start(self.interval) + Nanos(self.interval.0 / i64::from(self.steps) * i64::from(step));
                let start = if is_collective { start + self.waiting + self.transfer } else { start };
                let stamp = |time| Stamp { rank, call, time: clock(time), ..Stamp::default() };
                let instance = |receiver: u32| {
                    let key = mix([reason as u32, if is_collective { 0 } else { receiver }, window.0 as u32, step]);
                    let (priority, expected) = (mix([key]) as f32, if is_collective { self.ranks } else { 1 });
                    Instance {
                        key,
                        priority,
                        reason,
                        expected,
                        synchronises: is_collective,
                        shortest: f32::MAX,
                        ..Instance::default()
                    }
                };
                let (time, draw) = (time.seconds() as f32, mix([rank.0, step]));
                let waiter =
                    Waiter { stamp: stamp(start), span: time, time, polled: 0.0, class, bytes: 8.0, parts: 1, draw };
                waits.instances.push(Instance { waiter: Some(waiter), shortest: time, ..instance(rank.0) });
                let arrival = Arrival { stamp: stamp(start + waiting), ranks: 1 };
                arrivals.push(Instance { arrival: Some(arrival), ..instance((rank.0 + 1) % self.ranks) });
            }
        }
        waits.instances.extend(arrivals);
        waits
    }
}
