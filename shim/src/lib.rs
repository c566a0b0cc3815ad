//! `librankfold.so`: the library that is loaded into each rank.
//!
//! The modules follow the way of an event, and each uses only those after it here: `intercept`,
//! `runtime`, `job`, `writer`, `aggregation`, `pending`, then `calls`, `abi`, `record` and `link`. The single files
//! serve them all.

mod abi;
mod aggregation;
mod background;
mod calls;
mod clock;
mod fault;
mod guard;
mod intercept;
mod job;
mod lifecycle;
mod link;
mod memory;
mod peer_set;
mod pending;
mod program_threads;
mod record;
mod runtime;
mod sanitizer;
mod wait;
mod writer;

#[cfg(not(all(target_os = "linux", target_endian = "little", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("rankfold runs on x86-64 and AArch64 Linux");
