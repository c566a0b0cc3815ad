//! Splits MPI time into waiting for a late partner and transfer, at a fixed cost. `docs/waiting.md` has the method.
//!
//! A rank sums its calls by [`Class`], and picks a few [`Instance`]s that its partners pick too. The instances meet on
//! their way up the tree. The root matches them and fits a model, and each rank applies that to its own sums.

mod classes;
mod clock;
mod instances;
mod matching;
mod model;
mod sums;

pub use classes::{Class, ClassSum, Partner, Place, RankWaits};
pub use instances::{Arrival, Instance, Reason, Stamp, Waiter};
pub use sums::{LARGE_BYTES, Link, SiteSplit, Split, Transfers, WaitSum, WaitTotals, WindowWaits};

pub(crate) use clock::{Clock, Meetings};
pub(crate) use instances::Instances;
pub(crate) use model::{Fitter, Model, Splitter};

/// How much of a wait the late rank caused by working longer than the one that waited. Small differences are jitter.
pub fn own_delay(waited: f64, late_work: f64, waiter_work: f64) -> f64 {
    const JITTER: f64 = 0.1;
    let more = late_work - waiter_work;
    if more >= JITTER * late_work || more >= waited / 2.0 { more.clamp(0.0, waited.max(0.0)) } else { 0.0 }
}

/// The shares of a call's polls, and of the call itself, that come before a partner who is so late after the first poll.
pub fn waiting_shares(lateness: f64, polling: f64, call: f64) -> [f64; 2] {
    [(lateness, polling), (lateness - polling, call)]
        .map(|(part, whole)| if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 })
}

/// The same on every rank and in every build.
pub fn mix(words: impl IntoIterator<Item = u32>) -> u32 {
    let step = |state: u64, word| {
        let product = (state ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        product ^ product >> 29
    };
    (step(words.into_iter().fold(0x243F_6A88, step), 0) >> 32) as u32
}
