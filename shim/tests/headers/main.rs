//! Holds the table of calls and the ABI descriptors against the `mpi.h` of each MPI under test.

// The library is a `cdylib`, which a test cannot link to, so its declarations are compiled in here.
#![allow(dead_code, unused_imports)]

#[path = "../../src/abi/descriptor.rs"]
mod descriptor;
#[path = "../../src/calls/spec.rs"]
mod spec;
#[path = "../../src/calls/mpi.rs"]
mod table;

mod constants;
mod declarations;
mod exclusions;
mod exports;
mod signatures;

/// Each call's name, with the further forms that the table gives it.
const FORMS: &[(&str, &[&str])] = {
    macro_rules! forms {
        ($($name:ident $([$($form:ident)*])? ($($arg:ident),*) => $effect:expr;)*) => {
            &[$((concat!("MPI_", stringify!($name)), &[$($(stringify!($form)),*)?])),*]
        };
    }
    table::with_mpi_calls! { forms }
};

fn has_form(call: &str, form: &str) -> bool {
    FORMS.iter().any(|(name, forms)| *name == call && forms.contains(&form))
}
