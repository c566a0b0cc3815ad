//! File I/O after `MPI_Finalize`, which goes into the node's totals when the process exits.

use super::Writer;
use super::commands::CRASH_FLUSH_TIMEOUT;
use super::directory::RunDirectory;
use super::identity::Identity;
use super::output::Output;
use super::tables;
use crate::aggregation::files::UsedRows;
use crate::background;
use crate::fault::{self, catch_panic};
use crate::wait::wait_until;
use rankfold_archive::frame::Framer;
use rankfold_archive::paths::NodeFile;
use rankfold_archive::shared;
use rankfold_kernel::threads::WRITER_NAME;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

impl Writer {
    /// The background thread has ended by now, and another stands in, so that the wait has a bound.
    pub fn write_late_files(&'static self) {
        let Some(identity) = self.identity() else { return };
        let Some(directory) = identity.directory.as_ref() else { return };
        self.aggregation.rank_within(100).map(|mut aggregator| aggregator.snapshot());
        let files = self.aggregation.files.used_rows();
        if files.iter().len() == 0 {
            return;
        }
        let is_written = Arc::new(AtomicBool::new(false));
        let done = is_written.clone();
        let spawned = background::spawn(WRITER_NAME, move || {
            if let Some(Err(error)) = catch_panic(|| append(directory, identity, &files)) {
                fault::note(format!("file I/O after MPI_Finalize is not in {}: {error}", directory.path.display()));
            }
            done.store(true, Relaxed);
        });
        wait_until(CRASH_FLUSH_TIMEOUT, || spawned.is_err() || is_written.load(Relaxed));
    }
}

fn append(directory: &'static RunDirectory, identity: &'static Identity, files: &UsedRows<'_>) -> io::Result<()> {
    let (mut framer, mut frames) = (Framer::default(), Vec::new());
    tables::add_late_files(&mut framer, files, &mut frames)?;
    let frames = shared::of_rank(identity.rank, frames);
    Output::of_node(identity, directory, NodeFile::Totals).append_frames(&mut framer, &frames)
}
