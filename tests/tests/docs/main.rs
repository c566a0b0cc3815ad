//! The manual's examples work, and what it names exists.

mod centre;
mod commands;
mod examples;
mod findings;
mod page;
mod references;
