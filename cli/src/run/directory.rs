//! Chooses and checks the directory for a run.

use anyhow::{Context, Result, ensure};
use rankfold_archive::paths;
use rankfold_settings::{OutputRoot, SUPERVISOR_VARIABLE, default_output};
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};
use tempfile::NamedTempFile;

pub fn holds_run(directory: &Path) -> bool {
    paths::timeline(directory).exists()
}

/// Whether a `rankfold run` further out has set this directory up.
pub fn is_supervised(directory: &Path) -> bool {
    env::var_os(SUPERVISOR_VARIABLE).is_some_and(|marker| Path::new(&marker).parent() == Some(directory))
}

/// A name in the working directory that nothing has yet.
pub fn fresh_name(program: &OsStr) -> PathBuf {
    let first = default_output(&program.to_string_lossy(), SystemTime::now());
    let later = (2..).map(|ordinal| PathBuf::from(format!("{}-{ordinal}", first.display())));
    [first.clone()].into_iter().chain(later).find(|name| name.symlink_metadata().is_err()).unwrap_or(first)
}

/// As ranks need it, which may work elsewhere.
pub fn absolute(directory: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(directory).context("cannot find the working directory")?;
    ensure!(absolute.to_str().is_some(), "cannot write a run to {absolute:?}: its name is not UTF-8");
    Ok(absolute)
}

pub fn check_unused(directory: &Path) -> Result<()> {
    ensure!(!holds_run(directory), "{directory:?} already holds a run; remove it, or name another directory");
    Ok(())
}

/// Leaves nothing behind.
pub fn check_writable(directory: &Path) -> Result<()> {
    let nearest = Path::new(".").join(directory);
    let is_absent = |path: &Path| path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let nearest = nearest.ancestors().find(|path| !is_absent(path)).unwrap_or(directory);
    tempfile::tempfile_in(nearest).map(drop).with_context(|| unusable(directory))
}

fn unusable(directory: &Path) -> String {
    format!("cannot write a run to {directory:?}")
}

/// A run directory with a marker in it, which tells the library that this process will print the summary.
pub struct Supervised {
    marker: NamedTempFile,
    /// The directory or the root that the user named, as an absolute path.
    base: PathBuf,
    _made: Made,
}

/// Directories, innermost first, that go again if they stay empty.
struct Made(Vec<PathBuf>);

impl Drop for Made {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

impl Supervised {
    pub fn named(directory: &Path) -> Result<Self> {
        check_unused(directory)?;
        check_writable(directory)?;
        let absolute = absolute(directory)?;
        let made = Made(absolute.ancestors().take_while(|path| !path.exists()).map(Path::to_owned).collect());
        fs::create_dir_all(&absolute).and_then(|()| Self::mark(&absolute, made)).with_context(|| unusable(directory))
    }

    /// Jobs that start in the same second get a directory each.
    pub fn fresh(program: &OsStr) -> Result<(PathBuf, Self)> {
        loop {
            let name = fresh_name(program);
            let absolute = absolute(&name)?;
            match fs::create_dir(&name).and_then(|()| Self::mark(&absolute, Made(vec![absolute.clone()]))) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                marked => return marked.with_context(|| unusable(&name)).map(|marked| (name, marked)),
            }
        }
    }

    /// The ranks make each run. Beside a marker in the root itself, another user could announce one.
    pub fn under(root: &OutputRoot) -> io::Result<Self> {
        let folder = root.folder()?;
        if folder == root.path {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let mut supervised = Self::mark(&folder, Made(Vec::new()))?;
        supervised.base.clone_from(&root.path);
        Ok(supervised)
    }

    fn mark(directory: &Path, made: Made) -> io::Result<Self> {
        let marker = NamedTempFile::with_prefix_in(".supervisor-", directory)?;
        Ok(Self { marker, base: directory.to_owned(), _made: made })
    }

    pub fn marker(&self) -> &Path {
        self.marker.path()
    }

    /// The runs that this process's command has begun. Those in `output` are named from it, as the user typed it.
    pub fn runs(&self, output: &Path) -> Vec<PathBuf> {
        let as_typed = |run: PathBuf| match run.strip_prefix(&self.base).ok() {
            Some(inner) if inner == Path::new("") => output.to_owned(),
            Some(inner) => output.join(inner),
            None => run,
        };
        paths::announced_runs(self.marker()).into_iter().filter(|run| holds_run(run)).map(as_typed).collect()
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        for link in paths::announced_runs(self.marker()).iter().map(|run| paths::reservation(run)) {
            if fs::read_link(&link).is_ok_and(|owner| owner == self.marker()) {
                let _ = fs::remove_file(link);
            }
        }
        let _ = (1..).try_for_each(|ordinal| fs::remove_file(paths::announcement(self.marker(), ordinal)));
    }
}
