//! The name of a run directory that the user did not name.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

const LONGEST_PART: usize = 40;

/// A part of a file's name that needs no quoting in a shell.
pub(crate) fn plain(text: &str) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "._-".contains(c) { c } else { '_' };
    text.chars().take(LONGEST_PART).map(plain).collect()
}

/// `rankfold-PROGRAM-YYYYMMDD-HHMMSS`, in UTC, as a relative path that needs no quoting in a shell.
pub fn default_output(program: &str, now: SystemTime) -> PathBuf {
    let name = plain(Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or("job"));
    let time = humantime::format_rfc3339_seconds(now.max(SystemTime::UNIX_EPOCH)).to_string();
    format!("rankfold-{name}-{}", time.replace(['-', ':', 'Z'], "").replace('T', "-")).into()
}

/// As [`default_output`], followed by each of `parts`.
pub fn output_under_root(program: &str, now: SystemTime, parts: impl IntoIterator<Item = String>) -> PathBuf {
    let mut name = default_output(program, now).into_os_string();
    parts.into_iter().for_each(|part| name.push(format!("-{}", plain(&part))));
    name.into()
}
