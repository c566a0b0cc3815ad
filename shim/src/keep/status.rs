//! The status file: what a rank knows and the root has not heard, for when a job hangs or dies.

use super::identity::Identity;
use super::keeper::Packer;
use super::output::{note_failure, preamble};
use crate::clock::Instant;
use crate::hold::{self, backlog};
use crate::ledger::definitions::{self, Progress};
use crate::ledger::grid::Grid;
use crate::ledger::rank::RankLedger;
use rankfold_archive::paths;
use rankfold_archive::records::{Ending, Record, Status};
use rankfold_reducer::units::{Nanos, WindowNumber};
use std::io;
use std::path::{Path, PathBuf};

/// The most that the undecided windows take of the file, and the most that the events do.
const MAX_PART_BYTES: usize = 1 << 20;

pub struct StatusFile {
    path: PathBuf,
    /// When it was written, and the first window that it knew nothing of.
    written: Option<(Instant, WindowNumber)>,
}

impl StatusFile {
    pub fn new(directory: &Path, identity: &Identity) -> Self {
        Self { path: paths::status(directory, identity.rank), written: None }
    }

    /// Whether a verdict is overdue and the file is missing or stale. The longer the wait has been,
    /// the rarer the writes, because every rank makes them.
    pub fn is_due(&self, grid: &Grid, now: Instant) -> bool {
        const LEAST: Nanos = Nanos::from_millis(2_000);
        const LONGEST_BETWEEN_WRITES: Nanos = Nanos::from_millis(60_000);
        let waited = now.since(grid.start_of(backlog::get().undecided().start).max(grid.start));
        let between_writes = Nanos(waited.0 / 16).clamp(LEAST, LONGEST_BETWEEN_WRITES);
        waited > WindowNumber(5).start(grid.interval).max(LEAST + grid.interval)
            && self.written.is_none_or(|(written, _)| now.since(written) > between_writes)
    }

    pub fn remove_if_superseded(&mut self) {
        if self.written.is_some_and(|(_, known_until)| backlog::get().undecided().start >= known_until) {
            self.remove();
        }
    }

    pub fn remove(&mut self) {
        if self.written.take().is_some() {
            let _ = std::fs::remove_file(&self.path);
            // This succeeds for the last rank.
            let _ = self.path.parent().map(std::fs::remove_dir);
        }
    }

    pub fn write(&mut self, packer: &mut Packer, identity: &Identity, grid: &Grid) {
        let now = Instant::now();
        self.written = Some((now, grid.window_at(now).next()));
        if let Err(error) = contents(packer, identity, grid).and_then(|contents| self.replace(&contents)) {
            note_failure(&self.path, &error);
        }
    }

    fn replace(&self, contents: &[u8]) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        std::fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        std::fs::write(&draft, contents).and_then(|()| std::fs::rename(&draft, &self.path)).inspect_err(|_| {
            let _ = std::fs::remove_file(&draft);
        })
    }
}

fn contents(packer: &mut Packer, identity: &Identity, grid: &Grid) -> io::Result<Vec<u8>> {
    let ledger = RankLedger::within(500).ok_or_else(|| io::Error::other("a thread stopped while it closed a window"));
    let mut snapshot = ledger?.snapshot();
    let (now, ending) = (Instant::now(), super::ending());
    identity.complete(&mut snapshot.totals, (ending == Some(Ending::Finalized)).then_some(now));

    // Both are gathered newest first, so that the oldest are left out.
    let undecided = backlog::get().undecided();
    let closed = (undecided.start.0..undecided.end.0).rev().map(WindowNumber);
    let closed = closed.map_while(|number| Some((number, backlog::get().window(number)?)));
    let windows = snapshot.open_window.into_iter().chain(closed.filter(|(number, _)| *number < undecided.end));
    let mut first_written = undecided.end;
    let windows = newest_that_fit(windows.map(|(number, window)| {
        first_written = first_written.min(number);
        packer.framer.record(&Record::Undecided(number, Box::new(window)))
    }))?;
    let bodies = hold::events().latest_waiting(4096);
    let events = newest_that_fit(bodies.into_iter().map(|body| packer.frame_of(body)))?;

    let status = Status {
        rank: identity.rank,
        written: now.since(grid.epoch),
        threads: snapshot.threads,
        ending,
        windows_left_out: first_written.0.saturating_sub(undecided.start.0),
    };
    let mut contents = preamble(&mut packer.framer, &identity.manifest)?;
    let definitions = Record::Definitions(definitions::since(Progress::default()).0);
    for record in [definitions, Record::Status(Box::new(status)), Record::Totals(Box::new(snapshot.totals))] {
        contents.extend(packer.framer.record(&record)?);
    }
    contents.extend(windows.into_iter().chain(events).flatten());
    Ok(contents)
}

/// Takes frames until they pass the limit, and returns them in the opposite order.
fn newest_that_fit(frames: impl Iterator<Item = io::Result<Vec<u8>>>) -> io::Result<Vec<Vec<u8>>> {
    let (mut taken, mut bytes) = (Vec::new(), 0);
    for frame in frames {
        let frame = frame?;
        bytes += frame.len();
        taken.push(frame);
        if bytes >= MAX_PART_BYTES {
            break;
        }
    }
    taken.reverse();
    Ok(taken)
}
