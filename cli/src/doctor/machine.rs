//! Checks the clock and the directories that a job would write to.

use super::check::Check;
use crate::run::directory;
use rankfold_kernel::mounts::Mounts;
use rankfold_settings::Settings;
use std::path::Path;
use std::{env, fs};

/// Types of file system that several nodes can mount at once.
const SHARED: [&str; 12] =
    ["nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs", "dvs", "cifs", "pvfs2", "fuse.glusterfs"];

/// By the library's rule: the kernel offers the TSC as a clock source only while it finds it stable.
pub fn clock() -> Check {
    let sources = fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    if cfg!(target_arch = "aarch64") || sources.unwrap_or_default().split_whitespace().any(|source| source == "tsc") {
        Check::Fine("the processor's counter is stable, and calls are timed by it".to_owned())
    } else {
        Check::Note(
            "the kernel does not vouch for the processor's counter, so calls are timed by clock_gettime".to_owned(),
            "Times stay right, but each call costs more. In a virtual machine, ask for an invariant TSC.",
        )
    }
}

pub fn output(settings: &Settings) -> Vec<Check> {
    let (named, root) = (settings.output.as_deref(), settings.root_in_force());
    if let Some((root, Err(error))) = root.as_ref().map(|root| (root, root.check())) {
        return vec![Check::Fault(
            format!("no run is kept in {:?}: {error}", root.path),
            "Have its owner put that right, or give another --output-root.",
        )];
    }
    let output = named.or(root.as_ref().map(|root| root.path.as_path())).unwrap_or(".".as_ref());
    let unused = named.map_or(Ok(()), directory::check_unused);
    if let Err(error) = unused.and_then(|()| directory::check_writable(output)) {
        return vec![Check::Fault(format!("{error:#}"), "Give --output a new directory that you can write to.")];
    }
    let existing = Path::new(".").join(output).ancestors().find_map(|path| path.canonicalize().ok());
    let existing = existing.unwrap_or_else(|| output.to_owned());
    if let Err(error) = try_writing(&existing) {
        return vec![Check::Fault(
            format!("{existing:?} takes no data: {error}"),
            "Free space or quota, or give another --output.",
        )];
    }
    let writable = Check::Fine(format!("{output:?} can be written"));
    match file_system_type(&existing) {
        Some(kind) if !SHARED.contains(&kind.as_str()) => vec![
            writable,
            Check::Note(
                format!("its file system is {kind}, which other nodes may not see"),
                "For a job on several nodes, give --output a shared directory, or copy the nodes' parts together.",
            ),
        ],
        _ => vec![writable],
    }
}

pub fn spill() -> Check {
    let directory = env::temp_dir();
    match try_writing(&directory) {
        Ok(()) => Check::Fine(format!("{directory:?} can be written")),
        Err(error) => Check::Note(
            format!("{directory:?} cannot be written: {error}"),
            "Set TMPDIR to a local disk, or events that do not fit in --memory will be lost.",
        ),
    }
}

fn try_writing(directory: &Path) -> std::io::Result<()> {
    let mut file = tempfile::tempfile_in(directory)?;
    std::io::Write::write_all(&mut file, &[1; 64 << 10])?;
    // Network file systems report a full disk only now.
    file.sync_all()
}

fn file_system_type(path: &Path) -> Option<String> {
    Some(Mounts::read().holding(path.to_str()?)?.1.to_owned())
}
