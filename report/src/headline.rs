//! A run in one row. It is stored when the job ends, so that thousands of runs are listed without reading them.

use crate::model::{Cause, FindingKind, Report};
use rankfold_archive::{open_regular, paths};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Field names are the keys of `rankfold list --json`. A run that cannot be opened has none of the figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    pub job_id: Option<String>,
    pub step: Option<String>,
    pub array: Option<String>,
    pub user: Option<String>,
    pub tags: Option<BTreeMap<String, String>>,
    /// Those of a job with several have ` + ` between them.
    pub program: Option<String>,
    pub ranks: Option<u32>,
    pub nodes: Option<u32>,
    /// For each rank, those that the batch system gave it, or else one for each thread that computes.
    pub cores: Option<u64>,
    pub started_unix_seconds: Option<f64>,
    pub wall_seconds: Option<f64>,
    pub state: State,
    /// Why it is not complete, in one sentence.
    pub note: Option<String>,
    /// The parallel efficiency.
    pub efficiency: Option<f64>,
    pub finding: Option<FirstFinding>,
    pub core_hours: Option<f64>,
    /// What a fix of the first finding would save, at most.
    pub recoverable_core_hours: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    /// The job is over, and did not reach `MPI_Finalize`.
    Incomplete,
    /// Some of its files are not intact.
    Damaged,
    /// This user may not read it, or a newer rankfold wrote it.
    Unreadable,
    #[default]
    Complete,
}

impl State {
    pub const ALL: [Self; 5] = [Self::Complete, Self::Running, Self::Incomplete, Self::Damaged, Self::Unreadable];

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Incomplete => "incomplete",
            Self::Damaged => "damaged",
            Self::Unreadable => "unreadable",
            Self::Complete => "complete",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirstFinding {
    pub kind: FindingKind,
    pub cause: Option<Cause>,
    pub title: String,
    /// Shortened, if they are many.
    pub ranks: String,
    pub recoverable_seconds: f64,
    pub text: String,
}

impl Headline {
    /// For a job that is over.
    pub fn of(report: &Report) -> Self {
        let job = &report.job;
        let threads = report.compute_threads.map_or(1, |threads| (threads.round() as u32).max(1));
        let cores = u64::from(report.ranks) * u64::from(job.cores_per_rank.unwrap_or(threads));
        // Until its first window, nothing is known of a job's time.
        let wall_seconds = Some(report.wall_seconds).filter(|seconds| report.complete || *seconds > 0.0);
        let core_hours = |seconds: f64| wall_seconds.map(|_| seconds * cores as f64 / 3600.0);
        let finding = report.findings.first().map(|finding| FirstFinding {
            kind: finding.kind,
            cause: finding.cause,
            title: report.title_of(finding).to_owned(),
            ranks: finding.ranks.brief(24),
            recoverable_seconds: finding.recoverable_seconds,
            text: finding.text.clone(),
        });
        let (state, note) = match report.damage.first() {
            Some(damage) => (State::Damaged, Some(format!("{damage}."))),
            None if report.complete => (State::Complete, None),
            None => (State::Incomplete, Some(report.ending.text.clone())),
        };
        Self {
            job_id: job.id.clone(),
            step: job.step.clone(),
            array: job.array.clone(),
            user: job.user.clone(),
            tags: job.tags.clone(),
            program: Some(job.programs.join(" + ")),
            ranks: Some(report.ranks),
            nodes: Some(job.nodes.len() as u32),
            cores: Some(cores),
            started_unix_seconds: Some(job.started_unix_seconds),
            wall_seconds,
            state,
            note,
            efficiency: report.efficiency.parallel,
            core_hours: core_hours(report.wall_seconds),
            recoverable_core_hours: core_hours(finding.as_ref().map_or(0.0, |finding| finding.recoverable_seconds)),
            finding,
        }
    }

    /// The one in the run's directory, unless the timeline has changed since.
    pub fn stored(run: &Path) -> Option<Self> {
        const MAX_BYTES: u64 = 1 << 20;
        let (file, length) = open_regular(&paths::headline(run)).ok()?;
        let mut text = Vec::with_capacity(length.min(MAX_BYTES) as usize + 1);
        file.take(MAX_BYTES).read_to_end(&mut text).ok()?;
        let Stored { timeline, headline } = serde_json::from_slice(&text).ok()?;
        (timeline == Fingerprint::of(run).ok()?).then_some(headline)
    }

    /// `timeline` was taken before the run was read.
    pub(crate) fn store(self, run: &Path, timeline: Fingerprint) -> io::Result<()> {
        let text = serde_json::to_vec(&Stored { timeline, headline: self })?;
        File::create_new(paths::headline(run))?.write_all(&text)
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    timeline: Fingerprint,
    headline: Headline,
}

/// The timeline's length, and a checksum of its two ends. Unlike a file's time, they survive a copy.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    bytes: u64,
    checksum: u32,
}

impl Fingerprint {
    pub fn of(run: &Path) -> io::Result<Self> {
        const END_BYTES: u64 = 32 << 10;
        let (file, bytes) = open_regular(&paths::timeline(run))?;
        let mut ends = vec![0; bytes.min(2 * END_BYTES) as usize];
        let (start, end) = ends.split_at_mut(bytes.min(END_BYTES) as usize);
        file.read_exact_at(start, 0)?;
        file.read_exact_at(end, bytes - end.len() as u64)?;
        Ok(Self { bytes, checksum: crc32fast::hash(&ends) })
    }
}
