//! The page's tables, bars and caveats mean what they seem to, and agree with the text report.

use crate::page::{Row, visit};
use crate::runs::{TOUR, end_of, small, small_run, tour, turns, write};
use rankfold_simulated::Simulation;
use rankfold_tests::{expand_ranks, marked_site, rankfold, report};
use std::fs;

/// The number in `38%` or `1.2 s`.
fn number(text: &str) -> f64 {
    text.split(['%', ' ']).next().unwrap().parse().unwrap_or_else(|_| panic!("{text} is no number"))
}

#[test]
fn the_rank_bars_and_the_groups_give_mpi_io_one_name_colour_and_share() {
    let Some(run) = tour() else { return };
    let report = report(run);
    let has_rank_2 = |group: &&serde_json::Value| expand_ranks(group["ranks"].as_str().unwrap()).contains(&2);
    let group = report["groups"].as_array().unwrap().iter().find(has_rank_2).unwrap();
    // Only rank 0 does any other I/O.
    let share = 100.0 * group["io_share"].as_f64().unwrap();
    assert!(share > 5.0, "{group}");
    visit(run, |page| {
        let row = page.row("#group-table", "Ranks", group["ranks"].as_str().unwrap());
        assert!((number(&row["MPI-IO"]) - share).abs() <= 0.51 && row["POSIX I/O"] == "0%", "{row:?}");
        let [of_writer, of_other] = [0.15, 0.85].map(|across| page.hover("#ranks-chart", (across, 0.5)));
        let in_bar = of_other.lines().find_map(|line| line.strip_prefix("MPI-IO ")).unwrap();
        // The ranks of a group are within a tenth of each other.
        assert!((number(in_bar) - share).abs() <= 10.0 && !of_other.contains("POSIX"), "{of_other}");
        assert!(of_writer.contains("\nPOSIX I/O "), "{of_writer}");
        assert_eq!(page.key_at("#ranks", (0.85, 0.05)), "MPI-IO");
        assert_eq!(page.row("#sites", "Call", "MPI_File_write_at_all")["Waiting"], "–");
    });
}

#[test]
fn an_alert_that_holds_throughout_is_shown_for_the_whole_run() {
    let Some(run) = tour() else { return };
    let end = end_of(run);
    visit(run, |page| {
        let row = page.row("#alert-table", "Times fired", "1");
        let held = number(&row["Held for"]) / if row["Held for"].ends_with("ms") { 1000.0 } else { 1.0 };
        assert!(row["From"] == "0 s" && [number(&row["To"]), held].iter().all(|it| (it - end).abs() < 0.03), "{row:?}");
        for across in [0.02, 0.5, 0.95] {
            assert_eq!(page.key_at("#efficiency", (across, 0.97)), "An alert's condition held");
        }
        assert!(page.hover("#efficiency", (0.5, 0.5)).contains(" of this: alert when sum(1) > 0"));
        // Each rank sends once around the ring, and rank 0 fifty times more.
        assert_eq!(page.row("#metric-table", "Group", "tour")["Value"], "53");
    });
}

#[test]
fn the_page_has_every_caveat_of_the_text_report() {
    let (_scratch, run) = write(&Simulation { processors: Some(4), ..small() });
    fs::remove_dir_all(run.join("traces")).unwrap();
    let text = rankfold(["report".as_ref(), &*run]);
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");

    let after = |start: &str| text.split(start).nth(1).unwrap_or_else(|| panic!("no {start} in {text}"));
    let notes = after("\nNotes\n").split("\n\n").next().unwrap().split("  - ").skip(1);
    let headings = text.lines().filter(|line| line.contains("over the ranks)") || line.contains("for a rank)"));
    let lines = ["  crowded  ", "  trace   kept"].map(|start| after(start).lines().next().unwrap());
    let caveats: Vec<_> = notes.chain(headings).chain(lines).map(one_line).collect();
    for known in ["4.0 ranks for each processor", "copy the directories together", "Calls (sums over the ranks)"] {
        assert!(caveats.iter().any(|caveat| caveat.contains(known)), "{caveats:#?}");
    }
    visit(&run, |page| caveats.iter().for_each(|caveat| page.assert_says("main", caveat)));
}

#[test]
fn two_calls_on_one_source_line_share_a_row() {
    let Some(run) = tour() else { return };
    let (site, report) = (marked_site(TOUR, "twice"), report(run));
    let sites: Vec<_> = report["sites"].as_array().unwrap().iter().filter(|it| it["site"] == *site).collect();
    assert!(sites.len() == 2 && sites[0]["offset"] != sites[1]["offset"], "{sites:?}");
    visit(run, |page| {
        page.type_into("#sites input", "barrier");
        assert_eq!(page.row("#sites", "Site", &site)["Calls"], "6");
    });
}

#[test]
fn posix_calls_beneath_mpi_io_show_their_time_inside_it() {
    let Some(run) = tour() else { return };
    visit(run, |page| {
        page.go_to("#calls&sites.filter=pwrite&calls.filter=pwrite");
        for table in ["#sites", "#calls"] {
            let rows = page.rows(table);
            let is_right = |row: &Row| row["Time"] == "–" && number(&row["Inside MPI"]) > 0.0;
            assert!(!rows.is_empty() && rows.iter().all(is_right), "{rows:#?}");
            assert!(rows.iter().flat_map(|row| row.values()).all(|cell| !cell.starts_with("0 s")), "{rows:#?}");
        }
    });
}

#[test]
fn the_pairs_are_in_order_of_the_chosen_measure() {
    let Some(run) = tour() else { return };
    visit(run, |page| {
        // Rank 2 sends 300 bytes three times, and rank 0 sends it one byte fifty times.
        let first = page.rows("#peers-table").remove(0);
        assert_eq!([&first["From"], &first["To"], &first["Bytes"]], ["2", "0", "900 B"]);
        page.choose("#peers-measure", "messages");
        assert_eq!(page.column("#peers-table", "Messages"), ["50", "4", "3", "3"]);
        page.choose("#peers-measure", "waiting");
        assert_eq!(page.column("#peers-table", "Waited for")[0], "0");
    });
}

#[test]
fn a_saving_is_at_most_or_more_as_its_sentence_says() {
    visit(small_run(), |page| {
        page.assert_says("#findings li .note", "of the run, at most");
        page.assert_says("#findings li", "would save up to");
    });
    let Some(run) = turns() else { return };
    visit(run, |page| {
        page.assert_says("#findings li", "or more if turns share a window");
        page.assert_says("#findings li .note", "of the run, or more");
    });
}
