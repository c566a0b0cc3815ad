//! Points at the page's charts, and reads their pixels.

use super::Page;
use rankfold_tests::Mouse;
use std::collections::BTreeMap;

/// The room around a chart's plot, in pixels: left, top, right and bottom.
const MARGINS: [f64; 4] = [66.0, 8.0, 6.0, 22.0];

/// A place in a chart's plot, as shares of its width and height.
pub type Place = (f64, f64);

impl Page {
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

    fn mouse(&mut self, action: Mouse, chart: &str, place: Place) {
        let [_, in_window] = self.locate(chart, place);
        self.browser.mouse(action, in_window);
        self.browser.settle();
    }

    /// The tooltip at a place.
    pub fn hover(&mut self, chart: &str, place: Place) -> String {
        // The pointer may be there already, and then it would not move.
        let [_, (x, y)] = self.locate(chart, place);
        self.browser.mouse(Mouse::Move, (x - 1.0, y));
        self.browser.mouse(Mouse::Move, (x, y));
        self.browser.settle();
        self.text("#tooltip")
    }

    pub fn drag(&mut self, chart: &str, from: Place, to: Place) {
        self.mouse(Mouse::Press, chart, from);
        self.mouse(Mouse::Release, chart, to);
    }

    pub fn click(&mut self, chart: &str, place: Place) {
        self.drag(chart, place, place);
    }

    /// The name that a chart's legend gives to the colour at a place.
    #[track_caller]
    pub fn key_at(&mut self, section: &str, place: Place) -> String {
        let [(x, y), _] = self.locate(section, place);
        let keys = self.count_pixels(section, &format!("Math.floor({x}), Math.floor({y}), 1, 1"));
        keys.into_keys().next().unwrap_or_default()
    }

    /// How many pixels of a chart's plot have each colour of its legend.
    pub fn pixels_by_key(&mut self, section: &str) -> BTreeMap<String, f64> {
        let [left, top, right, bottom] = MARGINS;
        self.count_pixels(section, &format!("{left}, {top}, width - {}, height - {}", left + right, top + bottom))
    }

    fn count_pixels(&mut self, section: &str, rectangle: &str) -> BTreeMap<String, f64> {
        let script = format!(
            "const canvas = document.querySelector('{section} canvas'), {{ width, height }} = canvas;
             const copy = new OffscreenCanvas(width, height).getContext('2d');
             copy.drawImage(canvas, 0, 0);
             const key = it => [getComputedStyle(it).backgroundColor, it.parentNode.innerText];
             const keys = new Map([...document.querySelectorAll('{section} .swatch')].map(key));
             const {{ data }} = copy.getImageData({rectangle}), counts = {{}};
             for (let at = 0; at < data.length; at += 4) {{
                 const name = data[at + 3] && keys.get(`rgb(${{data[at]}}, ${{data[at + 1]}}, ${{data[at + 2]}})`);
                 if (name) counts[name] = (counts[name] ?? 0) + 1;
             }}
             counts"
        );
        serde_json::from_value(self.browser.evaluate(&script)).unwrap()
    }
}
