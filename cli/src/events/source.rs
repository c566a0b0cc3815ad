//! The ranks of a run that a command reads, its progress, and what it must tell the user afterwards.

use super::members::Members;
use crate::binaries::Binaries;
use crate::progress::Progress;
use crate::stderr::say;
use anyhow::{Result, anyhow, ensure};
use rankfold_archive::{Events, Run};
use rankfold_reducer::units::{Nanos, Rank};
use rankfold_report::profile::Profile;
use rankfold_report::rank_set::RankSet;
use rankfold_report::symbols::Symbols;
use rankfold_report::text::printable;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// More damaged places than this are only counted.
const MAX_DAMAGE_LINES: usize = 10;

#[derive(clap::Args)]
pub struct Selection {
    /// The run's directory
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Only these ranks, such as 5 or 0-3,8
    #[arg(long, alias = "ranks", value_name = "R", value_delimiter = ',', value_parser = parse_ranks, allow_hyphen_values = true)]
    rank: Vec<RangeInclusive<u32>>,
    #[command(flatten)]
    binaries: Binaries,
}

fn parse_ranks(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("give a rank, or a list such as 0-3,8"),
    }
}

fn is_among(chosen: &[RangeInclusive<u32>], rank: Rank) -> bool {
    chosen.is_empty() || chosen.iter().any(|range| range.contains(&rank.0))
}

impl Selection {
    pub fn open(&self) -> Result<Run> {
        // `say` leaves line breaks, and a directory's name may hold one.
        Run::open(&self.directory).map_err(|error| anyhow!("{}", printable(&error.to_string())))
    }
}

/// What the chosen ranks' traces hold, known without decoding them.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub calls: u64,
    pub entries: u64,
    /// No event starts before this, and neither does time 0.
    pub earliest: Nanos,
}

pub struct Source<'run> {
    pub run: &'run Run,
    pub symbols: Symbols,
    pub progress: Progress,
    /// Filled by [`Source::start_progress`].
    pub members: Members,
    /// Empty for all ranks.
    chosen: Vec<RangeInclusive<u32>>,
    notes: Vec<String>,
}

impl<'run> Source<'run> {
    pub fn new(run: &'run Run, selection: &Selection) -> Result<Self> {
        let ranks = run.manifest().ranks;
        let highest = selection.rank.iter().map(|range| *range.end()).max().unwrap_or(0);
        ensure!(highest < ranks, "there is no rank {highest}: this run has ranks 0 to {}", ranks - 1);
        let mut symbols = selection.binaries.symbols()?;
        symbols.add_modules(run.modules());
        let (progress, members) = Default::default();
        Ok(Self { run, symbols, progress, members, chosen: selection.rank.clone(), notes: Vec::new() })
    }

    pub fn is_chosen(&self, rank: Rank) -> bool {
        is_among(&self.chosen, rank)
    }

    /// The chosen ranks' samples.
    pub fn profile(&mut self) -> Result<Profile> {
        let profile = Profile::read(self.run, &mut self.symbols, |rank| is_among(&self.chosen, rank));
        let reason = match self.run.manifest().settings.get("sample-rate").map(String::as_str) {
            None => "it was recorded by a release that took none",
            Some("0") => "the job ran with --sample-rate 0",
            _ => "`rankfold report` says why",
        };
        ensure!(!profile.ranks.is_empty(), "the run has no stack samples of these ranks: {reason}");
        if !profile.partial.is_empty() {
            let ranks = profile.partial.phrase();
            self.note(format!(
                "{ranks} left no totals, so only the samples that were kept as events are there, without calls"
            ));
        }
        Ok(profile)
    }

    /// The chosen ranks that have events.
    pub fn ranks(&self) -> Vec<Rank> {
        self.run.ranks_with_events().into_iter().filter(|rank| self.is_chosen(*rank)).collect()
    }

