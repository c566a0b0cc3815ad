//! The examples that are no commands: statements of the metric language, code with probes, and the programs.

use crate::page::Page;
use rankfold_reducer::metrics::MetricSet;
use rankfold_tests::{Job, Mpi, repository};
use std::fs;

#[test]
fn every_block_of_metrics_has_values_in_a_job() {
    let Some(mpi) = Mpi::any() else { return };
    let pages = Page::all();
    let blocks: Vec<_> = pages.iter().flat_map(|page| page.code_in("metrics")).collect();
    assert!(!blocks.is_empty());
    for statements in blocks {
        let job = mpi.job(2, mpi.compile("measured.c")).arg("3").options(["--metric", statements]).run();
        assert!(!job.stderr.contains("matches no call"), "{statements}");
        let report = job.report();
        let values = report["windows"][0]["metrics"].as_object().unwrap();
        assert!(!values.is_empty() && values.values().all(|value| !value.is_null()), "{values:?}");
    }
}

#[test]
fn the_table_of_groupings_is_right_about_what_is_refused() {
    let page = Page::read("docs/metrics.md");
    let (_, table) = page.text.split_once("| written | means |\n|---|---|\n").unwrap();
    for row in table.lines().take_while(|line| line.starts_with('|')) {
        let statement = format!("keep when {}", row.split('`').nth(1).unwrap());
        assert_eq!(MetricSet::parse(&statement).is_err(), row.contains("Refused"), "{row}");
    }
}

#[test]
fn the_built_in_metrics_are_listed_as_they_are_defined() {
    let (page, file) = (Page::read("docs/metrics.md"), Page::read("reducer/src/metrics/built_in.metrics"));
    for definition in file.text.lines().filter(|line| !line.starts_with('#')) {
        assert!(page.text.contains(definition), "{definition}");
    }
}

/// For each language: the file, the start of the lines that must come first, and the program around an example.
const FRAMES: [(&str, &str, &str, &str); 2] = [
    (
        "c",
        "example.c",
        "#",
        "#include <mpi.h>\nHEAD\nstatic int solve(void) { return 7; }\n\
         int main(void) {\nMPI_Init(0, 0);\nBODY\nreturn MPI_Finalize();\n}\n",
    ),
    (
        "fortran",
        "example.f90",
        "use ",
        "program example\nuse mpi\nHEAD\ninteger :: error, iterations = 7\n\
         call MPI_Init(error)\nBODY\ncall MPI_Finalize(error)\nend program\n",
    ),
];

#[test]
fn the_examples_of_probes_compile_and_are_recorded() {
    let Some(mpi) = Mpi::any() else { return };
    let (page, include) = (Page::read("docs/probes.md"), repository().join("include"));
    for (language, file, head_start, frame) in FRAMES {
        let (head, body): (Vec<_>, Vec<_>) =
            page.code_in(language)[0].lines().partition(|line| line.starts_with(head_start));
        let build = match language {
            "c" => Job::command(&mpi.mpicc).arg("-I").arg(&include),
            _ => Job::command(mpi.tool("mpif90").unwrap()).arg(include.join("rankfold.f90")),
        };
        let program = frame.replace("HEAD", &head.join("\n")).replace("BODY", &body.join("\n"));
        fs::write(build.directory().join(file), program).unwrap();
        let built = build.args([file, "-ldl", "-o", "example"]).run();

        let job = mpi.job(2, "./example").after(&built).options(["--metric", "steps = sum(value('iterations'))"]);
        let report = job.run().report();
        assert_eq!(
            (report["regions"]["solve"]["count"].as_u64(), report["metrics"]["steps"].as_f64()),
            (Some(2), Some(14.0))
        );
    }
}

#[test]
fn every_example_program_is_used_by_a_page_and_compiles_without_warnings() {
    let Some(mpi) = Mpi::any() else { return };
    let pages = Page::all();
    for entry in fs::read_dir(repository().join("examples")).unwrap().map(Result::unwrap) {
        let name = format!("examples/{}", entry.file_name().display());
        assert!(pages.iter().any(|page| page.text.contains(&name)), "no page uses {name}");
        mpi.compile(entry.path().to_str().unwrap());
    }
}
