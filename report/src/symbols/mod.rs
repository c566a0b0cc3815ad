//! Resolves sites to functions, files and lines, from the binaries as they are on disk now.

mod binary;
mod names;
mod search;
mod stacks;

pub use names::without_parameters;
pub use stacks::{Function, FunctionKind, Stack, Step};

use binary::Binary;
use rankfold_archive::records::Module;
use rankfold_reducer::calls::Site;
use rustc_hash::{FxHashMap, FxHashSet};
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

impl Location {
    /// ` in solve`. Empty without a source line, since the label then names the function.
    pub(crate) fn in_function(&self) -> String {
        let function = self.line.and(self.function.as_deref());
        function.map(|function| format!(" in {}", without_parameters(function))).unwrap_or_default()
    }
}

/// Opens a binary when the first of its sites is asked for, and remembers each answer.
#[derive(Default)]
pub struct Symbols {
    modules: FxHashMap<u32, Module>,
    directories: Vec<PathBuf>,
    /// The error says why the module cannot be used.
    binaries: BTreeMap<u32, Result<Binary, String>>,
    locations: FxHashMap<Site, Location>,
    named: stacks::Named,
    /// The keys of modules that were asked about before they were known.
    missed: FxHashSet<u32>,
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
                if self.missed.remove(&module.key) {
                    self.locations.retain(|site, _| site.module != module.key);
                    self.named.steps.clear();
                }
            }
        }
    }

    pub fn resolve(&mut self, site: Site) -> &Location {
        if !self.locations.contains_key(&site) {
            let location = self.locate(site);
            self.locations.insert(site, location);
        }
        &self.locations[&site]
    }

    fn locate(&mut self, site: Site) -> Location {
        let mut location = Location { offset: site.offset, ..Location::default() };
        let Some(module) = self.module(site) else {
            let label = if site.module == 0 { String::new() } else { format!("?+{:#x}", site.offset) };
            return Location { label, ..location };
        };
        location.module = Some(module.path.clone());
        if module.python_function().is_some() {
            let label = format!("{}:{}", file_name(&module.path), site.offset);
            return Location {
                label,
                function: module.python_function().map(str::to_owned),
                file: Some(module.path),
                line: Some(site.offset),
                ..location
            };
        }
        location.label = format!("{}+{:#x}", file_name(&module.path), site.offset);
        self.binary(&module).inspect(|binary| binary.describe(&mut location));
        location
    }

    fn module(&mut self, site: Site) -> Option<Module> {
        let module = self.modules.get(&site.module).cloned();
        self.missed.extend(module.is_none().then_some(site.module));
        module
    }

    /// A script has none, and the kernel's own code has no file.
    fn binary(&mut self, module: &Module) -> Option<&Binary> {
        let has_file = module.python_function().is_none() && !file_name(&module.path).starts_with("linux-vdso");
        has_file
            .then(|| self.binaries.entry(module.key).or_insert_with(|| search::open(module, &self.directories)))?
            .as_ref()
            .ok()
    }

    /// For each binary asked about that is gone or was rebuilt, a sentence that says so.
    pub fn notes(&self) -> Vec<String> {
        self.binaries.values().filter_map(|binary| binary.as_ref().err().cloned()).collect()
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