    /// Afterwards `symbols` knows the modules of these events.
    pub fn events(&mut self, rank: Rank) -> Events<'run> {
        let events = self.run.events(rank);
        self.symbols.add_modules(&events.definitions().modules);
        events
    }

    /// Measures the traces, and shows progress through their calls from now on.
    pub fn start_progress(&mut self) -> Extent {
        let ranks = self.ranks();
        self.progress = Progress::shown(ranks.len() as u64, "traces checked");
        let mut extent = Extent::default();
        for rank in ranks {
            let events = self.run.events(rank);
            extent.calls = extent.calls.saturating_add(events.calls());
            extent.entries += events.entries();
            extent.earliest = extent.earliest.min(events.earliest());
            self.members.add(rank, events.definitions());
            self.progress.add(1);
        }
        self.progress = Progress::shown(extent.calls, "calls");
        extent
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Says why events that the user may expect are not there.
    pub fn note_absent_events(&mut self) {
        let missing: RankSet =
            self.run.missing_traces().into_iter().filter(|rank| self.is_chosen(*rank)).map(|rank| rank.0).collect();
        if !missing.is_empty() {
            self.note(format!(
                "the trace of {} is missing; if the nodes share no file system, copy their run directories together",
                missing.phrase()
            ));
        }
        // Whoever names ranks may take their rows for all of their calls.
        let is_named = !self.chosen.is_empty() && self.run.is_complete() && self.run.manifest().traced.is_whole();
        let partial = self.run.ranks_with_gaps().filter(|rank| is_named && self.is_chosen(*rank));
        let partial: RankSet = partial.map(|rank| rank.0).collect();
        if !partial.is_empty() {
            self.note(format!(
                "{} kept only some events, so there are gaps; --trace all keeps every one",
                partial.phrase()
            ));
        }
        let present: RankSet = self.ranks().into_iter().map(|rank| rank.0).collect();
        let chosen = self.chosen.iter().cloned().flatten();
        let silent: RankSet = chosen.filter(|rank| !present.contains(*rank) && !missing.contains(*rank)).collect();
        if self.run.manifest().traces_none() && present.is_empty() {
            self.note("the job ran with --trace none, so it kept no events".into());
        } else if !self.run.manifest().traced.is_whole() && present.is_empty() {
            self.note("the job kept no events in the stretch that --trace-from and --trace-for chose".into());
        } else if !silent.is_empty() {
            let stand_ins = self.representatives_of(&silent);
            let hint = if stand_ins.is_empty() { String::new() } else { format!("; {} stood in", stand_ins.phrase()) };
            self.note(format!("{} kept no events{hint}", silent.phrase()));
        }
    }

    fn representatives_of(&self, ranks: &RankSet) -> RankSet {
        let mut representatives = RankSet::default();
        for window in self.run.windows().filter(|window| window.decided).map(|window| window.window) {
            let theirs = ranks.iter().filter_map(|rank| window.representative_of(Rank(rank)));
            for Rank(rank) in theirs.filter(|rank| !ranks.contains(rank.0)) {
                representatives.insert(rank);
            }
        }
        representatives
    }

    /// Prints the notes, and what was not intact, on standard error.
    pub fn finish(mut self) {
        self.progress = Progress::default();
        if !self.run.is_complete() {
            let doubt = if self.run.has_ended() { "" } else { "is still running, or " };
            self.note(format!("the run is incomplete: its job {doubt}did not end normally"));
        }
        let nested = self.run.nested_runs();
        if let Some(first) = nested.first() {
            let others = if nested.len() > 1 { format!(" and {} more", nested.len() - 1) } else { String::new() };
            self.note(format!("left out, as runs of their own: {}{others}", first.display()));
        }
        let damage = self.run.damage();
        self.notes.extend(damage.iter().take(MAX_DAMAGE_LINES).map(ToString::to_string));
        if damage.len() > MAX_DAMAGE_LINES {
            self.note(format!("{} more places are not intact", damage.len() - MAX_DAMAGE_LINES));
        }
        for note in self.notes.iter().chain(&self.symbols.notes()) {
            say(printable(note));
        }
    }
}
