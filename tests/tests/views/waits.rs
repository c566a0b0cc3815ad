//! Waiting in the page, in `top` and in `compare`.

use crate::page::visit;
use rankfold_tests::Mpi;

#[test]
fn the_views_show_who_waited_for_whom() {
    let Some(mpi) = Mpi::any() else { return };
    // Each rank works for half of a step, and rank 0 has the first half.
    let job = mpi.job(2, mpi.compile("waits/patterns.c")).args(["chain", "40"]).env("RANKFOLD_TRACE", "all").run();
    assert!(job.rankfold(&["top", "--once", "run"]).contains("serialisation"));
    assert!(job.rankfold(&["compare", "run", "run"]).contains("waiting (mean)"));
    visit(&job.run_directory(), |page| {
        page.assert_says("#efficiency-figures", "Serialisation");
        page.assert_says("#waits", "exact");
        assert_eq!(page.column("#path-functions-table", "Function")[0], "solve");
        assert_eq!(page.column("#waits-table", "Made others wait").len(), 2);

        page.choose("#peers-measure", "waiting");
        assert!(page.hover("#peers-chart", (0.25, 0.75)).contains("rank 1 waited for rank 0"));

        let receives = job.events().into_iter().filter(|event| event.call == "MPI_Recv");
        let longest = receives.max_by_key(|event| event.duration_ns).unwrap();
        let end = job.report()["windows"].as_array().unwrap().last().unwrap()["end_seconds"].as_f64().unwrap();
        let across = (longest.start_ns + longest.duration_ns / 2) as f64 / 1e9 / end;
        assert!(page.hover("#timeline-chart", (across, 0.7)).contains("for rank 0"));
        assert!(page.hover("#timeline-chart", (across, 0.2)).contains("On the critical path"));
        assert_eq!(page.key_at("#timeline", (across, 0.93)), "Waiting for a late partner");
        assert_eq!(page.key_at("#timeline", (across, 0.01)), "Critical path");
    });
}
