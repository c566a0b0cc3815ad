//! The page in a narrow window, on paper, and in a copy that is not whole.

use crate::page::{page_of, visit};
use crate::runs::{small_run, tour};
use rankfold_tests::{Browser, Engine};
use std::fs;

/// Whatever has text that is beyond the window's edge, or beyond that of a box around it.
const CUT_OFF: &str = "[...document.querySelectorAll('nav a, nav button, main :is(td, th, p, h2, h3, input, select)')]
    .filter(it => it.checkVisibility())
    .filter(it => {
        const box = it.getBoundingClientRect(), around = it.closest('.table, #links, section, body').getBoundingClientRect();
        const isOverfull = it.matches('td, th') && it.scrollWidth > it.clientWidth + 1;
        return isOverfull || box.left < around.left - 1 || box.right > Math.min(innerWidth, around.right) + 1;
    }).map(it => it.textContent)";

#[test]
fn in_a_narrow_window_every_link_and_number_can_be_seen() {
    let Some(run) = tour() else { return };
    visit(run, |page| {
        let when_wide = page.rows("#sites");
        for width in [1280, 800, 380] {
            page.browser.resize(width, 700);
            assert_eq!(page.browser.evaluate(CUT_OFF), serde_json::json!([]), "at {width} pixels");
            assert_eq!(page.rows("#sites"), when_wide);
            for (link, section) in [("Regions", "#regions"), ("Sites", "#sites")] {
                page.press("nav", link);
                page.assert_is_at(section);
            }
        }
    });
}

#[test]
fn paper_is_light_has_every_number_and_says_what_is_left_out() {
    let Some(run) = tour() else { return };
    let all_sites = rankfold_tests::report(run)["sites"].as_array().unwrap().len();
    visit(run, |page| {
        page.turn_dark();
        page.go_to("#timeline&time=0.1..0.5&ranks=1");
        let rows: Vec<_> = ["#sites", "#calls", "#files", "#kernel-table"].map(|table| page.rows(table)).concat();
        let rest = page.text("#sites .rest .note");
        assert!(all_sites > 16 && rest.starts_with("12 of ") && rest.ends_with(" left out."), "{rest}");
        let background = page.browser.evaluate("getComputedStyle(document.body).backgroundColor");

        let Some(paper) = page.print() else { return };
        assert!(paper.dark_share < 0.01, "{}", paper.dark_share);
        let numbers = rows.iter().flat_map(|row| row.values()).filter(|cell| cell.starts_with(char::is_numeric));
        let notes = [&*rest, "The charts over time show only 0.1 s to 0.5 s.", "Only ranks 1 are shown."];
        for words in numbers.map(String::as_str).chain(notes) {
            assert!(paper.text.contains(words), "{words} is not in {}", paper.text);
        }
        page.browser.wait_until(&format!("getComputedStyle(document.body).backgroundColor === {background}"));
    });
}

#[test]
fn a_copy_that_was_cut_short_or_damaged_says_so() {
    let whole = fs::read_to_string(page_of(small_run())).unwrap();
    let place = |text: &str| whole.find(text).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("copy.html");
    let says = |words: &str| format!("document.body.innerText.includes({words:?})");
    for mut browser in Engine::ALL.into_iter().filter_map(Browser::shared) {
        // In the style, in the data and in the script.
        for length in [place(":root {"), place("id=\"data-bins\"") + 100, place("function showPage")] {
            fs::write(&copy, &whole.as_bytes()[..length]).unwrap();
            browser.load(&copy, "");
            browser.wait_until(&says("This file is incomplete."));
        }
        let hole = place("id=\"data-bins\"") + 100;
        fs::write(&copy, [&whole[..hole], &whole[hole + 40..]].concat()).unwrap();
        browser.load(&copy, "");
        browser.wait_until(&says("This file is damaged"));
        // The other tests rely on hearing of such an exception.
        browser.settle();
        assert!(!browser.log().complaints.is_empty());

        fs::write(&copy, &whole).unwrap();
        browser.open(&copy, "");
        assert_eq!(browser.evaluate("document.getElementById('cut-short').checkVisibility()"), false);
    }
}
