//! Stands in front of signals: it keeps handlers out of own code, and gives a dying rank time for its crash flush.

mod cover;
mod defer;
pub(super) mod dispositions;
mod handlers;
mod overflow;
mod samples;
mod setters;

pub use samples::take_signal;

/// Called when the library is loaded. The first use of these functions may be in a signal handler or
/// in the child of a fork, where `dlsym` could hang.
pub fn resolve() {
    setters::resolve();
    samples::resolve();
    cover::cover_all();
}

/// Called once MPI has started. Until then only the program's own handlers are covered.
pub fn watch() {
    overflow::prepare_this_thread();
    cover::cover_all();
}
