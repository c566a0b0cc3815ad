//! The name of a run directory that the user did not name.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

const LONGEST_PROGRAM: usize = 40;

/// `rankfold-PROGRAM-YYYYMMDD-HHMMSS`, in UTC, as a relative path that needs no quoting in a shell.
pub fn default_output(program: &str, now: SystemTime) -> PathBuf {
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or("job");
    let plain = |c: char| if c.is_alphanumeric() || "._-".contains(c) { c } else { '_' };
    let name: String = name.chars().take(LONGEST_PROGRAM).map(plain).collect();
    let time = humantime::format_rfc3339_seconds(now.max(SystemTime::UNIX_EPOCH)).to_string();
    format!("rankfold-{name}-{}", time.replace(['-', ':', 'Z'], "").replace('T', "-")).into()
}
