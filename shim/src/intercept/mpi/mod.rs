//! MPI calls: from an exported name to the facts of a record.

mod access;
mod awaited;
mod call;
mod changes;
mod collective;
mod completion;
mod datatypes;
mod entry;
mod exports;
mod form;
mod handles;
mod lifecycle;
mod nesting;
mod objects;
mod operation;
mod outcome;
mod ownership;
mod peers;
pub(super) mod progress;
pub(super) mod request_room;
mod requests;
mod sides;

/// Contains a panic in `$work`, which then gives its default. A frequent call's handler goes without,
/// because the closure would force the call out of registers: its inlined code cannot panic, and
/// what it calls out of line contains its own.
macro_rules! guarded {
    ($known:expr, $work:expr) => {
        if $known == $crate::intercept::mpi::call::GENERAL {
            $crate::fault::catch_panic(|| $work).unwrap_or_default()
        } else {
            $work
        }
    };
}
use guarded;
