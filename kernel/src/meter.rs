//! Reads all sources for one rank, and says what it has used since the last reading.

use crate::cgroup::{Hierarchies, Limits};
use crate::counters::Counts;
use crate::node::{self, ProcessorTicks};
use crate::threads::{OtherThreads, Status, Task, read_clock, rusage};
use rankfold_reducer::units::Nanos;
use rankfold_reducer::usage::{CpuSet, Figure, Growth, Quota, Trend, Usage};

/// A process may be moved to another cgroup, and a limit may be changed.
const LIMITS_LAST: Nanos = Nanos::from_millis(10_000);

pub struct Meter {
    main: Task,
    began: Nanos,
    ticks_at_start: ProcessorTicks,
    node_memory: Option<u64>,
    hierarchies: Hierarchies,
    limits: Limits,
    limits_read: Nanos,
    others: OtherThreads,
    last: Reading,
}

/// Times and counts since the process began.
#[derive(Clone, Default)]
struct Reading {
    /// On the monotonic clock.
    moment: Nanos,
    status: Status,
    usage: Usage,
    cpus: Option<CpuSet>,
}

/// The time between two readings, on the monotonic clock.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    pub from: Nanos,
    pub to: Nanos,
    pub usage: Usage,
    /// At the end: those that the main thread or a busy other one may use.
    pub cpus: Option<CpuSet>,
    /// At the end: see [`Status::private`].
    pub private_memory: Option<u64>,
}

