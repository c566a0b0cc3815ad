//! The lists of directories and patterns that choose which files are recorded.

use crate::DECLARATIONS;
use crate::values::{Location, Syntax};
use std::path::{Path, PathBuf};

/// Whether an entry of such a list is a pattern. Otherwise it is a directory.
pub fn is_pattern(entry: &Path) -> bool {
    entry.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?".contains(byte))
}

/// Entries with colons between them, like `PATH`.
pub struct FileRules {
    /// The option whose default stays in force beside patterns alone.
    pub default_of: Option<&'static str>,
}

fn entry(text: &str) -> Result<PathBuf, String> {
    let path = Location.parse(text)?;
    let is_several = [",/", " /", ",*", " *"].iter().any(|joint| text.contains(joint));
    if is_pattern(&path) && text.contains(['[', '{']) {
        Err("patterns with only * and ?, as in ckpt.*".to_owned())
    } else if is_several || !path.is_absolute() && !is_pattern(&path) {
        Err("absolute paths or patterns such as '*.log' in quotes, with a colon between them, or none".to_owned())
    } else if is_pattern(&path) && text.ends_with('/') {
        entry(&format!("{text}*"))
    } else {
        Ok(path.strip_prefix(".").unwrap_or(&path).components().collect())
    }
}

fn has_only_patterns(entries: &[PathBuf]) -> bool {
    !entries.is_empty() && entries.iter().all(|entry| is_pattern(entry))
}

impl Syntax for FileRules {
    type Value = Vec<PathBuf>;

    fn parse(&self, text: &str) -> Result<Vec<PathBuf>, String> {
        let parts = text.split(':').map(str::trim).filter(|part| !part.is_empty());
        let (nones, named): (Vec<_>, Vec<_>) = parts.partition(|part| part.eq_ignore_ascii_case("none"));
        let entries = named.into_iter().map(entry).collect::<Result<Vec<_>, _>>()?;
        match DECLARATIONS.iter().find(|option| Some(option.flag) == self.default_of) {
            Some(option) if nones.is_empty() && has_only_patterns(&entries) => {
                Ok([self.parse(option.default)?, entries].concat())
            }
            _ => Ok(entries),
        }
    }

    fn show(&self, value: &Vec<PathBuf>) -> String {
        let none = (value.is_empty() || self.default_of.is_some() && has_only_patterns(value)).then(|| "none".into());
        none.into_iter().chain(value.iter().map(|path| Location.show(path))).collect::<Vec<_>>().join(":")
    }
}
