//! What the timeline draws and says: unfinished calls, true shares of time, and each call's partners.

use crate::page::{Page, visit};
use crate::runs::{LATE_HANG, TOUR, end_of, late_hang, small, small_run, tour, turns, write};
use rankfold_simulated::Simulation;
use rankfold_tests::{Event, events, marked_site, rankfold};
use std::ops::Range;

fn seconds(event: &Event) -> Range<f64> {
    event.start_ns as f64 / 1e9..(event.start_ns + event.duration_ns) as f64 / 1e9
}

fn zoom(page: &mut Page, rank: u32, Range { start, end }: Range<f64>) {
    page.go_to(&format!("#timeline&time={start}..{end}&ranks={rank}"));
}

#[test]
fn an_unfinished_call_is_drawn_to_the_end_and_listed_with_its_site_and_peer() {
    let Some(run) = late_hang() else { return };
    let [receive, barrier] = ["receive", "barrier"].map(|mark| marked_site(LATE_HANG, mark));
    let text = rankfold(["report".as_ref(), run]);
    assert!(text.contains("unfinished") && text.split("\nSites").nth(1).unwrap().contains(&receive), "{text}");
    let last_call = events(run).iter().filter(|event| event.rank == 1).map(|it| seconds(it).end).fold(0.0, f64::max);
    let end = end_of(run);
    visit(run, |page| {
        for (rank, call, part) in [
            (0, format!("MPI_Barrier at {barrier}"), "Collectives"),
            (1, format!("MPI_Recv from 0 at {receive}"), "Point-to-point"),
        ] {
            zoom(page, rank, 0.0..end);
            let tooltip = page.hover("#timeline", (0.998, 0.5));
            assert!(tooltip.starts_with(&format!("{call}\nrank {rank}\nUnfinished: in this call")), "{tooltip}");
            assert_eq!(page.key_at("#timeline", (0.998, 0.5)), part);
        }
        // The tenth of a second between the last event and the call is no hole.
        let before = page.hover("#timeline", ((last_call + 0.05) / end, 0.5));
        assert!(before.starts_with("Computation, ") && before.contains("Before MPI_Recv"), "{before}");

        let listed = page.row("#unfinished", "Site", &receive);
        assert_eq!([&listed["Call"], &listed["Ranks"], &listed["Waits for"]], ["MPI_Recv", "1", "0"]);
        for row in [page.row("#sites", "Site", &receive), page.row("#calls", "Call", "MPI_Recv")] {
            assert_eq!([&row["Calls"], &row["Unfinished"]], ["0", "1"]);
        }
        assert_eq!(page.row("#calls", "Call", "MPI_Barrier")["Mean"], "–");
    });
}

#[test]
fn a_stalled_window_claims_no_load_balance() {
    let Some(run) = late_hang() else { return };
    visit(run, |page| {
        page.click("#map", (0.95, 0.5));
        let title = page.text("#window-title");
        assert!(title.ends_with(", stalled") && !title.contains("balance"), "{title}");
        page.click("#map", (0.02, 0.5));
        page.assert_says("#window-title", "load balance");
    });
}

/// Holds the colours' shares of the pixels against those of the time in the rank's events.
#[track_caller]
fn assert_true_shares(page: &mut Page, events: &[Event], rank: u32, span: Range<f64>) {
    let share_in = |calls: &[&str]| {
        let chosen = events.iter().filter(|event| event.rank == rank && calls.contains(&&*event.call)).map(seconds);
        let overlaps = chosen.map(|call| (call.end.min(span.end) - call.start.max(span.start)).max(0.0));
        overlaps.sum::<f64>() / (span.end - span.start)
    };
    let collectives = share_in(&["MPI_Barrier", "MPI_Allreduce"]);
    let messages = share_in(&["MPI_Irecv", "MPI_Isend", "MPI_Waitall"]);
    let expected =
        [("Collectives", collectives), ("Point-to-point", messages), ("Computation", 1.0 - collectives - messages)];

    zoom(page, rank, span.clone());
    let pixels = page.pixels_by_key("#timeline");
    let count = |key: &str| pixels.get(key).copied().unwrap_or(0.0);
    let all: f64 = expected.iter().map(|(key, _)| count(key)).sum();
    for (key, share) in expected {
        // A call that is wide enough has its name written on it.
        let slack = 0.004 + 0.1 * share.min(1.0 - share);
        assert!((count(key) / all - share).abs() < slack, "{key} has {share} of {span:?}, and {pixels:?}");
    }
}

