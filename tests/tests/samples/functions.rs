//! Functions, call paths, and the function in which a slow rank differs.

use crate::{SOURCE, assert_near, assert_says, folded, list, samples_in, sources, texts, with};
use rankfold_tests::{Mpi, marked_site};
use serde_json::Value;

const WRAPPED: &str = "samples/wrapped.f90";
const PHASES: &str = "samples/phases.c";
const SHAPES: &str = "samples/shapes.cpp";

#[test]
fn behind_a_wrapper_the_uneven_routine_is_named_and_not_the_one_that_shares_its_kernel() {
    for (mpi, source) in Mpi::with_each(sources()).filter(|(mpi, _)| mpi.tool("mpif90").is_some()) {
        let job = mpi.job(2, mpi.compile_with(WRAPPED, &["-O2", "-fno-inline"])).env(SOURCE, source).run();
        let report = job.report();
        let finding = with(&report["findings"], "kind", "imbalance");
        assert_says(finding, "in `work`, called from `chemistry`");
        assert!(job.stderr.contains("`chemistry`"), "{}", job.stderr);
        let hottest = &finding["hot_functions"][0];
        assert_eq!(hottest["site"], marked_site(WRAPPED, "kernel"));
        assert_eq!(with(&hottest["path"], "function", "chemistry")["site"], marked_site(WRAPPED, "uneven"));
        assert!(!texts(&hottest["path"], "function").contains(&"dynamics"));
        assert_near(&hottest["excess_seconds"], 70.0 * 0.012, 0.35);

        assert_eq!(report["sampling"]["sources"][source], 2);
        let (work, dynamics) =
            (with(&report["functions"], "function", "work"), with(&report["functions"], "function", "dynamics"));
        assert_near(&work["self_seconds"], 70.0 * 0.038, 0.15);
        assert_eq!(work["max_rank"], 1);
        assert!(
            dynamics["self_seconds"].as_f64() < Some(0.05) && dynamics["total_seconds"].as_f64() > Some(1.1),
            "{dynamics}"
        );

        let paths = list(&report["call_paths"]).iter().filter(|path| path["call"] == "MPI_Allreduce");
        let seconds: f64 = paths.map(|path| path["seconds"].as_f64().unwrap()).sum();
        assert_near(&report["calls"]["MPI_Allreduce"]["seconds"], seconds, 1e-9);
        let sites = [marked_site(WRAPPED, "waits"), marked_site(WRAPPED, "sum")];
        assert!(texts(&report["call_paths"][0]["path"], "site").ends_with(&sites.each_ref().map(String::as_str)));
    }
}

#[test]
fn a_routine_that_the_compiler_has_inlined_is_still_named() {
    let Some(mpi) = Mpi::any().filter(|mpi| mpi.tool("mpif90").is_some()) else { return };
    let job = mpi.job(2, mpi.compile_with(WRAPPED, &["-O3", "-fwhole-program", "-finline-limit=10000"])).run();
    let report = job.report();
    let finding = with(&report["findings"], "kind", "imbalance");
    assert_says(finding, "in `work`, called from `chemistry` (");
    assert_says(finding, "inlined into `");
    assert_eq!(finding["hot_functions"][0]["inlined"], "work");
    assert!(
        list(&report["functions"])
            .iter()
            .all(|function| function["function"] != "work" || function["self_samples"] == 0)
    );
}

#[test]
fn each_finding_has_the_functions_of_its_own_ranks_and_windows() {
    let Some(mpi) = Mpi::any() else { return };
    let settings = [("RANKFOLD_INTERVAL", "250ms"), ("RANKFOLD_TRACE", "none")];
    let report = mpi.job(2, mpi.compile(PHASES)).arg("phases").envs(&settings).run().report();
    for (ranks, function) in [("0", "early"), ("1", "late")] {
        let finding = with(&report["findings"], "ranks", ranks);
        assert_eq!(texts(&finding["hot_functions"], "function")[0], function, "{finding:#}");
    }
}

#[test]
fn no_function_is_named_for_a_rank_that_computes_no_more() {
    let Some(mpi) = Mpi::any() else { return };
    let report = mpi.job(2, mpi.compile(PHASES)).arg("asleep").run().report();
    let finding = with(&report["findings"], "kind", "imbalance");
    assert!(
        list(&finding["hot_functions"]).is_empty() && !finding["text"].as_str().unwrap().contains("`even`"),
        "{finding:#}"
    );
}

