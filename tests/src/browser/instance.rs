//! A browser's processes and profile, which go when the tests do.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// A spare browser is in a static, which is never dropped. So a shell waits for the end of a pipe from this process.
const CLEAN_UP: &str = r#"read -r _; kill -KILL "-$1"; rm -rf "$2" || rm -rf "$2""#;

pub struct Instance {
    pub child: Child,
    cleaner: Child,
    _profile: TempDir,
}

impl Instance {
    pub fn start(command: &mut Command, profile: TempDir) -> Self {
        // Browsers keep caches and temporary files outside their profile as well.
        for variable in ["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"] {
            command.env(variable, profile.path());
        }
        let child = command.process_group(0).stderr(Stdio::null()).spawn().unwrap();
        let mut cleaner = Command::new("sh");
        cleaner.args(["-c", CLEAN_UP, "sh", &child.id().to_string()]).arg(profile.path()).process_group(0);
        let cleaner = cleaner.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self { child, cleaner, _profile: profile }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // Waiting closes the pipe.
        let _ = self.cleaner.wait();
        let _ = self.child.wait();
    }
}