#[test]
fn a_colours_share_of_the_pixels_is_its_share_of_the_time_in_a_real_job() {
    let Some(run) = late_hang() else { return };
    let events = events(run);
    visit(run, |page| {
        for span in [0.1..0.9, 0.3..0.5, 0.4..0.45] {
            assert_true_shares(page, &events, 0, span);
        }
    });
}

#[test]
fn a_colours_share_of_the_pixels_is_its_share_of_the_time_at_every_zoom() {
    // The whole run is drawn from bins, and the closest view shows two steps.
    let simulation = Simulation { steps: 100, ..small() };
    let (_scratch, run) = write(&simulation);
    let (events, light) = (events(&run), simulation.ranks - 1);
    visit(&run, |page| {
        for span in [0.0..30.0, 0.0..5.0, 2.0..3.0, 2.0..2.3, 2.0..2.02] {
            assert_true_shares(page, &events, light, span);
        }
    });
}

#[test]
fn pointing_at_a_call_tells_whom_it_sent_to_and_received_from() {
    let Some(run) = tour() else { return };
    let events = events(run);
    visit(run, |page| {
        // Rank 1 gets 100 bytes from rank 0, and sends 200 to rank 2.
        for (mark, call, bytes) in [
            ("post", "MPI_Irecv from 0", "Received 100 B"),
            ("send", "MPI_Send to 2", "Sent 200 B"),
            ("wait", "MPI_Wait from 0", "Received 100 B"),
            ("both", "MPI_Sendrecv to 2, from 0", "Sent 200 B\nReceived 100 B"),
            ("edge", "MPI_Sendrecv from 0", "Received 100 B"),
            ("sent", "MPI_Wait to 2", ""),
            ("broadcast", "MPI_Bcast root 0", "Received 64 B"),
        ] {
            let site = marked_site(TOUR, mark);
            let Range { start, end } = seconds(events.iter().find(|it| it.rank == 1 && it.is_at(&site)).unwrap());
            let (middle, half) = ((start + end) / 2.0, ((end - start) / 2.0).max(2e-7));
            zoom(page, 1, middle - half..middle + half);
            let tooltip = page.hover("#timeline", (0.5, 0.3));
            let amounts: Vec<_> = tooltip.lines().filter(|line| line.ends_with(" B")).collect();
            assert_eq!((tooltip.lines().next(), &*amounts.join("\n")), (Some(&*format!("{call} at {site}")), bytes));
        }
    });
}

#[test]
fn a_second_thread_has_a_row_with_its_region() {
    let Some(run) = tour() else { return };
    let barriers: Vec<_> = events(run).iter().filter(|it| (it.rank, it.thread) == (2, 1)).map(seconds).collect();
    visit(run, |page| {
        zoom(page, 2, barriers[0].end..barriers[1].start);
        let [first, second] = [0.25, 0.75].map(|row| page.hover("#timeline", (0.5, row)));
        assert!(first.contains("rank 2, thread 0") && !first.contains("In region"), "{first}");
        assert!(second.contains("rank 2, thread 1") && second.contains("In region helping"), "{second}");
        assert!(page.pixels_by_key("#timeline")["Region"] > 1000.0);
        assert_eq!(page.row("#regions", "Region", "helping")["Entered"], "3");
    });
}

#[test]
fn outside_the_traced_stretch_the_timeline_says_why_it_is_blank() {
    const REASON: &str = "traced only from 600 ms to 1.00 s";
    let Some(run) = turns() else { return };
    visit(run, |page| {
        page.assert_says("#timeline-note", REASON);
        let [before, after] = [0.1, 0.95].map(|across| page.hover("#timeline", (across, 0.25)));
        assert!(before.contains(REASON) && after.contains(REASON), "{before}\n{after}");
    });
}

#[test]
fn a_list_of_ranks_that_cannot_be_used_is_explained() {
    visit(small_run(), |page| {
        page.type_into("#timeline-ranks", "0-x");
        page.assert_says("#timeline", "“0-x” is not a list of ranks such as 0-3,8, so all ranks are shown.");
        page.type_into("#timeline-ranks", "64");
        page.assert_says("#timeline", "There is no rank 64: this run has ranks 0 to 63.");
        page.type_into("#timeline-ranks", "63");
        assert_eq!(page.text("#timeline-ranks-note"), "");
        assert!(page.hover("#timeline", (0.1, 0.3)).contains("rank 63"));
        page.press("#timeline", "All ranks");
        assert!(page.hover("#timeline", (0.1, 0.01)).contains("rank 0"));
    });
}
