//! Chooses the run's directory, and never one that holds an earlier run.

use super::supervisor;
use crate::fault;
use rankfold_archive::paths::{self, NodeFile};
use rankfold_archive::records::{Manifest, id_with_step};
use rankfold_settings::{OutputRoot, default_output, output_under_root};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const MAX_RUNS: u32 = 100_000;

/// `base`, then the places inside it for later jobs.
pub fn candidates(base: &Path) -> impl Iterator<Item = PathBuf> {
    std::iter::once(base.to_owned()).chain((2..MAX_RUNS).map(|ordinal| paths::later_run(base, ordinal)))
}

/// Makes `file`, and its directory. False if it was there.
fn claim_file(file: &Path) -> io::Result<bool> {
    std::fs::create_dir_all(file.parent().unwrap_or(file))?;
    match File::create_new(file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|_| true),
    }
}

/// Before any other host looks for them, because NFS remembers a missing name for up to a minute.
/// A failure shows when a file is needed.
pub fn make_folders(run: &Path, ranks: u32) {
    let of_nodes = |kind: NodeFile| std::iter::once(kind.folder(run)).chain(kind.subfolders(run, ranks));
    let mut folders = NodeFile::ALL.into_iter().flat_map(of_nodes).chain([paths::requests(run)]);
    let _ = folders.try_for_each(std::fs::create_dir);
}

pub fn note_unusable(base: &Path, error: &io::Error) {
    fault::note(format!("cannot write to {}: {error}; the job goes on, and no run is kept", base.display()));
}

/// `JOB.STEP`, for the name of a run under an output root.
pub fn job_and_step(manifest: &Manifest) -> Option<String> {
    let batch = manifest.origin.as_ref()?.batch.as_ref()?;
    Some(id_with_step(&batch.id, batch.step.as_deref()))
}

/// As [`claim`], under an output root. The name ends in chance letters, so that jobs which start at once
/// need not try each other's names, and nobody can take it beforehand.
pub fn claim_under(root: &OutputRoot, program: &str, manifest: &Manifest) -> Option<PathBuf> {
    const ATTEMPTS: usize = 16;
    let claim = || {
        let (folder, mut random) = (root.folder()?, fastrand::Rng::with_seed(manifest.run_id));
        for _ in 0..ATTEMPTS {
            let letters = std::iter::repeat_with(|| random.lowercase()).take(6).collect();
            let parts = job_and_step(manifest).into_iter().chain([letters]);
            let run = folder.join(output_under_root(program, SystemTime::now(), parts));
            match root.make(&run) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
                Ok(()) => {
                    let claimed = claim_file(&paths::timeline(&run));
                    return claimed.inspect_err(|_| _ = std::fs::remove_dir(&run)).map(|_| run);
                }
            }
        }
        Err(io::Error::other("every name is taken"))
    };
    claim().inspect(|run| supervisor::announce(run)).inspect_err(|error| note_unusable(&root.path, error)).ok()
}

/// For the root. The path is absolute, because the program may change its directory.
pub fn claim(output: Option<&Path>, program: &str, is_spawned: bool) -> Option<PathBuf> {
    let parents_run = is_spawned
        .then(|| supervisor::latest_run().or(output.map(Path::to_owned)).or_else(latest_default_run))
        .flatten();
    let base =
        parents_run.as_deref().or(output).map_or_else(|| default_output(program, SystemTime::now()), Path::to_owned);
    let claimed = std::path::absolute(&base).and_then(|base| match (parents_run, output) {
        (Some(_), _) => first_free((1..MAX_RUNS).map(|ordinal| paths::spawned_run(&base, ordinal))),
        (None, Some(_)) => first_free(candidates(&base)).inspect(|directory| {
            if *directory != base {
                fault::say(&format!(
                    "{} holds an earlier run, so this one goes to {}",
                    base.display(),
                    directory.display()
                ));
            }
        }),
        (None, None) => {
            let sibling =
                |ordinal| PathBuf::from(OsString::from_iter([base.as_os_str(), format!("-{ordinal}").as_ref()]));
            first_free(std::iter::once(base.clone()).chain((2..MAX_RUNS).map(sibling)))
        }
    });
    let directory = claimed.inspect_err(|error| note_unusable(&base, error)).ok()?;
    if !is_spawned {
        supervisor::announce(&directory);
    }
    Some(directory)
}

fn first_free(directories: impl Iterator<Item = PathBuf>) -> io::Result<PathBuf> {
    for directory in directories {
        // A run whose root was on another node, or lost its disk, has no timeline here.
        let has_other_files = NodeFile::ALL.iter().any(|kind| kind.folder(&directory).exists());
        let is_reserved = paths::reservation(&directory).is_symlink();
        if !has_other_files && !is_reserved && claim_file(&paths::timeline(&directory))? {
            return Ok(directory);
        }
    }
    Err(io::Error::other("it holds too many runs"))
}

/// A spawned world is not told where its parent's run is, if that got the default name.
fn latest_default_run() -> Option<PathBuf> {
    let entries = Path::new(".").read_dir().ok()?.flatten();
    let runs = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"rankfold-"));
    let written =
        runs.filter_map(|run| Some((paths::timeline(&run.path()).metadata().ok()?.modified().ok()?, run.path())));
    written.max().map(|(_, run)| run)
}
