//! The keys reach all that the mouse does.

use crate::page::visit;
use crate::runs::{small, small_run};

#[test]
fn the_keys_go_through_the_timeline_call_by_call() {
    visit(small_run(), |page| {
        // A step is 90 ms of computation, four receives, four sends, a wait and a reduction.
        page.go_to("#timeline&time=2..2.1");
        page.focus("#all-ranks");
        page.keys(&["Tab"]);
        page.assert_says("#timeline .hint", "Enter: read");
        assert!(page.keys(&["Enter"]).starts_with("Computation, 90.0 ms\nrank 0"));
        // These calls are a hundredth of a pixel wide.
        let receive = page.keys(&["ArrowRight"; 2]);
        assert!(receive.starts_with("MPI_Irecv from 63 at ") && receive.contains("Received 16.0 KiB"), "{receive}");
        let send = page.keys(&["ArrowRight"; 3]);
        assert!(send.starts_with("MPI_Isend to 1 at simulated-stencil+0x") && send.contains("Sent 16.0 KiB"), "{send}");
        assert_eq!(page.browser.evaluate("document.getElementById('spoken').textContent"), send.replace('\n', ". "));
        assert!(page.keys(&["ArrowRight"; 4]).starts_with("MPI_Waitall to 1,8,56,63, from 1,8,56,63 at "));
        assert!(page.keys(&["ArrowDown"]).contains("\nrank 63\n"));

        // The view follows the cursor into the next step, and zooms around it.
        assert!(page.keys(&["ArrowUp", "ArrowRight", "ArrowRight"]).starts_with("Computation, 90.0 ms\nrank 0"));
        assert_eq!(page.text("#time-shown"), "2.075 s to 2.175 s");
        assert!(page.keys(&["+"]).starts_with("Computation, 90.0 ms"));
        assert_eq!(page.text("#time-shown"), "2.1 s to 2.15 s");
    });
}

#[test]
fn the_keys_read_and_zoom_the_other_charts_and_the_tables() {
    let light = small().light_ranks().start;
    visit(small_run(), |page| {
        page.focus("#map canvas");
        // The cursor starts in the middle, and Shift moves it by a tenth.
        assert!(page.keys(&["Enter", "ArrowLeft"]).starts_with("rank 32, 14 s to 15 s"));
        let tooltip = page.keys(&["Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown", "ArrowUp", "ArrowUp"]);
        assert!(tooltip.starts_with(&format!("rank {light}, 14 s to 15 s\nComputes")), "{tooltip}");
        page.keys(&["Enter", "PageUp", "PageUp"]);
        page.assert_says("#window-title", "from 14 s to 15 s");
        assert!(page.hover("#map", (0.01, 0.01)).starts_with("rank 36, "));

        for (chart, keys, words) in [
            ("#efficiency", &["Enter", "ArrowRight"][..], "16 s to 17 s\nParallel "),
            ("#metrics", &["Enter", "ArrowRight"], "16 s to 17 s\nwait_share: "),
            ("#ranks", &["Enter", "ArrowRight"], "rank 33 on node0002\nComputation "),
            ("#peers", &["Enter", "+", "ArrowRight", "ArrowRight"], "rank 32 to rank 40\n300 messages\n4.7 MiB"),
        ] {
            page.focus(&format!("{chart} canvas"));
            let tooltip = page.keys(keys);
            assert!(tooltip.starts_with(words), "{chart}: {tooltip}");
        }

        // The pointer gets these from a histogram's title. Each of the 64 ranks reduces 300 times.
        page.focus("#sites th:last-child button");
        let row = page.keys(&["Tab"]);
        assert!(row.contains("Sizes: 8 B to 15 B: 19,200"), "{row}");
    });
}

#[test]
fn the_focus_is_never_under_the_bar_nor_lost() {
    const IS_CLEAR: &str = "document.activeElement.getBoundingClientRect().top
        >= document.querySelector('nav').getBoundingClientRect().bottom";
    visit(small_run(), |page| {
        // The chart above is then partly under the bar.
        page.focus("#map canvas");
        page.browser.evaluate("scrollBy(0, document.querySelector('#efficiency canvas').getBoundingClientRect().top)");
        for _ in 0..3 {
            page.keys(&["Shift+Tab"]);
            assert_eq!(page.browser.evaluate(IS_CLEAR), true);
        }

        page.focus("#zoom-in");
        page.keys(&["Enter", "Tab", "Tab", "Enter"]);
        assert!(page.text("#time-shown") == "0 s to 30 s" && page.has_focus("#whole-run"));
        page.focus("#peers-table .rest button");
        page.keys(&["Enter"]);
        assert!(page.has_focus("#peers-table tr:nth-child(13)"));
    });
}

#[test]
fn a_tooltip_goes_when_the_keys_move_the_view_and_on_escape() {
    visit(small_run(), |page| {
        assert_ne!(page.hover("#efficiency", (0.2, 0.5)), "");
        assert_eq!(page.keys(&["Escape"]), "");
        page.click("#efficiency", (0.3, 0.5));
        assert_ne!(page.hover("#efficiency", (0.2, 0.5)), "");
        assert_eq!(page.keys(&["+"]), "");
        assert_eq!(page.text("#time-shown"), "7.5 s to 22.5 s");
        assert_ne!(page.keys(&["Enter"]), "");
        assert_eq!(page.keys(&["Escape", "ArrowRight"]), "");
        assert_eq!(page.text("#time-shown"), "11.3 s to 26.3 s");
    });
}
