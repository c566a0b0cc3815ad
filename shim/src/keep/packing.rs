//! Compresses held chunks.

use crate::hold::{self, Body};
use rankfold_archive::frame::Framer;
use std::sync::{Arc, Mutex};

/// False if there was none to compress.
pub(super) fn pack_one(framer: &mut Framer) -> bool {
    let Some((serial, chunk)) = hold::events().next_to_pack() else { return false };
    let Ok(frame) = framer.chunk(&chunk) else { return false };
    hold::events().shrink(serial, Body::Packed(Arc::new(frame)));
    true
}

/// For a thread of the program that outruns the background thread: it pays in time, not in events.
/// The compressor calls `malloc`, so this is only for MPI calls, which no signal handler makes.
pub fn help_if_behind() {
    static FRAMER: Mutex<Option<Framer>> = Mutex::new(None);
    if hold::events().needs_help_packing()
        && let Ok(mut framer) = FRAMER.try_lock()
    {
        pack_one(framer.get_or_insert_default());
    }
}
