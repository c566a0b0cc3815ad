//! Lets ranks that have no common communicator find the same run directory.
//!
//! The first to come writes the manifest, which gives the others the job's time 0. A rank joins
//! the first run of the right size that no rank of its number has joined.

use super::directory::{candidates, job_and_step, make_folders, note_unusable};
use super::supervisor;
use rankfold_archive::frame::Framer;
use rankfold_archive::records::Manifest;
use rankfold_archive::shared::preamble;
use rankfold_archive::{Run, manifest_in, paths};
use rankfold_reducer::units::Rank;
use rankfold_settings::{Settings, output_under_root, user_name};
use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Replaces `manifest` with that of the run which it joins.
pub fn join_run(settings: &Settings, program: &str, rank: Rank, manifest: &mut Manifest) -> Option<PathBuf> {
    let (output, root) = (settings.output.as_deref(), settings.root_in_force());
    let folder = match &root {
        Some(root) => root.folder().inspect_err(|error| note_unusable(&root.path, error)).ok()?,
        None => PathBuf::new(),
    };
    // Where the user's folder is taken, the runs of all users lie side by side.
    let user = root.as_ref().filter(|root| root.path == folder).map(|_| user_name());
    let parts: Vec<_> = root.as_ref().and(job_and_step(manifest)).into_iter().chain(user).collect();
    // Ranks start at different times, so a default name tells only the minute.
    let minute = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 60;
    let [before, current] = [minute - 1, minute].map(|minute| {
        folder.join(output_under_root(program, UNIX_EPOCH + Duration::from_secs(minute * 60), parts.clone()))
    });
    let base = output.unwrap_or(&current);
    let mut search = || {
        let begun = candidates(&before).take_while(|directory| output.is_none() && paths::timeline(directory).exists());
        for directory in begun.chain(candidates(base)) {
            root.iter().try_for_each(|root| root.provide(&directory))?;
            let directory = std::path::absolute(directory)?;
            if supervisor::may_join(&directory) && join(&directory, rank, manifest)? {
                if rank == Rank::ROOT {
                    supervisor::announce(&directory);
                }
                return Ok(directory);
            }
        }
        Err(io::Error::other("it holds too many runs"))
    };
    search().inspect_err(|error| note_unusable(base, error)).ok()
}

fn join(directory: &Path, rank: Rank, manifest: &mut Manifest) -> io::Result<bool> {
    let timeline = paths::timeline(directory);
    if !timeline.exists() {
        // A link appears whole, and fails if another rank was quicker.
        let draft = timeline.with_extension(format!("{rank}.new"));
        std::fs::create_dir_all(directory)?;
        std::fs::write(&draft, preamble(&mut Framer::default(), manifest)?)?;
        let linked = std::fs::hard_link(&draft, &timeline);
        std::fs::remove_file(&draft)?;
        match linked {
            Ok(()) => make_folders(directory, manifest.ranks),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    let Some(theirs) = manifest_in(&timeline) else { return Ok(false) };
    let has_joined = !theirs.exchanged && theirs.ranks == manifest.ranks && claim_number(directory, rank)?;
    if has_joined {
        *manifest = theirs;
    }
    Ok(has_joined)
}

/// Sets the rank's byte in the list of members. False if it was set.
fn claim_number(directory: &Path, rank: Rank) -> io::Result<bool> {
    let open = |creates| OpenOptions::new().read(true).write(true).create(creates).open(paths::members(directory));
    let members = open(false).or_else(|_| open(true))?;
    let lock = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: rank.0.into(),
        l_len: 1,
        l_pid: 0,
    };
    // The lock also makes NFS read the byte afresh and write no other. A file system without locks does without.
    // SAFETY: the descriptor is open, and `lock` is valid.
    let is_refused = unsafe { libc::fcntl(members.as_raw_fd(), libc::F_OFD_SETLK, &lock) } != 0;
    if is_refused && io::Error::last_os_error().kind() == ErrorKind::WouldBlock {
        return Ok(false);
    }
    let mut byte = [0];
    members.read_at(&mut byte, rank.0.into())?;
    if byte == [0] { members.write_all_at(&[1], rank.0.into()).map(|()| true) } else { Ok(false) }
}

/// Gives ranks that finish at about the same time a moment to write, so that the summary has them.
pub fn await_other_ranks(directory: &Path) {
    for _ in 0..20 {
        if Run::open(directory).is_ok_and(|run| run.is_complete()) {
            return;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}
