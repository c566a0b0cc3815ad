//! Finds the stacks of a rank's threads for its status, without disturbing them.

use super::path::Doing;
use crate::aggregation::Aggregation;
use crate::clock::Instant;
use crate::link::modules;
use crate::program_threads::ProgramThread;
use crate::wait::{lock_within, sleep};
use rankfold_archive::call_tree::Frame;
use rankfold_archive::records::{ThreadStack, ThreadState, ThreadStatus};
use rankfold_kernel::memory::ProcessMemory;
use rankfold_kernel::threads::Task;
use rankfold_reducer::units::Nanos;
use rankfold_stacks::Registers;
use rankfold_stacks::memory::Copied;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const MOST_STACKS: usize = 64;
/// A thread that makes no calls and has no newer sample is not running.
const RECENT: Nanos = Nanos::from_millis(2_000);
/// A thread with a sample as new as this is still running there.
const FRESH: Nanos = Nanos::from_millis(300);
/// A thread may wake often and run very little, as in a loop of sleeps or in our handler of a fatal signal. So
/// those that make calls are looked at again, this many times in all.
const RETRIES: u32 = 16;

impl Aggregation {
    /// Of the threads that have a status, and of the others that compute.
    pub fn stacks(&'static self, statuses: &[(Task, ThreadStatus)]) -> Vec<ThreadStack> {
        let status_of = |task: Task| statuses.iter().find(|(other, _)| *other == task).map(|(_, status)| status);
        let (Some((watcher, _)), Some(grid)) = (self.watcher(), self.windows.grid()) else { return Vec::new() };
        let mut wanted: Vec<_> = watcher.threads.values().collect();
        wanted.retain(|watched| watched.has_been_busy() || status_of(watched.thread.task).is_some());
        wanted.sort_by_key(|watched| (!watched.is_main(), status_of(watched.thread.task).is_none()));
        let threads: Vec<_> = wanted.into_iter().take(MOST_STACKS).map(|watched| watched.thread.clone()).collect();
        drop(watcher);

        self.collect_samples(false);
        let (memory, mut retries) = (ProcessMemory::open(), 0..RETRIES);
        let stack_of = |thread: &Arc<ProgramThread>| {
            let (status, ago) = (status_of(thread.task), |age| Instant::now().plus(Nanos::ZERO - age));
            let call = status.filter(|status| status.state != ThreadState::Computing).map(|status| status.call);
            let since = status.map_or(ago(RECENT), |status| grid.epoch.plus(status.since));
            let (mut moment, mut path) = self.latest_path(thread, call.is_some(), &memory)?;
            while moment < since.max(ago(FRESH)) && status.is_some() && retries.next().is_some() {
                sleep(Nanos(200_000));
                (moment, path) = self.latest_path(thread, call.is_some(), &memory)?;
            }
            path.pop_if(|last| last.call().is_some());
            path.extend(call.map(Frame::Call));
            let is_wanted = moment >= since && (status.is_some() || path.last() != Some(&Frame::Idle));
            is_wanted.then(|| ThreadStack { thread: status.map(|status| status.thread), path })
        };
        threads.iter().filter_map(stack_of).collect()
    }

    /// Where a thread sleeps, or else where it was last found, and when.
    fn latest_path(
        &self,
        thread: &ProgramThread,
        is_in_call: bool,
        memory: &ProcessMemory,
    ) -> Option<(Instant, Vec<Frame>)> {
        // A loop of polls may sleep between them.
        let blocked = self.blocked_path(thread, memory).filter(|(doing, _)| !is_in_call || *doing == Doing::InCall);
        let latest = &mut lock_within(&thread.latest, 10)?[usize::from(is_in_call)];
        blocked.into_iter().for_each(|(_, path)| *latest = (Instant::now(), path));
        Some(latest.clone())
    }

    /// `None` unless the thread slept at one place from before the walk until after it.
    fn blocked_path(&self, thread: &ProgramThread, memory: &ProcessMemory) -> Option<(Doing, Vec<Frame>)> {
        let blocked = thread.task.blocked()?;
        // While it is held, no module begins to be unloaded.
        let (_watcher, plan) = self.watcher().filter(|_| !modules::are_closing())?;
        let found = self.samples.with_finder(|finder| {
            let registers = Registers::of_blocked(blocked.instruction, blocked.stack);
            let mut memory = Copied::by(|address, bytes| memory.read(address, bytes));
            let is_whole = finder.walk(registers, &mut memory, thread.python_state.load(Relaxed), plan, self);
            (finder.make_path(None, is_whole), finder.path.clone())
        });
        found.filter(|_| thread.task.blocked() == Some(blocked))
    }
}
