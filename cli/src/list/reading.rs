//! Gets each run's headline: the stored one, the cached one, or else one made from the run.

use super::Row;
use super::cache::Cache;
use crate::progress::Progress;
use crate::stamp::Stamp;
use rankfold_archive::{Fault, OpenError, Run, paths};
use rankfold_report::Report;
use rankfold_report::headline::{Headline, State};
use rankfold_report::symbols::Symbols;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;
use std::{io, iter, panic, thread};

/// Each may hold the summary of a large job, and a login node is shared.
const MOST_THREADS: usize = 8;
/// For so long after it made its directory, a job may not have described its run yet.
const START_SECONDS: f64 = 10.0;

/// In no order.
pub fn rows(runs: &[PathBuf]) -> Vec<Row> {
    let (cache, next, progress) = (Cache::default(), AtomicUsize::new(0), Progress::shown(runs.len() as u64, "runs"));
    let row = |run: &PathBuf| {
        let headline = Headline::stored(run).unwrap_or_else(|| without_stored(run, &cache));
        progress.add(1);
        Row { directory: run.to_string_lossy().into_owned(), headline }
    };
    let read = || iter::from_fn(|| runs.get(next.fetch_add(1, Relaxed))).map(row).collect::<Vec<_>>();
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let rows = thread::scope(|scope| {
        // A login node may limit its users' threads, and this one can do all the work.
        let helpers: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, read)).collect();
        let own = read();
        helpers.into_iter().flat_map(|helper| helper.join().expect("a run's panic is caught")).chain(own).collect()
    });
    cache.save();
    rows
}

fn without_stored(directory: &Path, cache: &Cache) -> Headline {
    // Taken first, so that whatever is written meanwhile counts as a change.
    let stamp = Stamp::of(directory);
    cache.get(directory, &stamp).unwrap_or_else(|| {
        let made = panic::catch_unwind(|| made(directory, stamp.seconds_since_change()));
        let headline = made.unwrap_or_else(|_| unopened(State::Damaged, "Reading it met an internal error.".into()));
        // The other states may change while the files do not.
        if matches!(headline.state, State::Complete | State::Incomplete) {
            cache.insert(directory, &stamp, headline.clone());
        }
        headline
    })
}

fn made(directory: &Path, silence_seconds: f64) -> Headline {
    let run = match Run::open(directory) {
        Ok(run) => run,
        Err(error) => return unopened(state_of(&error, directory, silence_seconds), format!("{error}.")),
    };
    let report = Report::build_summary(&run, &mut Symbols::default(), &mut ());
    let headline = Headline::of(&report);
    if !paths::timeline(directory).exists() {
        return Headline { state: State::Damaged, note: Some("Its timeline.rkf is missing.".to_owned()), ..headline };
    }
    let is_refused = |fault: &Fault| matches!(fault, Fault::Unreadable(reason) if *reason == io::Error::from_raw_os_error(libc::EACCES).to_string());
    if run.damage().iter().any(|damage| is_refused(&damage.fault)) {
        return Headline { state: State::Unreadable, ..headline };
    }
    // A live job's last frame may be half written.
    let is_growing = |fault: &Fault| matches!(fault, Fault::EndsEarly);
    // The files of a copy are newer than what they hold.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let silence_seconds = silence_seconds.max(now - report.job.started_unix_seconds - report.wall_seconds);
    let seems_alive = !run.has_ended() && silence_seconds <= report.longest_silence_seconds();
    if seems_alive && run.damage().iter().all(|damage| is_growing(&damage.fault)) && !has_headline(directory) {
        return Headline { state: State::Running, note: report.waiting.map(|waiting| waiting.last_seen()), ..headline };
    }
    headline
}

/// Only a job that has ended stores one, whatever has become of its timeline since.
fn has_headline(directory: &Path) -> bool {
    paths::headline(directory).exists()
}

fn state_of(error: &OpenError, directory: &Path, silence_seconds: f64) -> State {
    let is_starting = || {
        let is_empty = paths::timeline(directory).metadata().is_ok_and(|file| file.len() == 0);
        is_empty && silence_seconds < START_SECONDS && !has_headline(directory)
    };
    match error {
        OpenError::NoManifest { damage, .. } if matches!(damage.fault, Fault::Unreadable(_)) => State::Unreadable,
        OpenError::NoManifest { .. } | OpenError::NotARun { .. } if is_starting() => State::Running,
        OpenError::NoManifest { .. } | OpenError::NotARun { .. } => State::Damaged,
        _ => State::Unreadable,
    }
}

fn unopened(state: State, note: String) -> Headline {
    Headline { state, note: Some(note), ..Headline::default() }
}
