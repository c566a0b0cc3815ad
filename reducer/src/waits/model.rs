//! How much of each class's time is waiting: fitted by the root, and applied by every rank.

use super::classes::{Class, ClassSum, Partner, RankWaits};
use super::instances::Instances;
use super::matching::{MatchedCall, describe, match_calls};
use super::sums::{LARGE_BYTES, Split, WaitTotals, WindowWaits};
use crate::calls::Activity;
use crate::layout::Layout;
use crate::units::Nanos;
use crate::window::TimeSplit;
use crate::wire::wire_fields;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// What earlier windows have shown of a class weighs as much as this many new calls.
const MEMORY: f64 = 3.0;

/// Sums over sampled calls, in seconds.
#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    calls: f64,
    bytes: f64,
    time: f64,
    waited: f64,
    time_squared: f64,
    product: f64,
}

impl Moments {
    fn add(&mut self, call: &MatchedCall) {
        let time = f64::from(call.waiter.time);
        self.calls += 1.0;
        self.bytes += f64::from(call.waiter.bytes);
        self.time += time;
        self.waited += call.waited;
        self.time_squared += time * time;
        self.product += time * call.waited;
    }

    fn fade(&mut self) {
        let share = (MEMORY / self.calls).min(1.0);
        let Self { calls, bytes, time, waited, time_squared, product } = self;
        [calls, bytes, time, waited, time_squared, product].into_iter().for_each(|sum| *sum *= share);
    }

    /// Where the calls are too alike to give a slope, waiting is taken to be a fixed share.
    fn line(&self, class: Class) -> Line {
        const DOUBT: f64 = 0.002;
        let (time, waited) = ((self.time / self.calls).max(1e-12), self.waited / self.calls);
        let (variance, covariance) = (self.time_squared - self.time * time, self.product - self.time * waited);
        let slope = (covariance + DOUBT * waited * time) / (variance.max(0.0) + DOUBT * time * time);
        let [bytes, time, waited, slope] = [self.bytes / self.calls, time, waited, slope].map(|value| value as f32);
        Line { class, bytes, time, waited, slope: slope.clamp(0.0, 1.0) }
    }
}

/// A class's mean call, and how much more it waits for each second that it takes longer.
#[derive(Clone, Copy, Debug)]
struct Line {
    class: Class,
    bytes: f32,
    time: f32,
    waited: f32,
    slope: f32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Model {
    lines: Vec<Line>,
}

wire_fields!(Line { class, bytes, time, waited, slope });
wire_fields!(Model { lines[Model::MOST] });

/// The root's memory of the classes, each with the last window that had one of its calls.
#[derive(Debug, Default)]
pub(crate) struct Fitter {
    classes: BTreeMap<Class, (u64, Moments)>,
}

impl Fitter {
    pub fn fit(&mut self, step: u64, instances: &Instances, layout: &Layout) -> (Model, WindowWaits) {
        let mut calls = match_calls(instances, layout);
        let share = |call: &MatchedCall| call.waited / f64::from(call.waiter.time).max(1e-12);
        calls.sort_by(|left, right| {
            left.waiter.class.cmp(&right.waiter.class).then(share(right).total_cmp(&share(left)))
        });
        for of_class in calls.chunk_by(|left, right| left.waiter.class == right.waiter.class) {
            let (seen, moments) = self.classes.entry(of_class[0].waiter.class).or_default();
            moments.fade();
            *seen = step;
            if of_class.iter().any(|call| call.known == 1.0) {
                of_class.iter().filter(|call| call.known == 1.0).for_each(|call| moments.add(call));
            } else {
                // A call's latest partner was heard as often as any other, and those calls seem to wait longest.
                let with_latest = of_class.iter().map(|call| call.known).sum::<f64>().ceil() as usize;
                of_class.iter().take(with_latest.max(1)).for_each(|call| moments.add(call));
            }
        }
        while self.classes.len() > Model::MOST {
            let stalest = self.classes.iter().min_by_key(|(class, (seen, _))| (*seen, class.length));
            stalest.map(|(class, _)| *class).inspect(|class| _ = self.classes.remove(class));
        }
        let lines = self.classes.iter().map(|(class, (_, moments))| moments.line(*class)).collect();
        (Model { lines }, describe(&calls, layout))
    }
}

impl Model {
    const MOST: usize = 96;

