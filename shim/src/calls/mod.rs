//! Every call that is recorded, declared once. A call's id is its place here: MPI first, then I/O.

pub mod io;
pub mod mpi;
pub mod spec;

use crate::record::Head;
use rankfold_reducer::calls::{Activity, CallId, CallInfo, Role};

pub const FIRST_IO: usize = mpi::SPECS.len();

const _: () = assert!(FIRST_IO + io::CALLS.len() <= Head::MAX_CALLS);

pub fn role(call: CallId) -> Role {
    match mpi::SPECS.get(call.index()) {
        Some(spec) => spec.role,
        None => io::CALLS.get(call.index() - FIRST_IO).map_or(Role::Other, |(_, role)| *role),
    }
}

/// The list that a run stores, so that it can be read without this table.
pub fn catalog() -> Vec<CallInfo> {
    let mpi = mpi::SPECS.iter().map(|spec| (spec.name, spec.activity, spec.role));
    let io = io::CALLS.iter().map(|(name, role)| (*name, Activity::FileIo, *role));
    mpi.chain(io).map(|(name, activity, role)| CallInfo { name: name.to_owned(), activity, role }).collect()
}
