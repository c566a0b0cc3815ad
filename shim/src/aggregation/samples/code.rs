//! Tells a walk whose code an address is in, and where that module's unwind tables are.

use crate::aggregation::Aggregation;
use crate::link::loaded;
use crate::link::modules::{self, Mapping};
use rankfold_archive::call_tree::Library;
use rankfold_reducer::calls::Site;
use rankfold_stacks::{Code, UnwindTables};
use std::sync::Arc;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Owner {
    #[default]
    Program,
    Rankfold,
    Interpreter,
    /// What a script calls MPI through.
    Binding,
    Library(Library),
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// One past the address, as a return address would be.
    pub site: Site,
    pub owner: Owner,
}

/// The modules that one walker has met, since the list of them last changed.
#[derive(Default)]
pub struct Met(Vec<(Arc<Mapping>, Owner, Option<UnwindTables>)>);

pub struct Modules<'a> {
    pub shared: &'a Aggregation,
    pub met: &'a mut Met,
}

impl Modules<'_> {
    fn meet(&mut self, address: usize) -> Option<usize> {
        let module = modules::containing(address)?;
        let owner = match self.shared.interpreter() {
            _ if module.extent.contains(&loaded::own_address()) => Owner::Rankfold,
            Some(interpreter) if interpreter.extent.contains(&address) => Owner::Interpreter,
            Some(interpreter) if interpreter.is_binding(address) => Owner::Binding,
            _ => Library::of(&module.path.to_string_lossy()).map_or(Owner::Program, Owner::Library),
        };
        // SAFETY: no module goes while a thread that walks its own stack runs in it, and `begin_closing` keeps
        // the other walks apart from `dlclose`. `find` checks for one that the C library has unloaded by itself.
        let tables =
            module.unwind_header.clone().and_then(|header| unsafe { UnwindTables::new(header, &module.segments) });
        self.met.0.push((module, owner, tables));
        Some(self.met.0.len() - 1)
    }
}

impl Code for Modules<'_> {
    type Place = Place;

    fn find(&mut self, address: u64) -> (Place, Option<UnwindTables>) {
        let address = address as usize;
        let known = self.met.0.iter().position(|(module, _, _)| module.extent.contains(&address));
        let Some(position) = known.or_else(|| self.meet(address)) else { return Default::default() };
        let (module, owner, tables) = &self.met.0[position];
        let site = if *owner == Owner::Rankfold { Site::UNKNOWN } else { self.shared.site_in(module, address + 1) };
        (Place { site, owner: *owner }, tables.filter(|tables| module.is_from_start || tables.are_mapped()))
    }
}
