//! Runs each page's `sh` blocks in order, in one directory.

use crate::page::Page;
use rankfold_tests::{Job, Mpi, rankfold_path, require_program, skip, source};

/// A block is not run if one of its lines starts like this.
const NOT_RUN: [&str; 7] = [
    // `scripts/test-install` makes both installs; the rest build, test or measure, and take minutes.
    "cargo ",
    "scripts/",
    "benchmarks/",
    "fuzz/",
    "RANKFOLD_TEST_MPIS=",
    "module ",
    // It needs other hosts.
    "for host in ",
];

/// Put above a block of output whose lines, other than `...`, the page's commands must print.
const EXACT: &str = "<!-- exact -->";

/// What the worked examples must find. Their times vary, so their output cannot be marked as exact.
const DIAGNOSES: [(&str, &str); 5] = [
    ("docs/start.md", "of the excess is in `push_particles`"),
    ("docs/start.md", "The cause is more work"),
    ("docs/got-slower.md", "find_neighbours"),
    ("docs/hangs.md", "rank 0 in MPI_Sendrecv from 1 at deadlock.c:10"),
    ("docs/slow-io.md", "400,000 file accesses each, of 8 B"),
];

const PANDAS: &str = "/usr/lib/python3/dist-packages/pandas/__init__.py";

/// Names in the commands, and the function of `stage.sh` that makes each.
const RUNS: [(&str, &str); 3] = [("DIR", "finished_run"), ("DIR2", "finished_run"), ("RUNNING", "running_job")];

fn commands(page: &Page) -> String {
    let is_excused = |code: &str| code.lines().any(|line| NOT_RUN.iter().any(|start| line.starts_with(start)));
    page.code_in("sh").into_iter().filter(|code| !is_excused(code)).collect::<Vec<_>>().join("\n")
}

fn run(page: &Page, mpi: &Mpi) {
    let commands = commands(page);
    if commands.contains("--format otf2") && require_program("otf2-print").is_none() {
        return;
    }
    if commands.contains("import pandas") && require_program(PANDAS).is_none() {
        return;
    }
    let named = RUNS.iter().filter(|(name, _)| commands.split_whitespace().any(|word| word == *name));
    let runs: String = named.map(|(name, make)| format!("{make} {name}\n")).collect();
    let job = Job::command("bash")
        .args(["-e", "-o", "pipefail", "-c", &format!("{}{runs}set -v\n{commands}\n", include_str!("stage.sh"))])
        .envs(mpi.environment())
        .env_remove("RANKFOLD_OUTPUT")
        .env("RANKFOLD", rankfold_path())
        .env("REAL_mpicc", &mpi.mpicc)
        .env("REAL_mpif90", mpi.tool("mpif90").unwrap())
        .env("REAL_mpirun", &mpi.mpirun)
        .env("SOURCES", source(""))
        .env("PROGRAM", mpi.compile("ring.c"))
        .env("ENDLESS_PROGRAM", mpi.compile("measured.c"))
        .run();
    assert!(!job.stderr.contains("seen MPI start"), "a job of {} was not recorded", page.name);

    let printed: Vec<_> = job.stdout.lines().chain(job.stderr.lines()).collect();
    for block in page.blocks().iter().filter(|block| block.lead == EXACT) {
        for line in block.code.lines().filter(|line| line.trim() != "...") {
            assert!(printed.contains(&line), "the commands of {} do not print:\n{line}", page.name);
        }
    }
    let unwrapped = job.stdout.split_whitespace().chain(job.stderr.split_whitespace()).collect::<Vec<_>>().join(" ");
    for (name, diagnosis) in DIAGNOSES.iter().filter(|(name, _)| *name == page.name) {
        assert!(unwrapped.contains(diagnosis), "the commands of {name} do not say {diagnosis:?}:\n{}", job.stdout);
    }
}

#[test]
fn the_commands_of_every_page_work() {
    let Some(mpi) = Mpi::any() else { return };
    let has_own_test = |page: &Page| ["docs/lammps.md", "docs/centre.md"].contains(&page.name.as_str());
    let pages = Page::all().into_iter().filter(|page| !has_own_test(page) && !commands(page).is_empty());
    let names: Vec<_> = pages.inspect(|page| run(page, mpi)).map(|page| page.name).collect();
    assert!(names.len() >= 8, "only {names:?} have commands");
}

#[test]
fn the_commands_for_lammps_work() {
    let (Some(mpi), Some(_)) = (Mpi::open_mpi(), require_program("lmp")) else { return };
    if mpi.debian_name().is_none() {
        return skip("Debian's LAMMPS needs Debian's Open MPI");
    }
    run(&Page::read("docs/lammps.md"), mpi);
}

#[test]
fn no_command_escapes_the_tests_in_another_kind_of_block() {
    for page in Page::all() {
        let others = page.blocks().into_iter().filter(|block| block.language != "sh");
        for line in others.flat_map(|block| block.code.lines()) {
            let is_command = line.starts_with("$ ") || line.starts_with("rankfold ") || line.starts_with("mpirun ");
            assert!(
                !is_command || line.starts_with("rankfold summary"),
                "put `{line}` of {} in an sh block",
                page.name
            );
        }
    }
}
