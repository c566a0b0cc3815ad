//! Remembers, for one user, the headlines of runs that stored none, as when their jobs were killed.
//!
//! The runs are left alone, since they may be other users'. Any failure here only costs time.

use crate::installation;
use crate::stamp::Stamp;
use rankfold_report::headline::Headline;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use tempfile::NamedTempFile;

const FILE: &str = "headlines.json";

/// By absolute path, with a hash of the files' state.
type Entries = BTreeMap<String, (u64, Headline)>;

#[derive(Default)]
pub struct Cache {
    loaded: OnceLock<(Option<PathBuf>, Entries)>,
    added: Mutex<Entries>,
}

fn key_and_state(run: &Path, stamp: &Stamp) -> Option<(String, u64)> {
    // Another version may find something else in the same run.
    let state = BuildHasherDefault::<DefaultHasher>::new().hash_one((env!("CARGO_PKG_VERSION"), stamp));
    Some((std::path::absolute(run).ok()?.to_str()?.to_owned(), state))
}

impl Cache {
    pub fn get(&self, run: &Path, stamp: &Stamp) -> Option<Headline> {
        let (_, entries) = self.loaded.get_or_init(|| {
            let directory = installation::private_directory();
            let text = directory.as_ref().and_then(|directory| std::fs::read(directory.join(FILE)).ok());
            (directory, text.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default())
        });
        let (key, state) = key_and_state(run, stamp)?;
        entries.get(&key).filter(|(cached, _)| *cached == state).map(|(_, headline)| headline.clone())
    }

    pub fn insert(&self, run: &Path, stamp: &Stamp, headline: Headline) {
        if let (Some((key, state)), Ok(mut added)) = (key_and_state(run, stamp), self.added.lock()) {
            added.insert(key, (state, headline));
        }
    }

    pub fn save(self) -> Option<()> {
        let added = self.added.into_inner().ok().filter(|added| !added.is_empty())?;
        let (directory, mut entries) = self.loaded.into_inner()?;
        entries.retain(|run, _| Path::new(run).exists());
        entries.extend(added);
        let mut file = NamedTempFile::new_in(directory.as_ref()?).ok()?;
        file.write_all(&serde_json::to_vec(&entries).ok()?).ok()?;
        file.persist(directory?.join(FILE)).ok().map(drop)
    }
}
