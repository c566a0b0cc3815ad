//! Finds the stacks of a rank's threads for its status, without disturbing them.

use super::path::Doing;
use super::plan::Plan;
use super::watcher::Watched;
use crate::aggregation::Aggregation;
use crate::clock::Instant;
use crate::link::modules;
use crate::program_threads::ProgramThread;
use crate::wait::{lock_within, sleep};
use rankfold_archive::call_tree::{Frame, Library};
use rankfold_archive::records::{ThreadStack, ThreadState, ThreadStatus};
use rankfold_kernel::threads::{ProcessMemory, Task};
use rankfold_reducer::units::Nanos;
use rankfold_stacks::Registers;
use rankfold_stacks::memory::Copied;
use std::sync::atomic::Ordering::Relaxed;

const MOST_STACKS: usize = 64;
/// A thread that makes no calls and has no newer sample is not running.
const RECENT: Nanos = Nanos::from_millis(2_000);
/// A thread with a sample as new as this is still running there.
const FRESH: Nanos = Nanos::from_millis(300);

impl Aggregation {
    /// Of the threads that have a status, and of the others that compute.
    pub fn stacks(&'static self, statuses: &[(Task, ThreadStatus)]) -> Vec<ThreadStack> {
        self.collect_samples(false);
        let (Some((watcher, plan)), Some(grid)) = (self.watcher(), self.windows.grid()) else { return Vec::new() };
        let memory = ProcessMemory::open();
        let stack_of = |watched: &Watched| {
            let status = statuses.iter().find(|(task, _)| *task == watched.thread.task).map(|(_, status)| status);
            if status.is_none() && !watched.is_sampled() && watched.library != Some(Library::OpenMp) {
                return None;
            }
            let call = status.filter(|status| status.state != ThreadState::Computing).map(|status| status.call);
            let since =
                status.map_or(Instant::now().plus(Nanos::ZERO - RECENT), |status| grid.epoch.plus(status.since));
            let mut path = self.latest_path(&watched.thread, call.is_some(), since, &memory, plan)?;
            path.pop_if(|last| last.call().is_some());
            path.extend(call.map(Frame::Call));
            let is_wanted = status.is_some() || path.last() != Some(&Frame::Idle);
            is_wanted.then(|| ThreadStack { thread: status.map(|status| status.thread), path })
        };
        let (main, others): (Vec<_>, Vec<_>) = watcher.threads.values().partition(|watched| watched.is_main());
        main.into_iter().chain(others).filter_map(stack_of).take(MOST_STACKS).collect()
    }

    /// Where a thread sleeps, or else where it was last found, if that was after `since`.
    fn latest_path(
        &self,
        thread: &ProgramThread,
        is_in_call: bool,
        since: Instant,
        memory: &ProcessMemory,
        plan: &Plan,
    ) -> Option<Vec<Frame>> {
        /// A thread may wake often and run very little, as in a loop of sleeps or in our handler of a fatal signal.
        const TRIES: usize = 12;
        let side = usize::from(is_in_call);
        for _ in 0..TRIES {
            // A loop of polls may sleep between them.
            let blocked =
                self.blocked_path(thread, memory, plan).filter(|(doing, _)| !is_in_call || *doing == Doing::InCall);
            let mut latest = lock_within(&thread.latest, 10)?;
            blocked.into_iter().for_each(|(_, path)| latest[side] = (Instant::now(), path));
            if latest[side].0 >= since.max(Instant::now().plus(Nanos::ZERO - FRESH)) {
                break;
            }
            drop(latest);
            sleep(Nanos(200_000));
        }
        Some(lock_within(&thread.latest, 10)?[side].clone())
            .filter(|(moment, _)| *moment >= since)
            .map(|(_, path)| path)
    }

    /// `None` unless the thread slept at one place from before the walk until after it.
    fn blocked_path(&self, thread: &ProgramThread, memory: &ProcessMemory, plan: &Plan) -> Option<(Doing, Vec<Frame>)> {
        let blocked = thread.task.blocked().filter(|_| !modules::are_closing())?;
        let found = self.samples.with_finder(|finder| {
            let registers = Registers::of_blocked(blocked.instruction, blocked.stack);
            let mut memory = Copied::by(|address, bytes| memory.read(address, bytes));
            let is_whole = finder.walk(registers, &mut memory, thread.python_state.load(Relaxed), plan, self);
            (finder.make_path(None, is_whole), finder.path.clone())
        });
        found.filter(|_| thread.task.blocked() == Some(blocked))
    }
}
