//! `rankfold report` and `rankfold compare` on real jobs.

use rankfold_tests::{Finished, Mpi, marked_site, rankfold_command, require_program};
use serde_json::Value;
use std::fs;
use std::process::Stdio;

const IMBALANCE: &str = "findings/imbalance.c";

/// Twenty steps on two ranks, of which `slow_ranks` take 50 ms for each rather than 20.
fn steps(mpi: &Mpi, slow_ranks: &str) -> Finished {
    mpi.job(2, mpi.compile(IMBALANCE)).args(["20", "0", "19", "1", slow_ranks, "0"]).run()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn the_figures_of_a_real_job_agree_with_each_other_and_with_the_program() {
    for mpi in Mpi::all() {
        let job = steps(mpi, "1");
        let report = job.report();
        assert_eq!((report["format"].as_u64(), report["complete"].as_bool()), (Some(1), Some(true)));
        let computes: Vec<_> = (0..2).map(|rank| number(&report["per_rank"][rank]["compute_seconds"])).collect();
        let saving = job.printed("saving")[0];
        assert!(((computes[1] - computes[0]) / 2.0 / saving - 1.0).abs() < 0.15, "{computes:?} for {saving}");
        let efficiency = |name: &str| number(&report["efficiency"][name]);
        assert!((efficiency("load_balance") - (computes[0] + computes[1]) / 2.0 / computes[1]).abs() < 1e-9);
        assert!((efficiency("parallel") - efficiency("load_balance") * efficiency("communication")).abs() < 1e-9);

        let (rank, split) = (&report["per_rank"][0], &report["imbalance"]["seconds"]["per_rank"][0]);
        assert_eq!(split["kernel_mpi"], rank["mpi_seconds"]);
        assert!(number(&split["mpi"]) > number(&split["kernel_mpi"]));
        let thread = &report["imbalance"]["seconds"]["per_thread"][0];
        for column in ["computation", "mpi", "kernel_mpi"] {
            assert!((number(&thread[column]) - number(&split[column])).abs() < 0.01, "{thread} against {split}");
        }

        let site = report["sites"]
            .as_array()
            .unwrap()
            .iter()
            .find(|site| site["site"] == marked_site(IMBALANCE, "after"))
            .unwrap();
        let counted = |histogram: &str| {
            site[histogram].as_array().unwrap().iter().map(|bucket| number(&bucket["count"])).sum::<f64>()
        };
        assert_eq!([number(&site["count"]), counted("durations_ns"), counted("sizes")], [40.0; 3]);
        assert_eq!(site["max_rank"], 0);

        assert!(job.stderr.lines().count() <= 24, "{}", job.stderr);
        assert_eq!(
            job.stderr,
            rankfold_tests::rankfold(["report", job.run_directory().to_str().unwrap(), "--summary"])
        );
        fs::remove_dir_all(job.run_directory().join("traces")).unwrap();
        let without_traces = job.report();
        assert_eq!([&without_traces["findings"], &without_traces["calls"]], [&report["findings"], &report["calls"]]);
        assert!(job.rankfold(&["report", "run"]).contains("The traces of ranks 0-1 are missing"));
    }
}

#[test]
fn in_a_tight_loop_the_sites_add_up_to_the_ranks_computation_without_rankfolds_own_time() {
    let Some(mpi) = Mpi::any() else { return };
    let report = mpi.job(1, mpi.compile("tight_loop.c")).run().report();
    let sites = report["sites"].as_array().unwrap().iter();
    let before_sites: f64 = sites.map(|site| number(&site["compute_before_seconds"])).sum();
    let computed = number(&report["per_rank"][0]["compute_seconds"]);
    let own = number(&report["cost"]["own_seconds"]);
    assert!((before_sites - computed).abs() < own / 20.0, "{before_sites} s of {computed} s, and {own} s of its own");
}

#[test]
fn a_comparison_shows_what_a_fix_saved_and_where() {
    let Some(mpi) = Mpi::any() else { return };
    let (before, after) = (steps(mpi, "1"), steps(mpi, "0"));
    let after_run = after.run_directory();
    let arguments = ["compare", "run", after_run.to_str().unwrap(), "--json"];
    let comparison: Value = serde_json::from_str(&before.rankfold(&arguments)).unwrap();
    let speedup = number(&comparison["runs"][1]["speedup"]);
    assert!((speedup / (before.printed("end")[0] / after.printed("end")[0]) - 1.0).abs() < 0.1, "{comparison:#}");
    let changes = comparison["changes"].as_array().unwrap();
    let mut moved: Vec<_> = changes[..2].iter().map(|change| change["name"].as_str().unwrap()).collect();
    moved.sort_unstable();
    assert_eq!(moved, ["MPI_Allreduce", "compute"]);
    assert!(before.rankfold(&arguments[..3]).contains(&format!("{speedup:.2}")));

    let mut piped = rankfold_command();
    let mut piped = piped
        .arg("report")
        .arg(&after_run)
        .arg("--json")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(piped.stdout.take());
    assert_eq!(piped.wait_with_output().unwrap().stderr, b"", "a closed pipe must end the report quietly");
}

#[test]
fn a_full_disk_under_standard_output_gets_one_line() {
    for arguments in [["config", "--lib"], ["completions", "bash"], ["plan", "--ranks=4"]] {
        let output =
            rankfold_command().args(arguments).stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && message.starts_with("rankfold: cannot write"), "{message}");
    }
}

