//! A thread's cycles and instructions, from `perf_event_open`.

use crate::files;
use crate::sampling::event;
use crate::threads::Task;
use perf_event_open_sys::bindings as perf;
use std::io;
use std::os::fd::OwnedFd;

/// A program that uses one of these wants the processor's few counters for itself.
const RIVALS: [&str; 3] = ["libpapi", "liblikwid", "libpfm"];

#[derive(Debug, thiserror::Error)]
pub enum Missing {
    #[error("the kernel offers no hardware counters, as in most virtual machines")]
    Hardware,
    #[error("a seccomp filter is in force, and might kill a process that asks for them")]
    Seccomp,
    #[error("the program has loaded {0}, and may need the counters itself")]
    Rival(&'static str),
    #[error("perf_event_open is refused: {0}")]
    Refused(io::Error),
}

/// They count outside the kernel only, which needs no privilege up to `perf_event_paranoid` 2.
pub struct Counters([OwnedFd; 2]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub cycles: u64,
    pub instructions: u64,
}

impl Counters {
    /// They stay open, so a thread with its own table of descriptors should call this.
    pub fn open(task: Task) -> Result<Self, Missing> {
        if task.status().has_seccomp_filter {
            return Err(Missing::Seccomp);
        }
        let events = [perf::PERF_COUNT_HW_CPU_CYCLES, perf::PERF_COUNT_HW_INSTRUCTIONS];
        let counters =
            Self::of(task, perf::PERF_TYPE_HARDWARE, events).map_err(|error| match error.raw_os_error() {
                Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::ENOSYS) => Missing::Hardware,
                _ => Missing::Refused(error),
            })?;
        let modules = files::read("/proc/self/maps").unwrap_or_default();
        RIVALS.into_iter().find(|name| modules.contains(name)).map_or(Ok(counters), |name| Err(Missing::Rival(name)))
    }

    fn of(task: Task, kind: u32, events: [u32; 2]) -> io::Result<Self> {
        let open = |event: u32| {
            let mut attributes = perf::perf_event_attr {
                type_: kind,
                size: perf::PERF_ATTR_SIZE_VER0,
                config: event.into(),
                read_format: (perf::PERF_FORMAT_TOTAL_TIME_ENABLED | perf::PERF_FORMAT_TOTAL_TIME_RUNNING).into(),
                ..Default::default()
            };
            event::open(task, &mut attributes)
        };
        Ok(Self([open(events[0])?, open(events[1])?]))
    }

    /// `None` once a counter has been off for more than a hundredth of the time, as when another user takes it.
    pub fn read(&self) -> Option<Counts> {
        let [cycles, instructions] = self.0.each_ref().map(|counter| {
            let mut bytes = [0; 24];
            rustix::io::read(counter, &mut bytes).ok()?;
            let [count, enabled, running] = *bytes.as_chunks().0 else { return None };
            let [count, enabled, running] = [count, enabled, running].map(u64::from_ne_bytes);
            (running >= enabled - enabled / 100).then_some(count)
        });
        Some(Counts { cycles: cycles?, instructions: instructions? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Software events stand in for the hardware's, which a test machine may lack.
    #[test]
    fn two_counters_of_another_thread_are_read_in_their_order() {
        let (task, events) = (Task::current(), [perf::PERF_COUNT_SW_TASK_CLOCK, perf::PERF_COUNT_SW_PAGE_FAULTS]);
        let counters = match std::thread::spawn(move || Counters::of(task, perf::PERF_TYPE_SOFTWARE, events)).join() {
            Ok(Ok(counters)) => counters,
            refusal => return eprintln!("skipped: perf_event_open is refused: {:?}", refusal.unwrap().err()),
        };
        let began = task.cpu().unwrap();
        let memory = std::hint::black_box(vec![1u8; 64 << 20]);
        let (used, counts) = (task.cpu().unwrap() - began, counters.read().unwrap());
        assert!(counts.cycles >= used.0 as u64 / 2, "{counts:?} in {used:?}");
        assert!((8..memory.len() as u64 / 2048).contains(&counts.instructions), "{counts:?}");
    }
}
