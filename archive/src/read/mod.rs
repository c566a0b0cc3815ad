//! Reads a run directory, whether its job has ended, was killed or is still writing.
//!
//! No content makes a reader panic or fail once the run is open: what is not intact is skipped and
//! listed by [`Run::damage`]. Whatever is given keeps the rules in `rules.rs`, so its ranks, calls
//! and cluster numbers can be used as indices.

mod by_node;
mod by_rank;
mod damage;
mod decode;
mod event;
mod events;
mod file;
mod frames;
mod header;
mod index;
pub(crate) mod listing;
mod open;
mod rank_files;
mod ranks;
mod rules;
mod samples;
mod statuses;
mod stored_digest;
mod thread;
mod timeline;
mod undecided;
mod windows;

pub use damage::{Damage, Fault};
pub use event::{Detail, Event};
pub use events::Events;
pub use frames::open_regular;
pub use open::{OpenError, manifest_in};
pub use ranks::RunTotals;
pub use samples::{KeptSamples, StackSample};
pub use thread::MAX_NESTED;
pub use windows::{RunWindow, WindowCursor};

use crate::paths;
use crate::records::{Manifest, MetricChange, Record};
use damage::DamageLog;
use file::RunFile;
use frames::FrameFile;
use listing::entries;
use rankfold_reducer::layout::Layout;
use rankfold_reducer::units::Rank;
use std::collections::BTreeSet;
use std::iter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// A run as it was when it was opened. [`Run::refresh`] adds what a live job has written since.
pub struct Run {
    directory: PathBuf,
    manifest: Manifest,
    timeline: timeline::Timeline,
    files: Box<dyn rank_files::RankFiles>,
    log: Arc<DamageLog>,
    status_files: OnceLock<statuses::StatusFiles>,
    digest: OnceLock<ranks::Digest>,
    rebuilt_layout: OnceLock<Layout>,
    representatives: windows::Representatives,
}

impl Run {
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether the job reached its normal end. The files of such a run may still be damaged.
    pub fn is_complete(&self) -> bool {
        if self.manifest.exchanged { self.timeline.has_end } else { self.all_ranks_finalized() }
    }

    pub fn metric_changes(&self) -> &[MetricChange] {
        &self.timeline.metric_changes
    }

    /// The statements that the run started with, then those that it has accepted since.
    pub fn metric_texts(&self) -> impl Iterator<Item = &str> {
        let accepted = self.metric_changes().iter().filter(|change| change.outcome.is_ok());
        std::iter::once(self.manifest.metrics.as_str()).chain(accepted.map(|change| change.statements.as_str()))
    }

    /// The ranks that have a trace, or events in a status, in order.
    pub fn ranks_with_events(&self) -> Vec<Rank> {
        let in_statuses = self.status_files().iter().filter(|(_, file)| file.has_events).map(|(rank, _)| rank);
        self.files.traced().into_iter().chain(in_statuses.copied()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// What the rank's trace takes on disk.
    pub fn stored_trace_bytes(&self, rank: Rank) -> u64 {
        self.files.trace_bytes(rank)
    }

    /// Takes in what the job has written since the run was opened or last refreshed. Of the files that
    /// only grow, it reads only what is new. False if the timeline is gone, cut or another run's: then
    /// the directory must be opened anew.
    #[must_use]
    pub fn refresh(&mut self) -> bool {
        self.log.forget_passing();
        let frames = FrameFile::open(&self.directory, &paths::timeline(&self.directory), &self.log);
        let Some(mut file) = frames.map(RunFile::new) else { return false };
        let is_same_run = file.manifest(true).is_some_and(|manifest| manifest.run_id == self.manifest.run_id);
        if !is_same_run || self.timeline.is_longer_than(&file) {
            return false;
        }
        self.timeline.scan(file, &self.manifest);
        self.files.refresh();
        (self.status_files, self.digest, self.rebuilt_layout) = Default::default();
        true
    }

    /// What is not intact in the status files and in all that has been read so far, so ask last.
    /// Trace files count only once [`Run::events`] or [`Run::check_traces`] has read them.
    pub fn damage(&self) -> Vec<Damage> {
        self.status_files();
        self.log.list()
    }

    /// Holds every trace file against its checksums, at about the speed of the disk, and adds what
    /// fails to [`Run::damage`].
    pub fn check_traces(&self) {
        let ranks: BTreeSet<_> = self.files.traced().into_iter().chain(self.ranks_that_kept_events()).collect();
        for mut file in ranks.into_iter().filter_map(|rank| self.open_trace(rank)) {
            while file.frames.next_frame().is_some() {}
        }
    }

    /// The directories of later jobs and of spawned worlds inside this one, in order.
    pub fn nested_runs(&self) -> Vec<PathBuf> {
        let place_of: [fn(&Path, u32) -> PathBuf; 2] = [paths::later_run, paths::spawned_run];
        let mut found = BTreeSet::new();
        for path in entries(&self.directory).filter(|path| path.is_dir()) {
            let ordinal = path.file_name().and_then(|name| name.to_str()?.rsplit_once('-')?.1.parse().ok());
            if let Some(ordinal) = ordinal
                && let Some(kind) = place_of.iter().position(|place| place(&self.directory, ordinal) == path)
            {
                found.insert((kind, ordinal, path));
            }
        }
        found.into_iter().map(|(_, _, path)| path).collect()
    }

    fn open_trace(&self, rank: Rank) -> Option<RunFile> {
        // The count is asked for first, since a live rank's trace and its count both grow.
        self.files.trace(rank, self.trace_bytes(rank))
    }

    fn open_status(&self, rank: Rank) -> Option<RunFile> {
        self.status_files().contains_key(&rank).then(|| self.files.status(rank, &mut Default::default()))?
    }

    /// The records of one kind in a part of the timeline.
    fn timeline_records(&self, kind: &'static str, bytes: Range<u64>) -> impl Iterator<Item = Record> {
        let mut file = self.timeline_part(bytes);
        iter::from_fn(move || file.as_mut()?.next_record(&[kind], &self.manifest))
    }

    fn timeline_part(&self, bytes: Range<u64>) -> Option<RunFile> {
        let path = paths::timeline(&self.directory);
        let frames = if bytes.is_empty() { None } else { FrameFile::open(&self.directory, &path, &self.log) };
        frames.map(|mut frames| {
            frames.restrict(bytes.start, bytes.end);
            RunFile::new(frames)
        })
    }
}
