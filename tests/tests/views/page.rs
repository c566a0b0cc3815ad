//! Reads and uses a report page as a person would.

use rankfold_tests::{Browser, rankfold};
use serde_json::json;
use std::path::Path;

/// The room around a chart's plot, in pixels: left, top, right and bottom.
const MARGINS: [f64; 4] = [66.0, 8.0, 6.0, 22.0];

/// A place in a chart's plot, as shares of its width and height.
pub type Place = (f64, f64);

pub struct Page {
    pub browser: Browser,
}

impl Page {
    pub fn of(run: &Path) -> Option<Self> {
        let mut page = Self { browser: Browser::start()? };
        page.open(run);
        Some(page)
    }

    pub fn open(&mut self, run: &Path) {
        let file = run.with_file_name("report.html");
        rankfold(["report".as_ref(), run, "--html".as_ref(), &file]);
        self.browser.open(&file);
    }

    #[track_caller]
    pub fn assert_quiet(&mut self) {
        self.browser.settle();
        assert_eq!(self.browser.complaints, [""; 0]);
        assert_eq!(self.browser.requests.len(), 1, "it asked for more than itself: {:?}", self.browser.requests);
        let text = self.text("main");
        assert!(["NaN", "undefined", "Infinity", "null"].iter().all(|word| !text.contains(word)), "{text}");
    }

    /// What can be read in an element: nothing, if it is hidden.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let script = format!("(it => it.checkVisibility() ? it.innerText : '')(document.querySelector({selector:?}))");
        self.browser.evaluate(&script).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn assert_says(&mut self, selector: &str, words: &str) {
        let text = self.text(selector);
        assert!(text.contains(words), "{selector} lacks {words:?}:\n{text}");
    }

    /// The cells under one heading of a table.
    #[track_caller]
    pub fn column(&mut self, table: &str, heading: &str) -> Vec<String> {
        let text = self.text(&format!("{table} table"));
        let mut rows = text.lines().map(|line| line.split('\t').map(str::trim).collect::<Vec<_>>());
        let position = rows.next().and_then(|headings| headings.iter().position(|cell| *cell == heading));
        let position = position.unwrap_or_else(|| panic!("{table} has no column {heading}:\n{text}"));
        let script =
            format!("[...document.querySelector('{table} tbody').rows].map(row => row.cells[{position}].innerText)");
        serde_json::from_value(self.browser.evaluate(&script)).unwrap()
    }

    /// Clicks the button with this text or label.
    #[track_caller]
    pub fn press(&mut self, inside: &str, name: &str) {
        let buttons = format!("[...document.querySelectorAll('{inside} button')]");
        self.browser.evaluate(&format!("{buttons}.find(it => (it.ariaLabel ?? it.innerText) === {name:?}).click()"));
        self.browser.settle();
    }

    pub fn type_into(&mut self, input: &str, text: &str) {
        self.browser.evaluate(&format!("(it => {{ it.focus(); it.select(); }})(document.querySelector({input:?}))"));
        self.browser.call("Input.insertText", json!({ "text": text }));
        self.browser.settle();
    }

    /// Scrolls to a chart, and returns a place's pixel on its canvas and in the window.
    fn locate(&mut self, chart: &str, (across, down): Place) -> [(f64, f64); 2] {
        let canvas = format!("document.querySelector('{chart} canvas')");
        let script =
            format!("{canvas}.scrollIntoView({{ block: 'center' }}); {canvas}.getBoundingClientRect().toJSON()");
        let frame = self.browser.evaluate(&script);
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|key| frame[key].as_f64().unwrap());
        let [left, top, right, bottom] = MARGINS;
        let inside = (left + across * (width - left - right), top + down * (height - top - bottom));
        [inside, (x + inside.0, y + inside.1)]
    }

    fn mouse(&mut self, action: &str, chart: &str, place: Place) {
        let [_, (x, y)] = self.locate(chart, place);
        let button = if action == "mouseMoved" { "none" } else { "left" };
        let event = json!({ "type": action, "x": x, "y": y, "button": button, "clickCount": 1 });
        self.browser.call("Input.dispatchMouseEvent", event);
        self.browser.settle();
    }

    /// The tooltip at a place.
    pub fn hover(&mut self, chart: &str, place: Place) -> String {
        self.mouse("mouseMoved", chart, place);
        self.text("#tooltip")
    }

    pub fn drag(&mut self, chart: &str, from: Place, to: Place) {
        self.mouse("mousePressed", chart, from);
        self.mouse("mouseReleased", chart, to);
    }

    pub fn click(&mut self, chart: &str, place: Place) {
        self.drag(chart, place, place);
    }

    /// The name that a chart's legend gives to the colour at a place.
    #[track_caller]
    pub fn key_at(&mut self, section: &str, place: Place) -> String {
        let [(x, y), _] = self.locate(section, place);
        let script = format!(
            "{{ const copy = new OffscreenCanvas(1, 1).getContext('2d');
                copy.drawImage(document.querySelector('{section} canvas'), -Math.floor({x}), -Math.floor({y}));
                const colour = `rgb(${{copy.getImageData(0, 0, 1, 1).data.slice(0, 3).join(', ')}})`;
                [...document.querySelectorAll('{section} .swatch')]
                    .find(it => getComputedStyle(it).backgroundColor === colour)?.parentNode.innerText ?? colour }}"
        );
        self.browser.evaluate(&script).as_str().unwrap().to_owned()
    }
}