    /// The share of these calls' time that is waiting. `None` if no call like them has been matched.
    fn waiting_share(&self, class: Class, sum: &ClassSum) -> Option<f64> {
        /// Sizes further apart than this many steps say nothing of each other.
        const MOST_STEPS: u8 = 2;
        match class {
            Class::UNHINDERED => return Some(0.0),
            Class::UNKNOWN => return None,
            _ => {}
        }
        let is_small = class.size <= MOST_STEPS;
        let is_akin = |line: &&Line| {
            (line.class.is_collective, line.class.is_polled) == (class.is_collective, class.is_polled)
                && if line.class.length == 0 { is_small } else { line.class.size.abs_diff(class.size) <= MOST_STEPS }
        };
        let distance = |Line { class: other, .. }: &&Line| {
            let steps = 2 * other.size.abs_diff(class.size) + other.length.abs_diff(class.length);
            (
                2 * steps + 16 * u8::from(other.call != class.call) + 3 * u8::from(other.site != class.site),
                Reverse(other.length),
            )
        };
        let Some(line) = self.lines.iter().filter(is_akin).min_by_key(distance) else {
            return (class.length == 0).then_some(0.0);
        };
        let [bytes, time, waited, slope] = [line.bytes, line.time, line.waited, line.slope].map(f64::from);
        let mean_time = sum.time.seconds() / sum.count as f64;
        let share = if class.is_polled {
            waited / time
        } else if (Class { site: class.site, ..line.class }) == class {
            (waited + slope * (mean_time - time)) / mean_time
        } else {
            let growth = sum.bytes as f64 / sum.count as f64 / bytes.max(LARGE_BYTES as f64);
            1.0 - (time - waited) * growth.max(1.0) / mean_time
        };
        Some(if share > 0.0 { share.min(1.0) } else { 0.0 })
    }
}

/// What a rank remembers from one window to the next.
#[derive(Debug, Default)]
pub(crate) struct Splitter {
    /// The mean time and transfer of the longest calls in the latest window that had any.
    longest: (f64, f64),
    /// Since they were last taken.
    pub totals: WaitTotals,
}

impl Splitter {
    /// Splits the rank's MPI time in one window, and adds the calls that ended in it to the totals.
    pub fn split(&mut self, model: &Model, waits: &RankWaits, time: &TimeSplit) -> Split {
        let (mut split, mut longest) = (Split::default(), None::<(f64, f64)>);
        for (place, sum) in &waits.sums {
            let Some(share) = model.waiting_share(place.class, sum) else {
                split.unsplit += sum.in_window.seconds();
                continue;
            };
            split.waiting += share * sum.in_window.seconds();
            split.transfer += (1.0 - share) * sum.in_window.seconds();
            let (waiting, calls) = (Nanos::from_seconds(share * sum.time.seconds()), sum.count.max(1));
            let partner = match place.partner {
                Partner::One(rank) if !place.class.is_collective => Some(rank),
                _ => None,
            };
            self.totals.add(place, partner, waiting, sum.time - waiting, sum.bytes / calls >= LARGE_BYTES);
            let mean = sum.time.seconds() / calls as f64;
            longest = longest.filter(|(most, _)| *most > mean).or(Some((mean, (1.0 - share) * mean)));
        }
        self.longest = longest.filter(|(mean, _)| *mean >= Class::SHORT.seconds()).unwrap_or(self.longest);

        // Threads may have waited side by side, and a call may still be going on.
        let whole = (time.of(Activity::PointToPoint) + time.of(Activity::Collective)).seconds();
        let open = whole - split.total();
        if open < 0.0 {
            split = split.times(whole / split.total());
        } else if !waits.is_partial {
            let (mean, transfer) = self.longest;
            let transfer = if mean >= open / 2.0 && mean > 0.0 { open * transfer / mean } else { transfer };
            (split.waiting, split.transfer) = (split.waiting + open - transfer, split.transfer + transfer);
        }
        Split { unsplit: (time.mpi().seconds() - split.waiting - split.transfer).max(0.0), ..split }
    }
}
