//! Makes the directory of a run under a root that many users share.
//!
//! A run is `ROOT/USER/NAME`. Others may have put anything into the root, so a directory is used only if
//! this process made it or its user owns it. The sticky bit then keeps them from putting another in its place.

use crate::Settings;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

const STICKY: u32 = 0o1000;
const WRITABLE_BY_OTHERS: u32 = 0o002;
const WRITABLE_BY_GROUP: u32 = 0o020;

/// The login name of this process's user, or else the number.
pub fn user_name() -> String {
    let name = uzers::get_effective_username().and_then(|name| name.into_string().ok());
    name.unwrap_or_else(|| uzers::get_effective_uid().to_string())
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct OutputRoot {
    /// Absolute.
    pub path: PathBuf,
    is_group_readable: bool,
}

impl Settings {
    /// `None` also if an output directory is named, which comes first.
    pub fn root_in_force(&self) -> Option<OutputRoot> {
        let path = self.output_root.as_ref().filter(|_| self.output.is_none())?;
        let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        Some(OutputRoot { path, is_group_readable: self.group_readable })
    }
}

impl OutputRoot {
    /// The directory that holds this user's runs. Where somebody else has taken its name, that is the root itself.
    pub fn folder(&self) -> io::Result<PathBuf> {
        self.prepare()?;
        let folder = self.path.join(crate::output::plain(&user_name()));
        match self.own(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(self.path.clone()),
            owned => owned.map(|()| folder),
        }
    }

    /// Makes `run`, whose name came from [`OutputRoot::folder`], perhaps on another node. It may be there already.
    pub fn provide(&self, run: &Path) -> io::Result<()> {
        self.prepare()?;
        let below_root: Vec<_> = run.ancestors().take_while(|directory| *directory != self.path).collect();
        below_root.into_iter().rev().try_for_each(|directory| self.own(directory))
    }

    /// Fails as `AlreadyExists` if anything has that name, even a link that leads nowhere.
    pub fn make(&self, directory: &Path) -> io::Result<()> {
        DirBuilder::new().mode(if self.is_group_readable { 0o750 } else { 0o700 }).create(directory)
    }

    fn own(&self, directory: &Path) -> io::Result<()> {
        // Making a directory is costly on a parallel file system even where it exists, so that comes second.
        let made = if directory.symlink_metadata().is_ok() { Ok(()) } else { self.make(directory) };
        let found = directory.symlink_metadata().map_err(|absence| made.err().unwrap_or(absence))?;
        let is_open = found.mode() & (WRITABLE_BY_GROUP | WRITABLE_BY_OTHERS) != 0;
        if found.is_dir() && found.uid() == uzers::get_effective_uid() && !is_open {
            return Ok(());
        }
        Err(io::Error::new(ErrorKind::AlreadyExists, format!("{} is not this user's alone", directory.display())))
    }

    /// Makes the root if it is missing, and refuses one in which others could redirect a run.
    fn prepare(&self) -> io::Result<()> {
        self.check()?;
        if self.path.is_dir() {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o755).create(&self.path)?;
        self.check()
    }

    /// Fails if others could redirect a run. It makes nothing.
    pub fn check(&self) -> io::Result<()> {
        let refusal = |reason: String| Err(io::Error::new(ErrorKind::PermissionDenied, reason));
        if let Some(link) = self.path.ancestors().find(|path| is_planted_link(path)) {
            return refusal(format!("{} is another user's link in a shared directory", link.display()));
        }
        match fs::metadata(&self.path) {
            Ok(root) if root.mode() & (WRITABLE_BY_OTHERS | STICKY) == WRITABLE_BY_OTHERS => {
                refusal("any user could replace a run in it, until `chmod +t` gives it the sticky bit".to_owned())
            }
            _ => Ok(()),
        }
    }
}

/// The rule of Linux's `fs.protected_symlinks`, which a node may have switched off.
fn is_planted_link(path: &Path) -> bool {
    let link = path.symlink_metadata().ok().filter(fs::Metadata::is_symlink);
    link.zip(path.parent().and_then(|parent| parent.metadata().ok())).is_some_and(|(link, parent)| {
        parent.mode() & WRITABLE_BY_OTHERS != 0 && ![0, uzers::get_effective_uid(), parent.uid()].contains(&link.uid())
    })
}
