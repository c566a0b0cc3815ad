//! Tells whether a job has written to its run, and when it last did.

use rankfold_archive::paths::{self, NodeFile};
use rankfold_reducer::units::Rank;
use std::fs::File;
use std::path::Path;
use std::time::SystemTime;

/// Changes when the job writes a window or a status, and costs little to look at.
#[derive(Clone, PartialEq, Hash)]
pub struct Stamp(Vec<(SystemTime, u64)>);

impl Stamp {
    pub fn of(directory: &Path) -> Self {
        // In format 1, the folder shows a new status, and a run without an exchange has its windows in the traces.
        let of_format_1 = [paths::statuses(directory), paths::trace(directory, Rank::ROOT)];
        let of_nodes =
            [NodeFile::Status, NodeFile::Totals].into_iter().flat_map(|kind| paths::node_files(directory, kind));
        // NFS gives a file's size from its cache for up to a minute, unless the file is opened.
        let timeline = Some(paths::timeline(directory)).filter(|path| path.is_file());
        let timeline = timeline.and_then(|path| File::open(path).ok()?.metadata().ok());
        let found = of_format_1.into_iter().chain(of_nodes).filter_map(|path| path.metadata().ok()).chain(timeline);
        Self(found.filter_map(|file| Some((file.modified().ok()?, file.len()))).collect())
    }

    pub fn seconds_since_change(&self) -> f64 {
        let latest = self.0.iter().map(|(modified, _)| *modified).max();
        latest.and_then(|modified| modified.elapsed().ok()).unwrap_or_default().as_secs_f64()
    }
}
