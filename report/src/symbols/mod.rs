//! Resolves sites to functions, files and lines, from the binaries as they are on disk now.

mod binary;
mod search;

pub use binary::without_parameters;

use binary::Binary;
use rankfold_archive::records::Module;
use rankfold_reducer::calls::Site;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

/// What is known of a site.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Location {
    /// The best short name: `solver.c:88`, else `solve+0x1a`, else `libsolver.so+0x121a`. Empty if unknown.
    #[serde(rename = "site")]
    pub label: String,
    /// Demangled.
    pub function: Option<String>,
    /// The source file's path as the compiler recorded it.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The path of the executable or library.
    pub module: Option<String>,
    pub offset: u32,
}

/// Opens a binary when the first of its sites is asked for, and remembers each answer.
#[derive(Default)]
pub struct Symbols {
    modules: FxHashMap<u32, Module>,
    directories: Vec<PathBuf>,
    /// The error says why the module cannot be used.
    binaries: BTreeMap<u32, Result<Binary, String>>,
    locations: FxHashMap<Site, Location>,
}

impl Symbols {
    /// Also looks in `directories` for binaries and debug files.
    pub fn searching(directories: Vec<PathBuf>) -> Self {
        Self { directories, ..Self::default() }
    }

    pub fn add_modules(&mut self, modules: &[Module]) {
        for module in modules {
            if let Entry::Vacant(entry) = self.modules.entry(module.key) {
                entry.insert(module.clone());
                self.locations.retain(|site, _| site.module != module.key);
            }
        }
    }

    pub fn resolve(&mut self, site: Site) -> &Location {
        self.locations.entry(site).or_insert_with(|| {
            let Some(module) = self.modules.get(&site.module) else {
                let label = if site.module == 0 { String::new() } else { format!("?+{:#x}", site.offset) };
                return Location { label, offset: site.offset, ..Location::default() };
            };
            let mut location = Location {
                label: format!("{}+{:#x}", file_name(&module.path), site.offset),
                module: Some(module.path.clone()),
                offset: site.offset,
                ..Location::default()
            };
            if let Ok(binary) =
                self.binaries.entry(module.key).or_insert_with(|| search::open(module, &self.directories))
            {
                binary.describe(&mut location);
            }
            location
        })
    }

    /// For each binary asked about that is gone or was rebuilt, a sentence that says so.
    pub fn notes(&self) -> Vec<String> {
        self.binaries.values().filter_map(|binary| binary.as_ref().err().cloned()).collect()
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
