//! The library that is loaded into each rank.
