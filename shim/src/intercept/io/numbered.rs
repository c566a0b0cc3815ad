//! The name that files share when they differ only in their numbers.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// `path` with a `*` for each number in its name, and in the directories below the job's own.
/// Those above it, such as `/home/u1234`, are the same for all its files.
pub fn without_numbers(path: &Path, job_directory: Option<&Path>) -> PathBuf {
    let kept = job_directory.filter(|directory| path.starts_with(directory)).or(path.parent()).unwrap_or(path);
    let rest = path.strip_prefix(kept).unwrap_or(path).as_os_str().as_bytes();
    // The digit of an ending such as `.h5` or `.bz2` is no number.
    let ending = path.extension().unwrap_or_default().as_bytes();
    let names_format = |letters: &[u8]| !letters.is_empty() && letters.iter().all(u8::is_ascii_alphabetic);
    let has_format = ending.len() <= 4 && ending.split_last().is_some_and(|(_, letters)| names_format(letters));
    let (numbered, format) = rest.split_at(rest.len().saturating_sub(if has_format { ending.len() } else { 0 }));
    let pieces = numbered.chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    let pieces = pieces.map(|piece| if piece[0].is_ascii_digit() { b"*" } else { piece });
    kept.join(OsStr::from_bytes(&pieces.chain([format]).collect::<Vec<_>>().concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_from_the_name_and_from_directories_inside_the_jobs() {
        for (path, shared) in [
            ("/u12/job7/ckpt.00017", "/u12/job7/ckpt.*"),
            ("/u12/job7/processor3/0.25/U", "/u12/job7/processor*/*.*/U"),
            ("/scratch2/u12/plot_0040.h5", "/scratch2/u12/plot_*.h5"),
            ("/u12/job7/out.r0003", "/u12/job7/out.r*"),
            ("/u12/job7/input.txt", "/u12/job7/input.txt"),
        ] {
            assert_eq!(without_numbers(Path::new(path), Some(Path::new("/u12/job7"))), Path::new(shared));
        }
    }
}
