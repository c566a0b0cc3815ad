//! The POSIX and stdio calls, under their plain names.

use rankfold_reducer::calls::Role;

pub const CALLS: &[(&str, Role)] = &[];
