//! The address holds the view, and a finding leads to its ranks and time.

use crate::HOSTILE;
use crate::page::{Page, visit};
use crate::runs::{small, small_run, tour};
use rankfold_tests::{expand_ranks, report};

fn view(page: &mut Page) -> [String; 5] {
    let first_call = page.column("#calls", "Call").remove(0);
    let window = page.text("#window-title");
    [page.text("#time-shown"), page.value("#timeline-ranks"), page.value("#peers-measure"), first_call, window]
}

#[test]
fn the_view_survives_a_reload_and_can_be_sent_on() {
    visit(small_run(), |page| {
        page.open_at("#sites");
        page.assert_is_at("#sites");

        page.press("#calls", "Sent");
        page.choose("#peers-measure", "messages");
        page.click("#map", (0.08, 0.5));
        page.drag("#map", (0.25, 0.5), (0.75, 0.99));
        page.type_into("#timeline-ranks", "0,63");
        page.press("nav", "Timeline");
        let seen = view(page);
        assert_eq!(seen[..4], ["7.5 s to 22.5 s", "0,63", "messages", "MPI_Isend"]);
        assert!(seen[4].contains("from 2 s to 3 s"), "{seen:?}");
        let corner = |page: &mut Page| page.hover("#map", (0.01, 0.01)).lines().next().map(String::from);

        let address = page.browser.evaluate("location.hash").as_str().unwrap().to_owned();
        page.browser.reload();
        assert_eq!(view(page), seen);
        page.assert_is_at("#timeline");
        page.open_at(&address);
        assert_eq!(view(page), seen);
        page.assert_is_at("#timeline");
        assert!(corner(page).is_some_and(|line| ["rank 31, 7 s to 8 s", "rank 32, 7 s to 8 s"].contains(&&*line)));
    });
}

#[test]
fn back_undoes_one_step_and_a_typed_word_is_one() {
    visit(small_run(), |page| {
        page.press("nav", "Zoom in");
        page.press("#timeline", "All ranks");
        page.type_into("#timeline-ranks", "48-63");
        page.press("nav", "Messages");
        page.assert_is_at("#peers");

        page.back();
        assert_eq!(view(page)[..2], ["7.5 s to 22.5 s", "48-63"]);
        assert!(page.browser.evaluate("location.hash").as_str().unwrap().starts_with("#timeline&"));
        page.back();
        assert_eq!(view(page)[..2], ["7.5 s to 22.5 s", ""]);
        page.back();
        assert_eq!(view(page)[..2], ["0 s to 30 s", ""]);
        assert_eq!(page.browser.evaluate("scrollY"), 0);
        page.forward();
        assert_eq!(view(page)[..2], ["7.5 s to 22.5 s", ""]);
    });
}

#[test]
fn nonsense_in_the_address_changes_nothing_and_stays_text() {
    let Some(run) = tour() else { return };
    let hostile: String = HOSTILE.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let nonsense = "time=9..x&map=5..1&window=no&measure=constructor&flame=length.1e9&sites.sort=-x&sites.rows=-4&%";
    visit(run, |page| {
        let usual = view(page);
        page.open_at(&format!("#{hostile}&{nonsense}&ranks={hostile}&sites.filter={hostile}"));
        let seen = view(page);
        assert_eq!((&seen[0], &seen[2..]), (&usual[0], &usual[2..]));
        for place in ["#timeline-ranks-note", "#sites"] {
            page.assert_says(place, "“<img src=x onerror=alert(1)>");
        }
        assert_eq!(page.browser.evaluate("document.images.length"), 0);
    });
}

#[test]
fn show_when_leads_to_the_findings_ranks_and_time_in_one_step() {
    let (run, (outlier, when)) = (small_run(), small().outlier());
    let findings = report(run)["findings"].take();
    let position = |is_it: &dyn Fn(Vec<u32>) -> bool| {
        let mut ranks = findings.as_array().unwrap().iter().map(|it| expand_ranks(it["ranks"].as_str().unwrap()));
        1 + ranks.position(is_it).unwrap_or_else(|| panic!("{findings:#}"))
    };
    let of_outlier = position(&|ranks| ranks == [outlier.0]);
    visit(run, |page| {
        page.press(&format!("#findings li:nth-child({of_outlier})"), "Show when");
        page.assert_is_at("#timeline");
        // One window more on each side.
        assert_eq!(page.text("#time-shown"), format!("{} s to {} s", when - 1, when + 2));
        assert_eq!(page.value("#timeline-ranks"), outlier.to_string());
        assert!(page.has_focus("#timeline"));
        assert!(page.hover("#timeline", (0.51, 0.5)).contains(&format!("\nrank {outlier}\n")));
        page.back();
        assert_eq!(view(page)[..2], ["0 s to 30 s", ""]);
    });
}
