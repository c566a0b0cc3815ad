//! Follows a rank's offset from the root's clock during the run, by the program's own collectives.
//!
//! The members of a synchronising collective leave it at nearly the same moment, so no message is needed for this.

use super::RankWaits;
use crate::units::Nanos;
use crate::wire::wire_fields;

/// How fast two clocks may part, until that has been measured.
const DRIFT: f64 = 50e-6;
const LEAST_MEETINGS: usize = 3;

/// When one rank left some collectives, by their keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meetings {
    list: Vec<(u32, Nanos)>,
}

wire_fields!(Meetings { list[Meetings::SENT] });

impl Meetings {
    const SENT: usize = 12;

    /// Those that others are most likely to have picked come first.
    pub fn of(waits: &RankWaits) -> Self {
        let mut instances: Vec<_> = waits.instances.iter().filter(|instance| instance.synchronises).collect();
        instances.sort_by_key(|instance| instance.priority.to_bits());
        let ends = instances.into_iter().filter_map(|instance| {
            let waiter = instance.waiter?;
            Some((instance.key, waiter.stamp.time + Nanos::from_seconds(waiter.span.into())))
        });
        Self { list: ends.take(4 * Self::SENT).collect() }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Clock {
    /// The error of the offset from the start.
    first_error: f64,
    /// What has been added to that offset since.
    shift: Nanos,
    /// When that was measured, and its error.
    measured: Option<(f64, f64)>,
}

impl Clock {
    fn error_at(&self, time: f64) -> f64 {
        match self.measured {
            None => self.first_error + DRIFT * time.max(0.0),
            Some((then, error)) => {
                let drift = (self.shift.seconds().abs() + error + self.first_error) / then;
                error + drift * (time - then).abs()
            }
        }
    }

    pub fn correct(&mut self, waits: &mut RankWaits) {
        self.first_error = waits.clock_error.seconds();
        if self.first_error > 0.0 {
            for stamp in waits.instances.iter_mut().flat_map(|instance| instance.stamps()) {
                stamp.error = self.error_at(stamp.time.seconds()) as f32;
                (stamp.time, stamp.origin) = (stamp.time + self.shift, stamp.origin.wrapping_sub(self.shift.0 as u32));
            }
        }
    }

    /// `own` is from before [`Clock::correct`].
    pub fn measure(&mut self, own: &Meetings, roots: &Meetings) {
        let own_end = |key| own.list.iter().find(|(own, _)| *own == key).map(|(_, end)| *end);
        let mut shifts: Vec<_> = roots.list.iter().filter_map(|(key, end)| Some(*end - own_end(*key)?)).collect();
        if self.first_error == 0.0 || shifts.len() < LEAST_MEETINGS {
            return;
        }
        shifts.sort();
        let [low, shift, high] = [1, 2, 3].map(|quarters| shifts[shifts.len() * quarters / 4]);
        let (now, error) = (roots.list[0].1.seconds(), (high - low).seconds() + self.first_error);
        let known = self.error_at(now);
        if now > 0.0 && (error < known || (shift - self.shift).seconds().abs() > error + known) {
            (self.shift, self.measured) = (shift, Some((now, error)));
        }
    }
}
