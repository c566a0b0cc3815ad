//! The library's dealings with the dynamic linker.

pub mod deep;
pub mod entry;
pub mod exports;
pub mod loaded;
pub mod modules;
pub mod patch;
mod paths;
pub mod python;
pub mod rebind;
pub mod resolve;
pub mod tables;
pub mod unlisted;
pub mod walks;
