//! The reducer as its users drive it, mostly through the simulation.

mod clustering;
mod dataflow;
mod exchange;
mod finish;
mod jobs;
mod language;
mod network;
mod plain;
mod startup;
mod waits;
