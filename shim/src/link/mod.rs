//! The library's dealings with the dynamic linker.

pub mod entry;
pub mod loaded;
pub mod rebind;
pub mod resolve;
