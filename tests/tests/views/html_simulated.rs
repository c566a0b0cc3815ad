//! The page of simulated runs, whose every figure is known from how they were made.

use crate::page::{Place, visit};
use crate::runs::{small, small_run, write};
use rankfold_simulated::Simulation;
use rankfold_tests::rankfold_command;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

/// The middle of a rank's window on the whole map.
fn on_map(simulation: &Simulation, rank: u32, window: u32) -> Place {
    let share = |position: u32, of: u32| (f64::from(position) + 0.5) / f64::from(of);
    (share(window, simulation.windows), share(rank, simulation.ranks))
}

#[test]
fn the_page_shows_what_was_planted_in_light_and_dark_and_on_a_phone() {
    let simulation = small();
    visit(small_run(), |page| {
        page.assert_says("header", "64 ranks on 4 nodes · 30.0 s");
        page.assert_says("header", "This run is simulated.");
        page.assert_says("section", "Load imbalance");

        // 64 ranks, 300 steps and 4 neighbours, with 16 KiB in each message.
        let row = page.column("#calls", "Call").iter().position(|call| call == "MPI_Isend").unwrap();
        assert_eq!(page.column("#calls", "Calls")[row], "76,800");
        assert_eq!(page.column("#calls", "Sent")[row], "1.2 GiB");
        assert_eq!(page.column("#files", "Written"), ["192.0 MiB"]);
        assert_eq!(page.hover("#peers", (13.5 / 64.0, 5.5 / 64.0)), "rank 5 to rank 13\n300 messages\n4.7 MiB");
        assert_eq!(page.hover("#peers", (30.5 / 64.0, 5.5 / 64.0)), "");
        // In the first window 48 ranks compute for 0.9 s and 16 for 0.72 s; 0.04 s goes to the halo.
        let first_window = on_map(&simulation, 0, 0);
        assert!(page.hover("#efficiency", first_window).contains("Load balance 95%\nCommunication 90%"));
        assert!(page.hover("#metrics", first_window).contains("wait_share: 0.1049"));
        page.assert_says("#alert-table", "mean(compute) / max(compute) < 0.5\t1\t6 s\t7 s\t1.00 s");
        // Four hot ranks in 14 windows beside ranks that compute 60%, and the outlier beside 30%.
        page.assert_says("#contrast-table", "Computation 90% against 59%");

        let (outlier, when) = simulation.outlier();
        let planted = [
            (outlier.0, when, "Computes much more"),
            (outlier.0, when + 1, "Typical"),
            (simulation.hot_ranks(15).start, 15, "Computes much more"),
            (simulation.light_ranks().start + 1, 2, "Computes less"),
            (0, 9, "More I/O"),
        ];
        let mut backgrounds = Vec::new();
        for (scheme, width) in [("light", 1280), ("dark", 380)] {
            if scheme == "dark" {
                page.turn_dark();
            }
            page.browser.resize(width, 800);
            for (rank, window, name) in planted {
                assert_eq!(
                    page.key_at("#map", on_map(&simulation, rank, window)),
                    name,
                    "{rank} in {window}, {scheme}"
                );
            }
            assert!(page.browser.evaluate("document.documentElement.scrollWidth").as_u64().unwrap() <= width.into());
            backgrounds.push(page.browser.evaluate("getComputedStyle(document.body).backgroundColor"));
        }
        assert_ne!(backgrounds[0], backgrounds[1]);
    });
}

#[test]
fn tables_sort_and_charts_zoom_down_to_one_call() {
    let simulation = small();
    visit(small_run(), |page| {
        assert_eq!(page.column("#calls", "Call")[0], "MPI_Allreduce");
        page.press("#calls", "Calls");
        assert_eq!(page.column("#calls", "Calls"), ["76,800", "76,800", "19,200", "19,200", "3"]);
        page.press("#calls", "Calls");
        assert_eq!(page.column("#calls", "Call")[0], "write");
        assert_eq!(page.column("#peers-table", "From").len(), 12);
        page.press("#peers-table", "Show more");
        assert_eq!(page.column("#peers-table", "From").len(), 200);

        page.drag("#efficiency", (0.25, 0.5), (0.75, 0.5));
        assert_eq!(page.text("#time-shown"), "7.5 s to 22.5 s");
        assert!(page.hover("#map", (0.01, 0.01)).starts_with("rank 0, 7 s to 8 s"));
        page.press("nav", "Whole run");
        page.click("#map", on_map(&simulation, 3, 2));
        page.assert_says("#window-title", "from 2 s to 3 s: 2 clusters");
        assert_eq!(page.column("#window-table", "Ranks"), ["0-47", "48-63"]);

        // Each of this window's ten steps is 90 ms of computation, 4 ms of halo and 6 ms of reduction.
        page.press("#clusters", "Show its events");
        page.type_into("#timeline-ranks", " 0 - 47 ");
        assert!(page.hover("#timeline", (0.05, 0.5)).starts_with("Computation, 90.0 ms\nrank 0\nBefore MPI_Irecv"));
        let reduction = page.hover("#timeline", (0.097, 0.5));
        assert!(reduction.starts_with("MPI_Allreduce at ") && reduction.contains("Sent 8 B"), "{reduction}");
        assert_eq!(page.key_at("#timeline", (0.097, 0.5)), "Collectives");
        assert_eq!(page.key_at("#timeline", (0.05, 0.5)), "Computation");
        page.assert_says("#timeline-note", "Every kept event");
        page.type_into("#timeline-ranks", "5");
        page.assert_says("#timeline-note", "None of these ranks kept events");

        page.press("#findings", "Show when");
        // The first finding is the hot spot.
        page.assert_says("#window-title", "from 10 s to 11 s");
    });
}

