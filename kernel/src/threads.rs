//! The times, state and processors of this process's threads.

use crate::files;
use rankfold_reducer::units::Nanos;
use rankfold_reducer::usage::CpuSet;
use std::collections::BTreeMap;
use std::ffi::CStr;

/// A process with more is not read thread by thread, which would cost too much.
pub const MOST_THREADS: usize = 512;

/// The names of rankfold's own threads, by which their time is told from the program's.
pub const WRITER_NAME: &CStr = c"rankfold";
pub const USAGE_READER_NAME: &CStr = c"rankfold-usage";
pub const PROGRESS_NAME: &CStr = c"rankfold-mpi";

fn is_own_name(name: &str) -> bool {
    [WRITER_NAME, USAGE_READER_NAME, PROGRESS_NAME].map(CStr::to_bytes).contains(&name.as_bytes())
}

#[inline]
pub fn read_clock(clock: libc::clockid_t) -> Option<Nanos> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then(|| Nanos(time.tv_sec * 1_000_000_000 + time.tv_nsec))
}

pub fn rusage(who: libc::c_int) -> Option<libc::rusage> {
    // SAFETY: zeros are a valid `rusage`, and the call only writes to it.
    unsafe {
        let mut usage = std::mem::zeroed();
        (libc::getrusage(who, &mut usage) == 0).then_some(usage)
    }
}

/// A thread of this process, which any other may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task(pub libc::pid_t);

impl Task {
    /// glibc has `gettid` only from 2.30.
    pub fn current() -> Self {
        // SAFETY: it has no preconditions.
        Self(unsafe { libc::syscall(libc::SYS_gettid) } as libc::pid_t)
    }

    fn file(self, name: &str) -> Option<String> {
        files::read(format!("/proc/self/task/{}/{name}", self.0))
    }

    /// Of its processor time. Linux derives the clock's id from the thread's in this way.
    pub(crate) fn clock(self) -> libc::clockid_t {
        !self.0 << 3 | 6
    }

    /// Exact, where `schedstat` may be a tick behind.
    pub fn cpu(self) -> Option<Nanos> {
        read_clock(self.clock())
    }

    /// `None` while it runs or is ready to.
    pub fn blocked(self) -> Option<Blocked> {
        let text = self.file("syscall")?;
        let mut words = text.split_whitespace();
        let call = words.next()?.parse().ok()?;
        let mut last = || u64::from_str_radix(words.next_back()?.strip_prefix("0x")?, 16).ok();
        Some(Blocked { call, instruction: last()?, stack: last()? })
    }

    /// Also true if that cannot be found out.
    pub fn blocks(self, signal: libc::c_int) -> bool {
        let mask = self.file("status").and_then(|text| u64::from_str_radix(files::word(&text, "SigBlk:")?, 16).ok());
        mask.is_none_or(|mask| mask >> (signal - 1) & 1 == 1)
    }

    /// Its time on a processor and in the run queue. A kernel that does not keep them shows zeros, or no file.
    pub fn schedstat(self) -> Option<(Nanos, Nanos)> {
        let numbers: Vec<i64> = self.file("schedstat")?.split_whitespace().flat_map(str::parse).collect();
        let [cpu, runqueue, turns] = numbers.try_into().ok()?;
        (turns > 0).then_some((Nanos(cpu), Nanos(runqueue)))
    }

    pub fn status(self) -> Status {
        let text = self.file("status").unwrap_or_default();
        Status {
            is_asleep: files::word(&text, "State:").is_some_and(|state| state != "R"),
            voluntary_switches: files::number(&text, "voluntary_ctxt_switches:"),
            involuntary_switches: files::number(&text, "nonvoluntary_ctxt_switches:"),
            rss: files::kibibytes(&text, "VmRSS:"),
            peak_rss: files::kibibytes(&text, "VmHWM:"),
            private: files::kibibytes(&text, "RssAnon:")
                .map(|bytes| bytes + files::kibibytes(&text, "VmSwap:").unwrap_or(0)),
            has_seccomp_filter: files::number(&text, "Seccomp:").is_some_and(|mode| mode > 0),
        }
    }

    pub fn cpus(self) -> Option<CpuSet> {
        let mut mask = [0u64; CpuSet::MOST as usize / 64];
        // SAFETY: it writes at most the given size to `mask`.
        let outcome = unsafe { libc::sched_getaffinity(self.0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
        (outcome == 0).then(|| CpuSet::from_mask(&mask))
    }
}

/// Where a thread waits in the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocked {
    /// The system call, or -1 outside one.
    pub call: libc::c_long,
    pub stack: u64,
    pub instruction: u64,
}

/// The sizes are the whole process's, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    pub is_asleep: bool,
    pub voluntary_switches: Option<u64>,
    pub involuntary_switches: Option<u64>,
    pub rss: Option<u64>,
    pub peak_rss: Option<u64>,
    /// Memory that no file backs, swapped out or not. Reading a mapped file does not make it grow.
    pub private: Option<u64>,
    pub has_seccomp_filter: bool,
}

/// Follows the threads other than the main one, as they come and go.
#[derive(Default)]
pub(crate) struct OtherThreads {
    seen: BTreeMap<Task, Seen>,
    /// Of rankfold's threads, those that have ended included.
    pub own_cpu: Nanos,
    /// Of the program's threads. One that ends takes with it what came after the last scan.
    pub runqueue: Nanos,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    cpu: Nanos,
    runqueue: Nanos,
    /// `None` until the thread has surely had time to name itself.
    is_own: Option<bool>,
}

impl OtherThreads {
    /// Returns the processors of the program's threads that have been busy for more than `least_busy` in all.
    /// An MPI's helper threads sleep, and keep the binding that the rank had when they began.
    pub fn scan(&mut self, main: Task, least_busy: Nanos) -> Option<CpuSet> {
        let tasks = files::numbers_in("/proc/self/task").filter(|tasks| tasks.len() <= MOST_THREADS)?;
        let (mut before, mut cpus) = (std::mem::take(&mut self.seen), CpuSet::default());
        for task in tasks.into_iter().map(Task).filter(|task| *task != main) {
            let Some((cpu, runqueue)) = task.schedstat().or_else(|| Some((task.cpu()?, Nanos::ZERO))) else { continue };
            // A thread with less time than before is a new one with an old id.
            let mut last = before.remove(&task).filter(|last| last.cpu <= cpu).unwrap_or_default();
            if last.is_own.is_none() && cpu > last.cpu {
                let is_own = task.file("comm").is_some_and(|name| is_own_name(name.trim_end()));
                last.is_own = (is_own || cpu > Nanos::from_millis(1)).then_some(is_own);
            }
            if last.is_own == Some(true) {
                self.own_cpu += cpu - last.cpu;
            } else {
                self.runqueue += (runqueue - last.runqueue).max(Nanos::ZERO);
                if cpu + runqueue > least_busy {
                    cpus.add(&task.cpus().unwrap_or_default());
                }
            }
            self.seen.insert(task, Seen { cpu, runqueue, ..last });
        }
        Some(cpus)
    }
}
