//! Checks which of the kernel's figures a rank would get here, and how its stacks would be sampled.

use super::check::Check;
use rankfold_kernel::counters::{Counters, Missing};
use rankfold_kernel::meter::Meter;
use rankfold_kernel::sampling::{check_perf, check_timers};
use rankfold_reducer::usage::Figure;

pub fn sources() -> Vec<Check> {
    let mut meter = Meter::start();
    let usage = meter.measure(None).usage;
    let limits = meter.limits();
    let check = |is_there: bool, found: &str, lacking: &str, remedy| match is_there {
        true => Check::Fine(found.to_owned()),
        false => Check::Note(lacking.to_owned(), remedy),
    };
    vec![
        check(
            usage.get(Figure::Runqueue).is_some(),
            "time on a processor, in the run queue and blocked can be read",
            "/proc/self/schedstat is missing or empty, so time in the run queue and blocked will be null",
            "Contention and blocking cannot be told apart. The kernel needs CONFIG_SCHED_INFO, and /proc must be mounted.",
        ),
        check(
            usage.get(Figure::Rss).is_some(),
            "resident memory, page faults and context switches can be read",
            "/proc/self/status cannot be read, so memory and context switches will be null",
            "Mount /proc in the container.",
        ),
        check(
            limits.sees_processors,
            "the cgroup's throttling can be read",
            "no cgroup with the cpu controller is mounted, so throttling will be null",
            "A rank that a quota holds back still shows as contention. Mount /sys/fs/cgroup to tell the two apart.",
        ),
        check(
            limits.sees_memory,
            "the cgroup's memory limit can be read",
            "no cgroup with the memory controller is mounted, so the limit is taken to be the node's memory",
            "A job with a lower limit would reach it sooner than a finding says.",
        ),
        counters(&meter),
        samples(),
    ]
}

fn counters(meter: &Meter) -> Check {
    match Counters::open(meter.main()) {
        Ok(_) => Check::Fine("cycles and instructions can be counted".to_owned()),
        Err(missing) => Check::Note(
            format!("cycles and instructions will be null: {missing}"),
            match missing {
                Missing::Refused(_) => {
                    "A slow processor will look like more work. Ask for kernel.perf_event_paranoid = 2."
                }
                _ => "All else works, but a slow processor will look like more work.",
            },
        ),
    }
}

fn samples() -> Check {
    match (check_perf(), check_timers()) {
        (Ok(()), _) => Check::Fine("stacks can be sampled by perf".to_owned()),
        (Err(why), Ok(())) => Check::Fine(format!("stacks can be sampled by timers, although {why}")),
        (Err(perf), Err(timers)) => Check::Note(
            format!("stacks cannot be sampled: {perf}, and {timers}"),
            "Findings will name no functions. Ask for kernel.perf_event_paranoid = 2.",
        ),
    }
}
