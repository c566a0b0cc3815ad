//! MPI calls: from an exported name to the facts of a record.

mod access;
mod call;
mod collective;
mod completion;
mod datatypes;
pub mod entries;
mod groups;
mod life;
mod nesting;
mod objects;
mod operation;
mod requests;

/// What a thread remembers so that it need not ask MPI or take a lock.
#[derive(Default)]
pub struct Caches {
    datatypes: datatypes::Cache,
    objects: objects::Cache,
    nesting: nesting::Cache,
    /// Whether the table of requests knows of this thread.
    has_made_requests: std::cell::Cell<bool>,
}

/// Contains a panic in `$work`, which then gives its default. A frequent call's handler goes without,
/// because the closure would force the call out of registers: its inlined code cannot panic, and
/// what it calls out of line contains its own.
macro_rules! guarded {
    ($known:expr, $work:expr) => {
        if $known == $crate::intercept::mpi::call::GENERAL {
            $crate::fault::contain(|| $work).unwrap_or_default()
        } else {
            $work
        }
    };
}
use guarded;

/// Spreads handles, which may differ in any bits, over `slots` places.
#[inline(always)]
fn place_of(key: usize, slots: usize) -> usize {
    key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - slots.ilog2())
}
