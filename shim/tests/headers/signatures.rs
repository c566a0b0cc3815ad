//! The table gives each call the arguments that its header does.

use crate::declarations::{self, Declaration, Parameter};
use crate::exclusions::EXCLUSIONS;
use crate::has_form;
use crate::spec::{Arg, Spec};
use crate::table::SPECS;
use rankfold_tests::Mpi;
use wildmatch::WildMatch;

fn spec_of(function: &str) -> Option<&'static Spec> {
    let plain = function.strip_suffix("_c").filter(|plain| has_form(plain, "c")).unwrap_or(function);
    SPECS.iter().find(|spec| spec.name == plain)
}

fn matches(patterns: &str, text: &str) -> bool {
    patterns.split_whitespace().any(|pattern| WildMatch::new(pattern).matches(text))
}

/// The types that a parameter with this meaning may have. `count` is the type of this form's counts.
fn kinds(arg: Arg, count: &str) -> Vec<String> {
    let kinds: &[&str] = match arg {
        Arg::Any => return Vec::new(),
        Arg::Count | Arg::RecvCount => return vec![count.to_owned()],
        Arg::Counts | Arg::RecvCounts => return vec![format!("{count}*")],
        Arg::Text => &["c_char*", "c_char**", "c_char***"],
        Arg::CommandLine => &["c_int*", "c_char***"],
        Arg::Buf | Arg::RecvBuf => &["c_void*"],
        Arg::Type | Arg::RecvType => &["MPI_Datatype"],
        Arg::Types | Arg::RecvTypes => &["MPI_Datatype*"],
        Arg::Op => &["MPI_Op"],
        Arg::Partitions | Arg::Length | Arg::Level => &["c_int"],
        Arg::Dest | Arg::Source | Arg::Root | Arg::Tag | Arg::RecvTag => &["c_int"],
        Arg::Flag | Arg::Index | Arg::OutCount | Arg::Indices | Arg::Provided => &["c_int*"],
        Arg::Comm => &["MPI_Comm"],
        Arg::Win => &["MPI_Win"],
        Arg::File => &["MPI_File"],
        Arg::NewComm => &["MPI_Comm*"],
        Arg::NewWin | Arg::OldWin => &["MPI_Win*"],
        Arg::NewFile | Arg::OldFile => &["MPI_File*"],
        Arg::NewSession => &["MPI_Session*"],
        Arg::NewMessage | Arg::Message => &["MPI_Message*"],
        Arg::NewRequest | Arg::Request | Arg::Requests => &["MPI_Request*", "MPIO_Request*"],
        Arg::Status | Arg::Statuses => &["MPI_Status*"],
    };
    kinds.iter().map(|kind| kind.to_string()).collect()
}

/// Types cannot tell one `int` from the next, but the standard's names for them can.
fn names(arg: Arg) -> &'static str {
    match arg {
        Arg::Count => "count sendcount origin_count recvcount",
        Arg::RecvCount => "count recvcount origin_count result_count",
        Arg::Type => "datatype type type_ sendtype origin_datatype",
        Arg::RecvType => "datatype type type_ recvtype origin_datatype result_datatype",
        Arg::Counts => "sendcounts recvcounts",
        Arg::RecvCounts => "recvcounts",
        Arg::Dest => "dest rank target_rank",
        // MPICH 4.0 calls the source of `MPI_Precv_init` its destination.
        Arg::Source => "source dest",
        Arg::Root => "root",
        Arg::Tag => "tag sendtag",
        Arg::RecvTag => "tag recvtag",
        Arg::Flag => "flag",
        Arg::Index => "index indx",
        Arg::OutCount => "outcount",
        _ => "*",
    }
}

fn fits(arg: Arg, parameter: &Parameter, count: &str) -> bool {
    let is_word = !["f32", "f64"].contains(&parameter.kind.as_str());
    // Fortran passes a further word for each string, so none may go unmarked.
    let is_text = parameter.kind.starts_with("c_char*");
    let has_kind = if arg == Arg::Any { is_word && !is_text } else { kinds(arg, count).contains(&parameter.kind) };
    // bindgen numbers the parameters that a header does not name.
    has_kind && (matches(names(arg), &parameter.name) || matches("arg?", &parameter.name))
}

fn faults(function: &str, spec: &Spec, declared: &Declaration) -> Vec<String> {
    if declared.parameters.len() != spec.args.len() || declared.result != "c_int" {
        return vec![format!("{function} takes {:?} and returns {}", declared.parameters, declared.result)];
    }
    let count = if function != spec.name || spec.has(Arg::Partitions) { "MPI_Count" } else { "c_int" };
    let wrong = spec.args.iter().zip(&declared.parameters).filter(|(arg, parameter)| !fits(**arg, parameter, count));
    wrong.map(|(arg, parameter)| format!("{function}: {parameter:?} is no {arg:?}")).collect()
}

#[test]
fn each_call_has_the_arguments_that_the_header_declares() {
    for mpi in Mpi::all() {
        let declarations = declarations::of(mpi);
        let wrapped = declarations.iter().filter_map(|(name, declared)| Some((name, spec_of(name)?, declared)));
        let faults: Vec<_> = wrapped.flat_map(|(name, spec, declared)| faults(name, spec, declared)).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

#[test]
fn each_declared_function_is_wrapped_or_excluded_for_a_reason() {
    for mpi in Mpi::all() {
        let is_excluded = |name: &str| {
            let plain = name.strip_suffix("_c").unwrap_or(name);
            let is_listed = |(_reason, patterns): &(&str, &str)| matches(patterns, plain.strip_prefix("MPI_").unwrap());
            spec_of(plain).is_none() && EXCLUSIONS.iter().any(is_listed)
        };
        let forgotten: Vec<_> =
            declarations::of(mpi).into_keys().filter(|name| spec_of(name).is_none() && !is_excluded(name)).collect();
        assert!(forgotten.is_empty(), "{forgotten:?}");
    }
}
