//! Python's functions and lines, in samples and as the sites of MPI calls.

use crate::{SOURCE, assert_says, folded, list, samples_in, sources, texts, with};
use rankfold_tests::{Finished, Mpi, marked_site, missing, require_program, source};
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

const SLOW: &str = "python/slow.py";

#[test]
fn a_slow_loop_is_named_with_its_line_and_calls_have_their_scripts_lines() {
    if !Path::new("/usr/lib/python3/dist-packages/mpi4py").exists() {
        return missing("python3-mpi4py");
    }
    for (mpi, sampled_by) in Mpi::with_each(sources()).filter(|(mpi, _)| mpi.debian_name() == Some("openmpi")) {
        let report = mpi.job(2, "/usr/bin/python3").arg(source(SLOW)).env(SOURCE, sampled_by).run().report();
        assert_eq!(report["sampling"]["sources"][sampled_by], 2);
        let finding = with(&report["findings"], "kind", "imbalance");
        assert_says(finding, "in `fix_boundary`");
        assert_eq!([&finding["ranks"], &finding["site"]], ["1", &marked_site(SLOW, "mass")]);
        let hottest = &finding["hot_functions"][0];
        assert_eq!([&hottest["function"], &hottest["site"]], ["fix_boundary", &marked_site(SLOW, "loop")]);
        assert_eq!(texts(&hottest["path"], "site"), [marked_site(SLOW, "step")]);
        for function in ["energy", "mass"] {
            let site = with(&report["sites"], "site", &marked_site(SLOW, function));
            assert!(site["call"] == "MPI_Allreduce" && site["count"] == 160 && site["function"] == function, "{site}");
        }
        assert_eq!(texts(&report["call_paths"][0]["path"], "function"), ["<module>", "mass"]);
        assert!(!texts(&report["functions"], "function").iter().any(|name| name.starts_with("_PyEval")));
    }
}

fn run_frames(mpi: &Mpi, python: &Path) -> Finished {
    let helper = mpi.compile_with("python/frames.c", &["-shared", "-fPIC"]);
    mpi.job(1, python).arg(source("python/frames.py")).arg(helper).env("PYTHONIOENCODING", "utf-8").run()
}

/// `scripts/test-pythons` lists one of each version.
fn pythons(variable: &str) -> Option<Vec<PathBuf>> {
    env::var_os(variable).map(|list| env::split_paths(&list).collect())
}

#[test]
fn each_version_has_the_lines_that_it_reports_itself_and_native_frames_in_their_places() {
    let Some(mpi) = Mpi::any() else { return };
    for python in
        pythons("RANKFOLD_TEST_PYTHONS").unwrap_or_else(|| Vec::from_iter(require_program("/usr/bin/python3")))
    {
        let job = run_frames(mpi, &python);
        let (report, stacks) = (job.report(), folded(&job));
        let stated: BTreeSet<_> = job.stdout.lines().filter_map(|line| line.strip_prefix("site ")).collect();
        let barriers = list(&report["sites"]).iter().filter(|site| site["call"] == "MPI_Barrier");
        let found = barriers.map(|site| {
            format!("{} {}", site["site"].as_str().unwrap(), site["function"].as_str().unwrap().replace("Solver.", ""))
        });
        assert_eq!(
            found.collect::<BTreeSet<_>>().iter().map(String::as_str).collect::<BTreeSet<_>>(),
            stated,
            "{python:?}"
        );
        assert_eq!(stated.len(), 5);

        let in_order = |names: &[&str]| {
            samples_in(&stacks, |stack| {
                let shown: Vec<_> = stack
                    .split(';')
                    .map(|name| name.trim_start_matches("Solver."))
                    .filter(|name| names.contains(name))
                    .collect();
                stack.ends_with(names[names.len() - 1]) && shown == names
            })
        };
        assert!(in_order(&["<module>", "__init__", "native_kernel"]) >= 14, "{python:?}: {stacks:#?}");
        assert!(
            in_order(&["<module>", "outer", "native_caller", "called_back", "innermost"]) >= 10,
            "{python:?}: {stacks:#?}"
        );
    }
}

#[test]
#[ignore = "needs a download: scripts/test-pythons"]
fn an_unknown_version_gets_native_frames_and_a_note() {
    for python in pythons("RANKFOLD_TEST_UNKNOWN_PYTHONS").unwrap() {
        let report = run_frames(Mpi::any().unwrap(), &python).report();
        assert!(
            report["faults"][0]["text"].as_str().unwrap().contains("only native functions"),
            "{}",
            report["faults"]
        );
        assert!(with(&report["functions"], "function", "native_kernel")["self_samples"].as_u64() >= Some(14));
        assert_eq!(report["calls"]["MPI_Barrier"]["count"], 6);
    }
}