fn now() -> Nanos {
    read_clock(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

impl Meter {
    /// The calling thread is the main one.
    pub fn start() -> Self {
        let hierarchies = Hierarchies::find();
        let mut meter = Self {
            main: Task::current(),
            began: now(),
            ticks_at_start: ProcessorTicks::now(),
            node_memory: node::memory().map(|(all, _)| all),
            limits: hierarchies.limits(),
            limits_read: now(),
            hierarchies,
            others: OtherThreads::default(),
            last: Reading::default(),
        };
        meter.last = meter.read(Some(Counts::default()));
        meter
    }

    pub fn main(&self) -> Task {
        self.main
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Any thread may call this. `counts` are those of counters that were opened after [`Meter::start`].
    pub fn measure(&mut self, counts: Option<Counts>) -> Measured {
        if self.last.moment - self.limits_read >= LIMITS_LAST {
            let limits = self.hierarchies.limits();
            if limits.quota != self.limits.quota {
                self.last.usage.set_time(Figure::Throttled, throttled(&limits));
            }
            (self.limits, self.limits_read) = (limits, self.last.moment);
        }
        let reading = self.read(counts);
        let measured = Measured {
            from: self.last.moment,
            to: reading.moment,
            usage: used_between(&self.last, &reading),
            cpus: reading.cpus.clone(),
            private_memory: reading.status.private,
        };
        self.last = reading;
        measured
    }

    fn read(&mut self, counts: Option<Counts>) -> Reading {
        let mut usage = Usage::default();
        let status = self.main.status();
        usage.set_time(Figure::Runqueue, self.main.schedstat().map(|(_, runqueue)| runqueue));
        // In this order: reading a thread's clock brings its part of the process's up to date.
        let (moment, cpu, all_cpu) = (now(), self.main.cpu(), read_clock(libc::CLOCK_PROCESS_CPUTIME_ID));
        usage.set_time(Figure::Cpu, cpu);

        let least_busy = Nanos((moment - self.began).0 / 20).max(Nanos::from_millis(20));
        let cpus_of_others = self.others.scan(self.main, least_busy);
        if let Some((cpu, all_cpu)) = cpu.zip(all_cpu) {
            // The clocks are not read at one moment, so their difference might fall.
            let others = Some(all_cpu - cpu - self.others.own_cpu).max(self.last.usage.time(Figure::ThreadsCpu));
            usage.set_time(Figure::ThreadsCpu, others);
        }
        let knows_runqueue = cpus_of_others.is_some() && usage.get(Figure::Runqueue).is_some();
        usage.set_time(Figure::ThreadsRunqueue, knows_runqueue.then_some(self.others.runqueue));
        let cpus = self.main.cpus().map(|mut cpus| {
            cpus.add(&cpus_of_others.unwrap_or_default());
            cpus
        });

        if let Some(process) = rusage(libc::RUSAGE_SELF) {
            let system = Nanos(process.ru_stime.tv_sec * 1_000_000_000 + process.ru_stime.tv_usec * 1000);
            usage.set_time(Figure::SystemCpu, Some(system));
            usage.set(Figure::PageFaults, Some((process.ru_minflt + process.ru_majflt) as u64));
            usage.set(Figure::MajorFaults, Some(process.ru_majflt as u64));
        }
        usage.set_time(Figure::Throttled, throttled(&self.limits));
        usage.set(Figure::VoluntarySwitches, status.voluntary_switches);
        usage.set(Figure::InvoluntarySwitches, status.involuntary_switches);
        usage.set(Figure::Cycles, counts.map(|counts| counts.cycles));
        usage.set(Figure::Instructions, counts.map(|counts| counts.instructions));
        usage.set(Figure::Rss, status.rss);
        usage.set(Figure::PeakRss, status.peak_rss.max(status.rss).max(self.last.usage.get(Figure::PeakRss)));
        let cgroups_limit = self.limits.memory.as_ref().map(|limit| limit.bytes);
        usage.set(Figure::MemoryLimit, cgroups_limit.into_iter().chain(self.node_memory).min());
        usage.set(Figure::Cpus, cpus.as_ref().map(|cpus| cpus.count().into()));
        Reading { moment, status, usage, cpus }
    }

    pub fn quota(&self) -> Option<Quota> {
        self.limits.quota.as_ref().map(|quota| Quota { processors: quota.processors, cgroup: quota.id() })
    }

    /// The node's processors that have been idle since the start.
    pub fn idle_processors(&self) -> Option<CpuSet> {
        ProcessorTicks::now().idle_since(&self.ticks_at_start)
    }

    /// Adds to a trend the limit that it would reach first.
    pub fn growth(&self, trend: Trend) -> Growth {
        let cgroup = self.limits.memory.as_ref().and_then(|limit| Some((limit.room()?, limit.bytes, limit.id())));
        let node = node::memory().map(|(all, available)| (available, all, 0));
        let (room, limit, cgroup) = cgroup.into_iter().chain(node).min().unwrap_or_default();
        Growth { trend, rss: self.last.status.rss.unwrap_or(0), limit, room, cgroup }
    }
}

fn throttled(limits: &Limits) -> Option<Nanos> {
    limits.quota.as_ref().map_or(limits.sees_processors.then_some(Nanos::ZERO), |quota| quota.throttled())
}

/// The main thread's three times add up to the time between the readings.
fn used_between(earlier: &Reading, later: &Reading) -> Usage {
    let mut usage = later.usage.since(&earlier.usage);
    let wall = later.moment - earlier.moment;
    let cpu = usage.time(Figure::Cpu).map(|cpu| cpu.min(wall));
    let has_slept = earlier.status.is_asleep || usage.get(Figure::VoluntarySwitches) != Some(0);
    // The kernel counts a wait only when it ends, and never what a hypervisor took. For a thread
    // that has not slept, both were time in which it was ready to run.
    let waiting = |(cpu, runqueue): (Nanos, Nanos)| if has_slept { runqueue.min(wall - cpu) } else { wall - cpu };
    let runqueue = cpu.zip(usage.time(Figure::Runqueue)).map(waiting);
    usage.set_time(Figure::Cpu, cpu);
    usage.set_time(Figure::Runqueue, runqueue);
    usage.set_time(Figure::Blocked, cpu.zip(runqueue).map(|(cpu, runqueue)| wall - cpu - runqueue));
    usage
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn times(later: &[(Figure, u64)]) -> [Option<u64>; 3] {
        let reading = |moment, usage| Reading { moment: Nanos(moment), usage, ..Reading::default() };
        let zeros = later.iter().map(|(figure, _)| (*figure, 0)).collect();
        let usage = used_between(&reading(0, zeros), &reading(100, later.iter().copied().collect()));
        [Figure::Cpu, Figure::Runqueue, Figure::Blocked].map(|figure| usage.get(figure))
    }

    #[test]
    fn only_a_thread_that_gave_up_its_processor_was_blocked() {
        let with_switches = |count| [(Figure::Cpu, 50), (Figure::Runqueue, 20), (Figure::VoluntarySwitches, count)];
        assert_eq!(times(&with_switches(3)), [50, 20, 30].map(Some));
        assert_eq!(times(&with_switches(0)), [50, 50, 0].map(Some));
    }

    #[test]
    fn without_schedstat_the_time_off_the_processor_is_not_split() {
        assert_eq!(times(&[(Figure::Cpu, 50), (Figure::VoluntarySwitches, 3)]), [Some(50), None, None]);
    }

    #[test]
    fn sleep_work_and_memory_show_in_this_process() {
        let work = |millis| {
            let until = Task::current().cpu().unwrap() + Nanos::from_millis(millis);
            while Task::current().cpu().unwrap() < until {}
        };
        let mut meter = Meter::start();
        let memory = std::hint::black_box(vec![1u8; 64 << 20]);
        work(30);
        std::thread::sleep(Duration::from_millis(100));
        std::thread::spawn(move || work(40)).join().unwrap();
        let Measured { from, to, usage, cpus, .. } = meter.measure(None);
        let time = |figure| usage.time(figure).unwrap();
        assert_eq!(time(Figure::Cpu) + time(Figure::Runqueue) + time(Figure::Blocked), to - from);
        for (figure, least) in [(Figure::Cpu, 30), (Figure::Blocked, 90), (Figure::ThreadsCpu, 35)] {
            assert!(time(figure) >= Nanos::from_millis(least), "{usage:?}");
        }
        assert!(usage.get(Figure::PeakRss) >= usage.get(Figure::Rss).max(Some(memory.len() as u64)), "{usage:?}");
        assert_eq!(usage.get(Figure::Cycles), None);
        assert_eq!(cpus.unwrap().to_string(), crate::files::word(&status(), "Cpus_allowed_list:").unwrap());
    }

    fn status() -> String {
        std::fs::read_to_string("/proc/self/status").unwrap()
    }
}
