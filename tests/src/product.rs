//! Finds the built product and runs its command.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Test binaries are in `target/PROFILE/deps`.
fn profile_directory() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}

/// Holds what the tests share: compiled programs and the lock.
pub(crate) fn work_directory() -> PathBuf {
    let directory = profile_directory().join("mpi-tests");
    fs::create_dir_all(&directory).unwrap();
    directory
}

fn built(profile: &str, name: &str) -> PathBuf {
    let path = profile_directory().with_file_name(profile).join(name);
    assert!(path.exists(), "{} is missing: scripts/test builds it", path.display());
    path
}

/// Users load the release build, whose timing and stack frames differ from the debug build's.
fn tested_profile() -> String {
    env::var("RANKFOLD_TEST_PROFILE").unwrap_or_else(|_| "release".to_owned())
}

pub fn rankfold_path() -> PathBuf {
    built(&tested_profile(), "rankfold")
}

pub fn library() -> PathBuf {
    built(&tested_profile(), "librankfold.so")
}

/// The only build that `RANKFOLD_TEST_PANIC` can make panic.
pub fn debug_library() -> PathBuf {
    built("debug", "librankfold.so")
}

/// A command that the settings in the developer's own environment do not reach.
pub(crate) fn clean_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let is_setting = |name: &OsString| name.as_encoded_bytes().starts_with(b"RANKFOLD_");
    for name in env::vars_os().map(|(name, _)| name).filter(is_setting) {
        command.env_remove(name);
    }
    for setting in ["SAMPLE_SOURCE", "SAMPLE_RATE"] {
        command
            .envs(env::var_os(format!("RANKFOLD_TEST_{setting}")).map(|value| (format!("RANKFOLD_{setting}"), value)));
    }
    command
}

/// `rankfold`, for a test that looks at the status or standard error itself.
pub fn rankfold_command() -> Command {
    clean_command(rankfold_path())
}

/// The standard output of a `rankfold` command that must succeed.
#[track_caller]
pub fn rankfold(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    output_of(rankfold_command().args(arguments))
}

#[track_caller]
pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
