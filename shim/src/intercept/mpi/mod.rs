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

/// Spreads handles, which may differ in any bits, over `slots` places.
#[inline(always)]
fn place_of(key: usize, slots: usize) -> usize {
    key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - slots.ilog2())
}
