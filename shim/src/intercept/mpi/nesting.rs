//! Tells the program's calls inside an MPI call, which are its callbacks', from the MPI library's
//! own: its Fortran bindings and its MPI-IO call the same names that we export.

use super::place_of;
use crate::fault::aside;
use crate::intercept::thread::{Binding, Thread};
use crate::link::loaded;
use rankfold_reducer::calls::CallId;
use std::cell::Cell;

#[derive(Default)]
pub struct Cache([Cell<(usize, bool)>; 8]);

/// The usual case, without a look at who calls: Fortran's form of a call calls its C form.
#[inline(always)]
pub fn is_fortrans_inner_call(call: CallId, stack: usize) -> bool {
    Thread::known().is_some_and(|thread| {
        thread.state().around(stack) == Some(Binding::Fortran) && thread.slot().latest_head().call() == call
    })
}

pub fn is_programs_own(thread: &Thread, caller: usize) -> bool {
    let cache = &thread.caches.nesting.0;
    let cached = &cache[place_of(caller, cache.len())];
    if cached.get().0 != caller {
        cached.set((caller, aside(|| !is_part_of_mpi(caller)).unwrap_or(false)));
    }
    cached.get().1
}

/// Also true of this library, where a binding's tail call returns to, and of the next PMPI tool.
fn is_part_of_mpi(address: usize) -> bool {
    const LIBRARIES: [&str; 10] = [
        "libmpi.",
        "libmpi_",
        "libmpich",
        "libmpifort",
        "libmpicxx",
        "libfmpich",
        "libopen-pal",
        "libmca_",
        "mca_",
        "libromio",
    ];
    let next_in_line = super::entries::reals();
    loaded::containing(address, |module| {
        let name = module.name.to_bytes().rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        module.is_rankfold()
            || LIBRARIES.iter().any(|library| name.starts_with(library.as_bytes()))
            || next_in_line.clone().any(|real| module.contains(real))
    })
    .unwrap_or(false)
}
