//! TAU profiles.

use crate::{add_up, reduced, reported};
use rankfold_tests::Mpi;
use std::fs;

#[test]
fn every_ranks_profile_gives_the_reports_counts_and_imbalance() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let job = reduced(mpi);
    job.rankfold(&["export", "run", "--format", "TAU", "-o", "tau"]);
    let report = job.report();
    let mut counts = Vec::new();
    for rank in 0..4 {
        let text = fs::read_to_string(job.directory().join(format!("tau/profile.{rank}.0.0"))).unwrap();
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(lines[0], format!("{} templated_functions_MULTI_TIME", lines.len() - 3));
        let (mut in_mpi, mut computing) = (0.0, 0.0);
        for line in &lines[2..lines.len() - 1] {
            let (name, rest) = line[1..].split_once("\" ").unwrap();
            let figures: Vec<f64> = rest.split(' ').take(4).map(|figure| figure.parse().unwrap()).collect();
            *if name.starts_with("MPI_") { &mut in_mpi } else { &mut computing } += figures[2] / 1e6;
            counts.extend(name.strip_suffix("()").map(|name| (name.to_owned(), figures[0] as u64)));
        }
        let split = &report["imbalance"]["seconds"]["per_rank"][rank];
        for (part, seconds) in [("mpi", in_mpi), ("computation", computing)] {
            assert!((seconds - split[part].as_f64().unwrap()).abs() < 1e-3, "{part} is {seconds}, not {split}");
        }
    }
    assert_eq!(add_up(counts), reported(&report, &["count"]));
}
