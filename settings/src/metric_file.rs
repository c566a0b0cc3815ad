//! Gathers the metric statements that the settings name.

use crate::{SettingError, Settings};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Far above what the metric language accepts; it stops a wrong path from being read without end.
const MOST_BYTES: u64 = 1 << 20;

impl Settings {
    /// The metrics file's text, then the statements given as text.
    pub fn metric_statements(&self) -> Result<String, SettingError> {
        let Some(path) = &self.metrics_file else { return Ok(self.metrics.clone()) };
        let from_file = read(path).map_err(|cause| SettingError::MetricsFile { path: path.clone(), cause })?;
        Ok(if self.metrics.is_empty() { from_file } else { format!("{from_file}\n{}", self.metrics) })
    }
}

fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err("it is larger than 1 MiB".to_owned());
    }
    if bytes.contains(&0) {
        return Err("it is binary or UTF-16; save it as UTF-8".to_owned());
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
