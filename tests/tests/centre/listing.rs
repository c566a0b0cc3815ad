//! `rankfold list`.

use crate::{column, listed, outcome, under_root};
use rankfold_archive::paths;
use rankfold_tests::{Mpi, repository};
use serde_json::json;
use std::fs;
use std::path::Path;
use std::process::Command;

fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-r").arg(from).arg(to).status().unwrap().success());
}

#[test]
fn the_wasteful_run_comes_first_with_the_figures_of_its_report() {
    let Some(mpi) = Mpi::any() else { return };
    let hostile = "=1+1,\"x\"\u{1b}[2J";
    let wasteful =
        under_root(mpi, "centre/regression.c").arg("0.1").env("RANKFOLD_TAGS", format!("case=big,a={hostile}"));
    let wasteful = wasteful.envs(&[("SLURM_JOB_ID", "100"), ("SLURM_CPUS_PER_TASK", "4"), ("SLURM_NTASKS", "2")]).run();
    let job =
        under_root(mpi, "ring.c").after(&wasteful).env("SLURM_JOB_ID", "99").env("RANKFOLD_TAGS", "case=small").run();
    let place = job.directory();

    let runs = listed(&place, &["root"]);
    assert_eq!(column(&runs, "job_id"), ["100", "99"]);
    let (first, report) = (&runs[0], rankfold_tests::report(&place.join(column(&runs, "directory")[0])));
    let saving = report["findings"][0]["recoverable_seconds"].as_f64().unwrap();
    assert!(saving > 0.25 && (first["recoverable_core_hours"].as_f64().unwrap() * 3600.0 / 8.0 - saving).abs() < 1e-9);
    assert_eq!([&first["finding"]["text"], &first["cores"]], [&report["findings"][0]["text"], &json!(8)]);
    for (listed, reported) in
        [(&first["wall_seconds"], &report["wall_seconds"]), (&first["efficiency"], &report["efficiency"]["parallel"])]
    {
        assert!((listed.as_f64().unwrap() - reported.as_f64().unwrap()).abs() < 1e-9);
    }

    let program = column(&runs, "program")[1];
    for (options, expected) in [
        (&["--sort", "job"][..], &["99", "100"][..]),
        (&["--sort", "started", "--reverse"], &["100", "99"]),
        (&["--sort", "wall_seconds", "--rows", "1"], &["100"]),
        (&["--program", program], &["99"]),
        (&["--tag", "case=big", "--tag", "a"], &["100"]),
        (&["--tag", "case=small", "--tag", "a"], &[]),
        (&["--user", "somebody-else"], &[]),
        (&["--user", column(&runs, "user")[0], "--since", "1h", "--until", "2999-01-01"], &["100", "99"]),
        (&["--until", "2020-01-01 12:00"], &[]),
    ] {
        assert_eq!(
            column(&listed(&place, &[&["root", "./root"], options].concat()), "job_id"),
            expected,
            "{options:?}"
        );
    }
    assert!(outcome(&place, &["list", "root", "--since", "03/01/2026"]).2.contains("such as 2026-03-01"));

    let (text, table) = (outcome(&place, &["list", "root"]).1, outcome(&place, &["list", "root", "--csv"]).1);
    assert!(text.lines().nth(1).unwrap().starts_with("100 ") && text.contains("(rank 1)"), "{text}");
    let rows: Vec<std::collections::BTreeMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!([&rows[0]["job_id"], &rows[1]["tags"], &rows[0]["cores"]], ["100", "case=small", "8"]);
    assert!(rows[0]["tags"].starts_with("a==1+1") && !table.contains('\u{1b}'));

    // The stored headline only saves time.
    column(&runs, "directory").iter().for_each(|run| fs::remove_file(paths::headline(&place.join(run))).unwrap());
    let findings = |runs: &[serde_json::Value]| {
        format!("{:?}", runs.iter().map(|run| &run["finding"]["text"]).collect::<Vec<_>>())
    };
    for _ in ["read", "cached"] {
        assert_eq!(findings(&listed(&place, &["root"])), findings(&runs));
    }
    assert!(fs::read_to_string(place.join("cache/headlines.json")).unwrap().contains("\"100\""));
}

#[test]
fn runs_in_every_state_are_listed_as_what_they_are() {
    let Some(mpi) = Mpi::any() else { return };
    let whole = mpi.job(2, mpi.compile("ring.c")).env("RANKFOLD_QUIET", "1").run();
    let (place, root) = (whole.directory(), whole.directory().join("root"));
    fs::create_dir(&root).unwrap();
    type Harm = fn(&Path);
    let harms: [(&str, Harm); 6] = [
        ("a-whole", |_| ()),
        ("b-zeroed", |file| fs::write(file, vec![0; file.metadata().unwrap().len() as usize]).unwrap()),
        ("c-cut", |file| fs::write(file, &fs::read(file).unwrap()[..100]).unwrap()),
        ("d-gone", |file| fs::remove_file(file).unwrap()),
        ("e-newer", |file| fs::write(file, b"RANKFOLD\x63\0\0\0and what that format has").unwrap()),
        ("f-pipe", |file| {
            fs::remove_file(file).unwrap();
            assert!(Command::new("mkfifo").arg(file).status().unwrap().success());
        }),
    ];
    for (name, harm) in harms {
        copy(&whole.run_directory(), &root.join(name));
        harm(&paths::timeline(&root.join(name)));
    }
    copy(&repository().join("tests/fixtures/format-1/hung"), &root.join("g-old"));
    std::os::unix::fs::symlink(&place, root.join("loop")).unwrap();
    let live = mpi.job(2, mpi.compile("ring.c")).args(["100000", "0.01"]).after(&whole);
    let mut live = live.env("RANKFOLD_OUTPUT", "root/h-live").env("RANKFOLD_INTERVAL", "50ms").start();
    live.wait_until("the run", |_| rankfold_archive::Run::open(root.join("h-live")).is_ok());

    let runs = listed(&place, &["root", "--sort", "directory"]);
    assert_eq!(
        column(&runs, "state"),
        ["complete", "damaged", "damaged", "damaged", "unreadable", "damaged", "incomplete", "running"]
    );
    assert_eq!([&runs[6]["user"], &runs[6]["job_id"], &runs[6]["ranks"]], [&json!(null), &json!(null), &json!(4)]);
    live.signal_all(libc::SIGKILL);
    live.wait();
    let (status, _, complaint) = outcome(&place, &["list", "absent"]);
    assert!(status == 1 && complaint.contains("absent"));
}
