//! Gives numbers to the modules, names and communicators that events refer to.

use crate::wait::lock;
use rankfold_archive::communication::Team;
use rankfold_archive::records::{Communicator, Definitions, Module};
use rankfold_archive::totals::FileTotals;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Of regions and values. Those past it share the name "other".
const MAX_NAMES: usize = 1024;

/// Texts numbered from 1.
#[derive(Default)]
struct Numbered {
    texts: Vec<String>,
    numbers: BTreeMap<String, u32>,
}

impl Numbered {
    fn number(&mut self, text: &str, limit: usize) -> u32 {
        let is_past_limit = self.texts.len() >= limit && !self.numbers.contains_key(text);
        let text = if is_past_limit { FileTotals::OTHER } else { text };
        if let Some(number) = self.numbers.get(text) {
            return *number;
        }
        self.texts.push(text.to_owned());
        self.numbers.insert(text.to_owned(), self.texts.len() as u32);
        self.texts.len() as u32
    }

    fn text(&self, number: u32) -> String {
        self.texts.get((number as usize).wrapping_sub(1)).cloned().unwrap_or_default()
    }
}

#[derive(Default)]
struct Known {
    modules: Vec<Module>,
    names: Numbered,
    communicators: Vec<Communicator>,
}

#[derive(Default)]
pub struct DefinitionTable(Mutex<Known>);

/// How many definitions of each kind a file holds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress([usize; 3]);

impl DefinitionTable {
    pub fn name_number(&self, name: &str) -> u32 {
        lock(&self.0).names.number(name, MAX_NAMES)
    }

    pub fn name(&self, number: u32) -> String {
        lock(&self.0).names.text(number)
    }

    /// Numbers run from 1, in the order of these calls.
    pub fn add_communicator(&self, communicator: Communicator) -> u32 {
        let mut known = lock(&self.0);
        known.communicators.push(communicator);
        known.communicators.len() as u32
    }

    /// The communicators after the first `known`.
    pub fn teams_after(&self, known: usize) -> Vec<Team> {
        lock(&self.0).communicators[known..].iter().map(Team::of).collect()
    }

    /// Returns the module's key, or 0 if there are too many.
    pub fn add_module(&self, mut module: Module) -> u32 {
        /// Of binaries, and of Python functions.
        const MOST: [usize; 2] = [1024, 2048];
        let modules = &mut lock(&self.0).modules;
        let identity = |module: &Module| (module.build_id.clone(), module.size, module.modified_unix_nanos);
        // A plug-in without a build id may be rebuilt and loaded again from the same path.
        while let Some(other) = modules.iter().find(|other| other.key == module.key) {
            if identity(other) == identity(&module) {
                return module.key;
            }
            module.key = module.key.wrapping_add(1).max(1);
        }
        let is_python = module.python_function().is_some();
        if modules.iter().filter(|other| other.python_function().is_some() == is_python).count()
            == MOST[usize::from(is_python)]
        {
            return 0;
        }
        let key = module.key;
        modules.push(module);
        key
    }

    pub fn modules(&self) -> Vec<Module> {
        lock(&self.0).modules.clone()
    }

    /// The definitions made since `written`, other than files, and the progress once they are written too.
    pub fn since(&self, written: Progress) -> (Definitions, Progress) {
        fn numbered<T: Clone>(all: &[T], from: usize) -> BTreeMap<u32, T> {
            (1..).zip(all).skip(from).map(|(number, item)| (number, item.clone())).collect()
        }
        let known = lock(&self.0);
        let Progress([modules, communicators, names]) = written;
        let definitions = Definitions {
            modules: known.modules[modules..].to_vec(),
            communicators: numbered(&known.communicators, communicators),
            files: BTreeMap::new(),
            names: numbered(&known.names.texts, names),
        };
        (definitions, Progress([known.modules.len(), known.communicators.len(), known.names.texts.len()]))
    }
}
