//! The sampled stacks, read by pprof and by Brendan Gregg's flame graph script.

use rankfold_tests::{Job, Mpi, marked_site, require_program};
use serde_json::Value;
use std::fs;

const WRAPPED: &str = "samples/wrapped.f90";
const FLAME_GRAPH: &str = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";

fn seconds_of(report: &Value, function: &str, figure: &str) -> f64 {
    let functions = report["functions"].as_array().unwrap();
    functions.iter().find(|row| row["function"] == function).unwrap()[figure].as_f64().unwrap()
}

#[test]
fn pprof_and_the_flame_graph_script_show_the_reports_times() {
    let Some(mpi) = Mpi::any().filter(|mpi| mpi.tool("mpif90").is_some()) else { return };
    let job = mpi.job(2, mpi.compile(WRAPPED)).run();
    let report = job.report();

    if let Some(go) = require_program("go") {
        job.rankfold(&["export", "run", "--format", "pprof", "-o", "run.pb.gz"]);
        let pprof = |options: &[&str]| {
            Job::command(&go)
                .after(&job)
                .args(["tool", "pprof", "-top", "-unit=us"])
                .args(options)
                .arg("run.pb.gz")
                .run()
                .stdout
        };
        let table = pprof(&[]);
        for (function, column, figure) in [("work", 0, "self_seconds"), ("chemistry", 3, "total_seconds")] {
            let row = table.lines().find(|line| line.ends_with(&format!(" {function}"))).unwrap();
            let micros: f64 = row.split_whitespace().nth(column).unwrap().trim_end_matches("us").parse().unwrap();
            assert!((micros / 1e6 - seconds_of(&report, function, figure)).abs() < 1e-5, "{table}");
        }
        assert!(pprof(&["-lines"]).contains(&marked_site(WRAPPED, "kernel")));
    }

    if let Some(script) = require_program(FLAME_GRAPH) {
        job.rankfold(&["export", "run", "--format", "folded", "-o", "run.folded"]);
        let drawn = Job::command("perl").after(&job).arg(script).arg("run.folded").run();
        assert_eq!(drawn.stderr, "");
        let (_, title) = drawn.stdout.split_once("<title>chemistry (").unwrap();
        let samples: f64 = title.split(' ').next().unwrap().parse().unwrap();
        assert!((samples - 100.0 * seconds_of(&report, "chemistry", "total_seconds")).abs() <= 3.0, "{samples}");
    }

    job.rankfold(&["export", "run", "--format", "folded", "--rank", "1", "-o", "one.folded"]);
    let of_one = fs::read_to_string(job.directory().join("one.folded")).unwrap();
    let in_work =
        of_one.lines().filter_map(|line| line.rsplit_once(";work ")).map(|(_, count)| count.parse::<f64>().unwrap());
    assert!((in_work.sum::<f64>() - 100.0 * seconds_of(&report, "work", "max_rank_seconds")).abs() <= 10.0, "{of_one}");
}
