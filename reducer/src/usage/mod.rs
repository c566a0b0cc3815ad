//! What the kernel knows of a rank: its time on and off a processor, its faults and its memory.

mod cpu_set;
mod growth;
mod placement;
mod split;

pub use cpu_set::CpuSet;
pub use growth::{Growth, MemoryHistory, Trend};
pub use placement::{Binding, Placement, Quota};
pub use split::{Sampled, Samples};

use crate::units::Nanos;
use crate::wire::wire_fields;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Nanoseconds, which add up over time.
    Time,
    Count,
    /// What holds at the end of a window.
    Level,
}

/// Shorter windows share a reading, which would else cost too much.
pub const SHORTEST_READING: Nanos = Nanos::from_millis(50);

macro_rules! figures {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $kind:ident;)*) => {
        /// The main thread is the one that initialised MPI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Figure { $($(#[$doc])* $variant),* }

        impl Figure {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// In a stored run, and in the metric language.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub fn kind(self) -> Kind {
                [$(Kind::$kind),*][self as usize]
            }

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

figures! {
    /// The main thread ran. With the next two it makes up the wall time.
    Cpu = "cpu", Time;
    /// It was ready to run, and had no processor.
    Runqueue = "runqueue", Time;
    Blocked = "blocked", Time;
    /// The part of each of those three that fell into computation, by estimate.
    ComputeCpu = "compute_cpu", Time;
    ComputeRunqueue = "compute_runqueue", Time;
    ComputeBlocked = "compute_blocked", Time;
    /// The sum over the program's other threads.
    ThreadsCpu = "threads_cpu", Time;
    ThreadsRunqueue = "threads_runqueue", Time;
    /// Processor time of all threads inside the kernel.
    SystemCpu = "system_cpu", Time;
    /// The cgroup's quota held its processes back, summed over processors.
    Throttled = "throttled", Time;
    /// Of all threads, the major ones included.
    PageFaults = "page_faults", Count;
    /// Those that needed the disk.
    MajorFaults = "major_faults", Count;
    /// The main thread gave up its processor, or had it taken away.
    VoluntarySwitches = "voluntary_switches", Count;
    InvoluntarySwitches = "involuntary_switches", Count;
    /// Of the main thread, outside the kernel.
    Cycles = "cycles", Count;
    Instructions = "instructions", Count;
    /// Resident bytes.
    Rss = "rss", Level;
    PeakRss = "peak_rss", Level;
    /// The cgroup's limit, or else the node's memory. Other ranks may share it.
    MemoryLimit = "memory_limit", Level;
    /// How many processors the rank may use.
    Cpus = "cpus", Level;
    /// The computation, once for each thread that computes. Only a rank whose stacks are sampled has these two.
    ThreadTime = "thread_time", Time;
    /// The useful work of those threads, by estimate.
    ThreadWork = "thread_work", Time;
}

/// Each figure is missing where its source is. It is stored by name, so a new one needs no new format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// A bit for each figure.
    known: u32,
    values: [u64; Figure::ALL.len()],
}

wire_fields!(Usage { known, values });

impl Usage {
    pub fn is_empty(&self) -> bool {
        self.known == 0
    }

    pub fn get(&self, figure: Figure) -> Option<u64> {
        (self.known >> figure as u32 & 1 == 1).then_some(self.values[figure as usize])
    }

    pub fn time(&self, figure: Figure) -> Option<Nanos> {
        self.get(figure).map(|nanos| Nanos(nanos.try_into().unwrap_or(i64::MAX)))
    }

    /// A time is in seconds.
    pub fn number(&self, figure: Figure) -> Option<f64> {
        self.get(figure).map(|value| value as f64 / if figure.kind() == Kind::Time { 1e9 } else { 1.0 })
    }

    /// A figure for each second of the main thread's wall time, which for a time is its share.
    pub fn rate(&self, figure: Figure) -> Option<f64> {
        let times = [Figure::Cpu, Figure::Runqueue, Figure::Blocked].map(|figure| self.number(figure));
        let wall = times.into_iter().sum::<Option<f64>>().filter(|wall| *wall > 0.0)?;
        Some(self.number(figure)? / wall)
    }

    pub fn set(&mut self, figure: Figure, value: Option<u64>) {
        self.known = self.known & !(1 << figure as u32) | u32::from(value.is_some()) << figure as u32;
        self.values[figure as usize] = value.unwrap_or(0);
    }

    pub fn set_time(&mut self, figure: Figure, time: Option<Nanos>) {
        self.set(figure, time.map(|time| time.0.max(0) as u64));
    }

    /// The figures that both have.
    pub fn combine(&self, other: &Self, combine: impl Fn(Figure, u64, u64) -> u64) -> Self {
        let both = |figure: &Figure| Some((*figure, combine(*figure, self.get(*figure)?, other.get(*figure)?)));
        Figure::ALL.iter().filter_map(both).collect()
    }

