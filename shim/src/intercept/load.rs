//! Makes the library ready, before any call is recorded.

use super::{exits, io, jumps, linker, new_threads, signals, thread};
use crate::lifecycle::{self, Phase};
use crate::link::{exports, rebind};
use crate::runtime::{Runtime, shutdown};
use crate::{clock, fault, sanitizer};
use std::sync::Once;

/// Runs in every process that inherits the preload, so it starts no thread and makes no file.
///
/// It is the library's constructor. Those of the program's libraries come first, and may start MPI.
pub extern "C" fn prepare() {
    // Static, because the dynamic linker finds the constructor here, and a wrapper may run before it.
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        shutdown::stop_on_panic();
        fault::without_side_effects(|| {
            sanitizer::thread::hide_own_work();
            clock::start();
            lifecycle::claim_recording();
            Runtime::get();
            thread::watch_exits_and_forks();
            jumps::prepare();
            linker::start();
            io::start();
            exits::resolve();
            new_threads::resolve();
            signals::resolve();
            exports::yield_namesakes();
            rebind::correct_linking();
            Phase::BeforeMpi.enter();
        });
    });
}

#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = prepare;
