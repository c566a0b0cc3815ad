//! The run's directory as one rank sees it, and the files of the rank's node in it.

use crate::fault;
use rankfold_archive::paths::{self, NodeFile};
use rankfold_settings::OutputRoot;
use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct RunDirectory {
    pub path: PathBuf,
    pub node: Node,
    output_root: Option<OutputRoot>,
    /// Whether this rank has seen it. If so and it is gone, somebody deleted it.
    existed: AtomicBool,
    is_roots: AtomicBool,
    node_name: OnceLock<PathBuf>,
}

pub struct Node {
    pub run_id: u64,
    pub job_ranks: u32,
    pub host: String,
    /// Its position in the layout, which tells pretend nodes apart. 0 in a job without an exchange.
    pub number: u32,
    /// Whether all its ranks have finished when this one has.
    pub is_led_here: bool,
}

impl RunDirectory {
    pub fn new(path: PathBuf, output_root: Option<OutputRoot>, node: Node) -> Self {
        Self { path, node, output_root, existed: false.into(), is_roots: false.into(), node_name: OnceLock::new() }
    }

    /// The words are the same on every rank, so that the report has them once.
    pub(super) fn note_failure(&self, error: &io::Error) {
        fault::note(format!(
            "cannot write to {}: {error}; the job goes on, and what is lost is counted",
            self.path.display()
        ));
    }

    pub(super) fn look_for(&self) {
        self.existed.store(self.path.exists(), Relaxed);
    }

    /// Whether it is the very directory that the root writes to. An equal path proves nothing, but only
    /// the root's timeline starts with this run's `preamble`. It is false until the root has written that.
    pub(super) fn is_roots(&self, preamble: &[u8]) -> bool {
        if !self.is_roots.load(Relaxed) {
            let mut start = vec![0; preamble.len()];
            let read = File::open(paths::timeline(&self.path)).and_then(|mut file| file.read_exact(&mut start));
            self.is_roots.store(read.is_ok() && start == preamble, Relaxed);
        }
        self.is_roots.load(Relaxed)
    }

    /// Where the run's directory is not shared with the root's host, this makes it.
    pub(super) fn node_file(&self, kind: NodeFile) -> io::Result<PathBuf> {
        if let Some(name) = self.node_name.get() {
            return Ok(kind.of(&self.path, name));
        }
        match (&self.output_root, self.existed.load(Relaxed)) {
            // In a root of this node's own, the directory that is there may be somebody else's.
            (Some(root), existed) if !existed || !self.is_roots.load(Relaxed) && self.path.exists() => {
                root.provide(&self.path)?
            }
            (_, false) => fs::create_dir_all(&self.path)?,
            (_, true) => {}
        }
        self.existed.store(true, Relaxed);
        // Appending is atomic only within one kernel and one mount, so no others may share a file.
        let kernel = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let (Node { run_id, job_ranks, host, number, .. }, mount) = (&self.node, self.path.metadata()?.dev());
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((run_id, host, number, kernel, mount));
        Ok(kind.of(&self.path, self.node_name.get_or_init(|| paths::node_name(host, key, *job_ranks))))
    }

    /// For appending. Creating is costly even where the name exists, so it is tried only if opening fails.
    pub(super) fn open_or_create(&self, file: &Path) -> io::Result<File> {
        let open = |creates| OpenOptions::new().append(true).create(creates).open(file);
        let is_absent = |error: &io::Error| error.kind() == ErrorKind::NotFound;
        match open(false) {
            Err(error) if is_absent(&error) => {}
            opened => return opened,
        }
        // The root has made these in its own directory. The run's is not among them, so it stays deleted.
        let folders: Vec<_> = file.ancestors().skip(1).take_while(|folder| *folder != self.path).collect();
        for folder in folders.into_iter().rev().filter(|folder| !folder.exists()) {
            match fs::create_dir(folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => made?,
            }
        }
        open(true)
    }
}
