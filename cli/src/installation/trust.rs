//! Decides whether another user could have planted a file, or could swap it later.

use anyhow::{Result, ensure};
use std::env;
use std::ffi::CStr;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub fn user() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Whether only this user and the administrator can change it.
pub fn is_own(file: &Metadata) -> bool {
    has_trusted_owner(file) && !others_can_write(file)
}

/// Fails if another user could swap `directory`, which has no links in it, or any directory above it.
pub fn check_way_to(directory: &Path) -> Result<()> {
    // Whoever controls what is above the home directory already controls the user's login scripts.
    let home = env::home_dir().and_then(|home| home.canonicalize().ok()).filter(|home| directory.starts_with(home));
    for step in directory.ancestors().take_while(|step| home.as_ref().is_none_or(|home| step.starts_with(home))) {
        let found = fs::metadata(step)?;
        ensure!(has_trusted_owner(&found), "{step:?} belongs to another user");
        ensure!(!others_can_write(&found) || is_sticky(&found), "others can write to {step:?}");
    }
    Ok(())
}

/// Whether nobody can have put `library` there who could not just as well have replaced `command`.
pub fn installed_together(library: &Path, command: &Path) -> bool {
    let Ok(command) = fs::metadata(command) else { return false };
    let same_owner = |file: &Metadata| file.uid() == command.uid() || has_trusted_owner(file);
    let closed = |file: &Metadata| file.mode() & libc::S_IWOTH & !command.mode() == 0;
    let directory = library.parent().unwrap_or(library);
    [library, directory].iter().all(|path| fs::symlink_metadata(path).is_ok_and(|link| same_owner(&link)))
        && fs::metadata(library).is_ok_and(|file| same_owner(&file) && closed(&file))
        && fs::metadata(directory).is_ok_and(|found| closed(&found) || is_sticky(&found))
}

/// In a user namespace the administrator's files, `/` among them, show another owner than 0.
fn has_trusted_owner(file: &Metadata) -> bool {
    [0, user()].contains(&file.uid()) || fs::metadata("/").is_ok_and(|root| root.uid() == file.uid())
}

fn is_sticky(directory: &Metadata) -> bool {
    directory.mode() & libc::S_ISVTX != 0
}

fn others_can_write(file: &Metadata) -> bool {
    file.mode() & libc::S_IWOTH != 0 || (file.mode() & libc::S_IWGRP != 0 && !is_private_group(file.gid()))
}

/// Many systems give each user a group of the same name, and make every new directory writable by it.
fn is_private_group(id: u32) -> bool {
    // SAFETY: each record is null or valid until the next such call, and no other thread makes one.
    unsafe {
        let (Some(user), Some(group)) = (libc::getpwuid(user()).as_ref(), libc::getgrgid(id).as_ref()) else {
            return false;
        };
        user.pw_gid == id && CStr::from_ptr(user.pw_name) == CStr::from_ptr(group.gr_name)
    }
}