#[test]
fn one_slow_rank_among_a_hundred_thousand_is_seen_on_the_map_of_a_killed_run() {
    let simulation = Simulation { ranks: 100_000, windows: 20, steps: 1, killed: true, ..Simulation::default() };
    let (_scratch, run) = write(&simulation);
    visit(&run, |page| {
        page.assert_says("header", "This run is incomplete.");
        page.assert_says("#map-note", "The finest cell on this page is 196 ranks and 1 window.");
        let (outlier, when) = simulation.outlier();
        let place = on_map(&simulation, outlier.0, when);
        assert_eq!(page.key_at("#map", place), "Computes much more");
        assert_eq!(page.hover("#map", place), format!("rank {outlier}, 4 s to 5 s\nComputes much more"));
        assert!(page.hover("#map", on_map(&simulation, 5000, 2)).contains("Mostly: Typical"));

        // The first finding is the hot spot, whose first window is the seventh.
        page.press("#findings", "Show when");
        page.assert_is_at("#timeline");
        assert_eq!(page.text("#time-shown"), "4.9 s to 18.1 s");
        page.focus("#timeline canvas");
        let rows = [page.keys(&["Enter"]), page.keys(&["ArrowDown"])];
        let hot = simulation.hot_ranks(6).start..simulation.hot_ranks(16).end;
        for tooltip in rows {
            let rank = tooltip.split("rank ").nth(1).unwrap().split([' ', '\n']).next().unwrap();
            assert!(hot.contains(&rank.parse().unwrap()), "{tooltip}");
        }
        // The second is the noise, whose thousands of scattered ranks the page cannot list.
        page.press("#findings li:nth-child(2)", "Show when");
        page.assert_says("#timeline-ranks-note", "These ranks represent those of the finding.");
        page.assert_says("#timeline-note", "Only ranks ");
    });
}

#[test]
fn a_long_run_says_where_it_is_summarised_and_keeps_each_event_of_its_outlier() {
    let simulation = Simulation { windows: 4200, steps: 4, ..small() };
    let (_scratch, run) = write(&simulation);
    visit(&run, |page| {
        page.assert_says("#efficiency-note", "summarised 2 at a time");
        page.assert_says("#timeline-note", "The rest is summarised in bins of");

        let (outlier, when) = simulation.outlier();
        page.click("#map", on_map(&simulation, outlier.0, when));
        page.assert_says("#window-title", &format!("from {when} s to {} s", when + 1));
        assert_eq!(page.column("#window-table", "Ranks")[0], outlier.to_string());
        page.press("#clusters", "Show its events");
        page.assert_says("#timeline-note", "Every kept event");
        page.type_into("#timeline-ranks", &outlier.to_string());
        assert!(page.hover("#timeline", (0.1, 0.5)).starts_with("Computation, 225 ms"));
    });
}

#[test]
fn a_page_replaces_an_earlier_one_but_never_a_file_of_the_run() {
    let (scratch, run) = write(&Simulation { ranks: 1, windows: 1, ..small() });
    let write_to =
        |file: &PathBuf| rankfold_command().arg("report").arg(&run).arg("--html").arg(file).output().unwrap();
    let file = scratch.path().join("page.html");
    fs::write(&file, "earlier ".repeat(100_000)).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    assert!(write_to(&file).status.success());
    assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(fs::read(&file).unwrap(), write_to(&"-".into()).stdout);

    let timeline = fs::read(run.join("timeline.rkf")).unwrap();
    for (path, cause) in [("timeline.rkf", "a run's own file"), (".", "directory")] {
        let output = write_to(&run.join(path));
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.lines().count() == 1 && message.contains(cause), "{message}");
    }
    assert_eq!(fs::read(run.join("timeline.rkf")).unwrap(), timeline);
}