#[test]
fn the_name_of_a_directory_that_an_error_suggests_cannot_control_the_terminal() {
    let outer = tempfile::tempdir().unwrap();
    let inner = outer.path().join("red\x1b[31m");
    std::fs::create_dir(&inner).unwrap();
    std::fs::write(inner.join("timeline.rkf"), "").unwrap();
    for command in ["report", "events", "top"] {
        let output = rankfold_command().args([command, "."]).current_dir(outer.path()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(r"did you mean ./red\u{1b}[31m?") && !message.contains('\x1b'), "{message:?}");
    }
}

#[test]
fn bad_arguments_get_one_line_that_names_the_cause() {
    let empty = tempfile::tempdir().unwrap();
    for (arguments, cause) in [
        (&["report", "."][..], "is not a rankfold run"),
        (&["report", "absent", "--json"], "absent: no such directory"),
        (&["events", "two\nlines"], r"two\nlines: no such directory"),
        (&["report", ".", "--binaries", "absent"], "--binaries absent"),
        (&["compare", "."], "at least two runs"),
        (&["compare", ".", "absent"], "is not a rankfold run"),
    ] {
        let output = rankfold_command().args(arguments).current_dir(empty.path()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && output.stdout.is_empty());
        assert!(message.lines().count() == 1 && message.contains(cause), "{arguments:?}: {message}");
    }
}

/// The example's disc of atoms starts at one end of its box and flies to the other.
#[test]
fn the_hot_rank_of_lammps_moves_once_its_balance_commands_are_taken_out() {
    let example = "/usr/share/lammps/examples/balance/in.balance";
    let (Some(mpi), Some(lmp), Some(_)) = (Mpi::open_mpi(), require_program("lmp"), require_program(example)) else {
        return;
    };
    if mpi.debian_name().is_none() {
        return;
    }
    let input = fs::read_to_string(example).unwrap().replace("10000", "2000").replace(" f_10[3] f_10", "");
    let is_balancing = |line: &&str| line.starts_with("comm_style") || line.contains("all balance");
    let job = mpi.job(8, lmp).args([
        "-in", "input", "-log", "none", "-var", "x", "160", "-var", "y", "50", "-var", "d", "40", "-var", "v", "12",
    ]);
    fs::write(
        job.directory().join("input"),
        input.lines().filter(|line| !is_balancing(line)).collect::<Vec<_>>().join("\n"),
    )
    .unwrap();
    let report = job.env("OMP_NUM_THREADS", "1").env("RANKFOLD_INTERVAL", "100ms").run().report();

    // The box is cut into 4 columns of 2 ranks. When the disc reaches which column depends on the machine's
    // speed from moment to moment, so only its way is checked.
    let windows = report["windows"].as_array().unwrap();
    let hot_column = |windows: &[Value]| {
        let lead = |window: &Value| number(&window["max_compute_seconds"]) - number(&window["mean_compute_seconds"]);
        let column = |window: &Value| (number(&window["busiest_rank"]) / 2.0).floor();
        windows.iter().map(|window| column(window) * lead(window)).sum::<f64>() / windows.iter().map(lead).sum::<f64>()
    };
    let quarter = windows.len().div_ceil(4);
    let (early, late) = (hot_column(&windows[..quarter]), hot_column(&windows[windows.len() - quarter..]));
    assert!(early < 1.5 && late > early + 1.0, "from column {early} to {late}: {windows:#?}");
    let findings = report["findings"].as_array().unwrap();
    for finding in findings.iter().filter(|finding| finding["kind"] == "imbalance") {
        assert!(finding["function"].as_str().unwrap().starts_with("LAMMPS_NS::"), "{finding:#}");
    }
    let efficiency = &report["efficiency"];
    assert!(number(&efficiency["load_balance_windowed"]) < 0.8 * number(&efficiency["load_balance"]), "{efficiency}");
}
