//! The option that says where else the job's binaries are.

use anyhow::{Result, ensure};
use rankfold_report::symbols::Symbols;
use rankfold_report::text::printable;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Binaries {
    /// Also look here for the job's binaries and debug files, if they have moved since it ran (repeatable)
    #[arg(long, value_name = "DIR")]
    binaries: Vec<PathBuf>,
}

impl Binaries {
    pub fn symbols(&self) -> Result<Symbols> {
        for directory in &self.binaries {
            ensure!(directory.is_dir(), "--binaries {}: no such directory", printable(&directory.to_string_lossy()));
        }
        Ok(Symbols::searching(self.binaries.clone()))
    }
}