    /// These figures less the times and counts of an earlier reading.
    pub fn since(&self, earlier: &Self) -> Self {
        self.combine(earlier, |figure, mine, theirs| match figure.kind() {
            Kind::Level => mine,
            _ => mine.saturating_sub(theirs),
        })
    }

    /// What falls into `part` of the time `whole`, at an even rate.
    pub fn part(&self, part: Nanos, whole: Nanos) -> Self {
        self.combine(self, |figure, value, _| match figure.kind() {
            Kind::Time | Kind::Count if part < whole => {
                (i128::from(value) * i128::from(part.0.max(0)) / i128::from(whole.0.max(1))) as u64
            }
            _ => value,
        })
    }

    /// Adds a later stretch of the same rank.
    pub fn absorb(&mut self, later: &Self) {
        self.merge(later, |figure, mine, theirs| match figure.kind() {
            Kind::Level => theirs,
            _ => mine.saturating_add(theirs),
        });
    }

    /// A window after a rank's end has no figures, and must not take away those of others.
    fn merge(&mut self, other: &Self, combine: impl Fn(Figure, u64, u64) -> u64) {
        if self.is_empty() {
            *self = *other;
        } else if !other.is_empty() {
            *self = self.combine(other, combine);
        }
    }
}

impl FromIterator<(Figure, u64)> for Usage {
    fn from_iter<I: IntoIterator<Item = (Figure, u64)>>(figures: I) -> Self {
        let mut usage = Self::default();
        figures.into_iter().for_each(|(figure, value)| usage.set(figure, Some(value)));
        usage
    }
}

impl Serialize for Usage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let known = Figure::ALL.iter().filter_map(|figure| Some((figure.name(), self.get(*figure)?)));
        serializer.collect_map(known.collect::<Vec<_>>())
    }
}

impl<'de> Deserialize<'de> for Usage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ByName;

        impl<'de> Visitor<'de> for ByName {
            type Value = Usage;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("figures by name")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Usage, A::Error> {
                let mut usage = Usage::default();
                while let Some((name, value)) = map.next_entry::<String, u64>()? {
                    Figure::named(&name).into_iter().for_each(|figure| usage.set(figure, Some(value)));
                }
                Ok(usage)
            }
        }

        deserializer.deserialize_map(ByName)
    }
}

/// The figures of some ranks in one window, levels too, added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageSum {
    pub ranks: u32,
    pub compute: Nanos,
    pub sums: Usage,
}

wire_fields!(UsageSum { ranks, compute, sums });

impl UsageSum {
    pub fn of_rank(compute: Nanos, usage: Usage) -> Self {
        // A rank without figures, as after its end, must not lower the means of the others.
        if usage.is_empty() { Self::default() } else { Self { ranks: 1, compute, sums: usage } }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.ranks = self.ranks.saturating_add(other.ranks);
        self.compute += other.compute;
        self.sums.merge(&other.sums, |_, mine, theirs| mine.saturating_add(theirs));
    }

    /// The same less some of its ranks.
    pub fn without(&self, part: &Self) -> Self {
        let sums = self.sums.combine(&part.sums, |_, all, theirs| all.saturating_sub(theirs));
        Self { ranks: self.ranks.saturating_sub(part.ranks), compute: self.compute - part.compute, sums }
    }

    /// For one rank.
    pub fn mean_usage(&self) -> Usage {
        self.sums.combine(&self.sums, |_, sum, _| sum / u64::from(self.ranks.max(1)))
    }

    pub fn mean_compute(&self) -> f64 {
        self.compute.seconds() / f64::from(self.ranks.max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channel::{decode, encode};
    use std::collections::BTreeMap;

    #[test]
    fn times_add_up_and_levels_follow_the_later_window() {
        let mut usage = Usage::from_iter([(Figure::Cpu, 5), (Figure::Rss, 100), (Figure::Cycles, 9)]);
        usage.absorb(&Usage::from_iter([(Figure::Cpu, 2), (Figure::Rss, 70)]));
        usage.absorb(&Usage::default());
        assert_eq!(usage, Usage::from_iter([(Figure::Cpu, 7), (Figure::Rss, 70)]));
    }

    #[test]
    fn a_stored_figure_of_a_later_release_is_passed_over() {
        let stored = encode(&BTreeMap::from([("blocked", 0u64), ("cache_misses", 4), ("rss", 8)]));
        let usage: Usage = decode(&stored).unwrap();
        assert_eq!(usage, Usage::from_iter([(Figure::Blocked, 0), (Figure::Rss, 8)]));
        assert_eq!(decode(&encode(&usage)), Ok(usage));
    }
}