#[test]
fn a_comparison_names_the_function_that_changed() {
    let Some(mpi) = Mpi::any() else { return };
    let [before, after] = ["2", "14"].map(|millis| mpi.job(2, mpi.compile(PHASES)).args(["even", millis]).run());
    let runs = [&before, &after].map(|job| job.run_directory().display().to_string());
    let comparison: Value = serde_json::from_str(&before.rankfold(&["compare", &runs[0], &runs[1], "--json"])).unwrap();
    assert_eq!(comparison["functions"][0]["name"], "early");
    assert_near(&comparison["functions"][0]["change_seconds"], 60.0 * 0.012, 0.3);
    let text = before.rankfold(&["compare", &runs[0], &runs[1]]);
    assert!(text.split_once("Functions that changed").unwrap().1.contains("early"), "{text}");
}

#[test]
fn optimised_code_without_frame_pointers_is_unwound_to_its_start_or_marked_as_cut() {
    let Some(mpi) = Mpi::any() else { return };
    let plugins = ["first_plugin", "second_plugin"]
        .map(|name| mpi.compile_with(SHAPES, &["-O2", "-shared", "-fPIC", &format!("-DPLUGIN={name}")]));
    for source in sources() {
        let program = mpi.compile_with(SHAPES, &["-O2", "-fomit-frame-pointer", "-ldl"]);
        let job = mpi.job(1, program).args(&plugins).env(SOURCE, source).run();
        let (stacks, report) = (folded(&job), job.report());
        let expect = |ending: &str, least: u64| {
            let found = samples_in(&stacks, |stack| stack.starts_with("_start;") && stack.ends_with(ending));
            assert!(found >= least, "{source} has {found} samples in {ending}: {stacks:#?}");
        };
        expect(";main;aligned;void grid::kernel<1>", 18);
        expect(&format!(";main;{}void grid::kernel<2>", "recursive;".repeat(51)), 18);
        expect(";main;inlined;void grid::kernel<3>", 18);
        expect(";main;large;void grid::kernel<4>", 18);
        expect(";main;plug_in;first_plugin", 15);
        expect(";main;plug_in;second_plugin", 15);
        assert_near(&with(&report["functions"], "function", "recursive")["total_seconds"], 0.25, 0.25);
        if source == "perf" {
            assert!(samples_in(&stacks, |stack| stack == "(cut);huge;void grid::kernel<5>") >= 18, "{stacks:#?}");
            assert!((0.1..0.35).contains(&report["sampling"]["cut_share"].as_f64().unwrap()), "{}", report["sampling"]);
            assert!(job.rankfold(&["report", "run"]).contains("deeper than perf can copy"));
        } else {
            expect(";main;huge;void grid::kernel<5>", 18);
        }
    }
}

#[test]
fn a_stripped_program_has_a_row_for_each_function() {
    let Some(mpi) = Mpi::any() else { return };
    let report = mpi.job(2, mpi.compile_with(PHASES, &["-s"])).args(["even", "7"]).run().report();
    for function in &list(&report["functions"])[..2] {
        assert!(function["function"].as_str().unwrap().starts_with("phases+0x"), "{function}");
        assert_near(&function["self_seconds"], 2.0 * 60.0 * 0.007, 0.3);
    }
}

#[test]
fn without_sampling_the_figures_are_null() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(2, mpi.compile(PHASES)).arg("asleep").options(["--sample-rate", "0"]).run();
    let report = job.report();
    let figures = [
        &report["functions"],
        &report["call_paths"],
        &report["efficiency"]["threads"],
        &report["findings"][0]["hot_functions"],
    ];
    assert!(figures.iter().all(|figure| figure.is_null()) && list(&report["faults"]).is_empty(), "{figures:?}");
    let export = rankfold_tests::rankfold_command()
        .arg("export")
        .arg(job.run_directory())
        .args(["-f", "pprof", "-o", "-"])
        .output()
        .unwrap();
    assert!(!export.status.success() && String::from_utf8_lossy(&export.stderr).contains("--sample-rate 0"));
}
