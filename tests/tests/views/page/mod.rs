//! Reads and uses a report page as a person would.

mod charts;
mod paper;

pub use charts::Place;
use rankfold_tests::{Browser, Engine, Mouse, Turn, rankfold};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Page {
    pub browser: Browser,
    pub file: PathBuf,
}

/// A table's row, by the headings of its columns.
pub type Row = BTreeMap<String, String>;

/// Writes the page of a run beside it, unless that has been done.
pub fn page_of(run: &Path) -> PathBuf {
    let (_turn, file) = (Turn::take(), run.with_file_name("report.html"));
    if !file.exists() {
        rankfold(["report".as_ref(), run, "--html".as_ref(), &file]);
    }
    file
}

/// Does the same with a run's page in each browser. The page must stay free of errors and requests.
pub fn visit(run: &Path, test: impl Fn(&mut Page)) {
    let file = page_of(run);
    for mut browser in Engine::ALL.into_iter().filter_map(Browser::shared) {
        browser.open(&file, "");
        let mut page = Page { browser, file: file.clone() };
        test(&mut page);
        page.assert_quiet();
    }
}

impl Page {
    fn assert_quiet(&mut self) {
        self.browser.settle();
        let (log, itself) = (self.browser.log(), format!("file://{}", self.file.display()));
        assert_eq!(log.complaints, [""; 0]);
        assert!(log.requests.iter().all(|address| address.starts_with(&itself)), "it asked for {:?}", log.requests);
        let text = self.text("main");
        assert!(["NaN", "undefined", "Infinity", "null"].iter().all(|word| !text.contains(word)), "{text}");
    }

    /// Opens the page anew, as someone would who was sent its address.
    pub fn open_at(&mut self, fragment: &str) {
        self.browser.open(&self.file, fragment);
        self.browser.settle();
    }

    /// Changes the address of the open page.
    pub fn go_to(&mut self, fragment: &str) {
        self.await_history(&format!("location.hash = {fragment:?}"));
    }

    pub fn back(&mut self) {
        self.await_history("history.back()");
    }

    pub fn forward(&mut self) {
        self.await_history("history.forward()");
    }

    fn await_history(&mut self, step: &str) {
        self.browser.evaluate(&format!("new Promise(done => {{ onpopstate = () => done(); {step}; }})"));
        self.browser.settle();
    }

    /// What can be read in an element: nothing, if it is hidden.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let script = format!("(it => it.checkVisibility() ? it.innerText : '')(document.querySelector({selector:?}))");
        self.browser.evaluate(&script).as_str().unwrap().to_owned()
    }

    /// What is written or chosen in a control.
    pub fn value(&mut self, selector: &str) -> String {
        self.browser.evaluate(&format!("document.querySelector({selector:?}).value")).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn assert_says(&mut self, selector: &str, words: &str) {
        let text = self.text(selector);
        assert!(text.contains(words), "{selector} lacks {words:?}:\n{text}");
    }

    /// The rows that the first table in an element shows.
    #[track_caller]
    pub fn rows(&mut self, inside: &str) -> Vec<Row> {
        let script = format!(
            "const [head, ...rows] = document.querySelector('{inside} table').rows;
             const pair = (cell, at) => [head.cells[at].textContent, cell.innerText];
             rows.filter(row => row.checkVisibility()).map(row => Object.fromEntries([...row.cells].map(pair)))"
        );
        serde_json::from_value(self.browser.evaluate(&script)).unwrap()
    }

    /// The one row that has a word in a column.
    #[track_caller]
    pub fn row(&mut self, inside: &str, heading: &str, word: &str) -> Row {
        let all = self.rows(inside);
        let found: Vec<_> = all.iter().filter(|row| row[heading].split(' ').any(|it| it == word)).collect();
        assert_eq!(found.len(), 1, "{word} in {all:#?}");
        found[0].clone()
    }

    /// The cells under one heading of a table.
    #[track_caller]
    pub fn column(&mut self, inside: &str, heading: &str) -> Vec<String> {
        let cell = |row: &Row| row.get(heading).unwrap_or_else(|| panic!("no column {heading} in {row:?}")).clone();
        self.rows(inside).iter().map(cell).collect()
    }

    /// Clicks the first button or link with this text or label, with the mouse.
    #[track_caller]
    pub fn press(&mut self, inside: &str, name: &str) {
        let script = format!(
            "const all = [...document.querySelectorAll('{inside} :is(button, a)')];
             const it = all.find(it => it.ariaLabel === {name:?} || it.textContent === {name:?});
             if (!it.closest('nav')) it.scrollIntoView({{ block: 'center' }});
             const {{ x, y, width, height }} = it.getBoundingClientRect();
             [x + width / 2, y + height / 2]"
        );
        let middle = serde_json::from_value(self.browser.evaluate(&script)).unwrap();
        for action in [Mouse::Press, Mouse::Release] {
            self.browser.mouse(action, middle);
        }
        self.browser.settle();
    }

    pub fn focus(&mut self, selector: &str) {
        self.browser.evaluate(&format!("document.querySelector({selector:?}).focus()"));
    }

    pub fn has_focus(&mut self, selector: &str) -> bool {
        self.browser.evaluate(&format!("document.activeElement.matches({selector:?})")) == true
    }

    /// Presses keys one after the other, and returns the tooltip that is there then.
    pub fn keys(&mut self, names: &[&str]) -> String {
        names.iter().for_each(|name| self.browser.key(name));
        self.browser.settle();
        self.text("#tooltip")
    }

    /// Replaces what a box holds.
    pub fn type_into(&mut self, input: &str, text: &str) {
        self.browser.evaluate(&format!("(it => {{ it.focus(); it.select(); }})(document.querySelector({input:?}))"));
        text.chars().for_each(|character| self.browser.key(&character.to_string()));
        self.browser.settle();
    }

    /// Chooses the option with this text.
    pub fn choose(&mut self, select: &str, text: &str) {
        self.browser.evaluate(&format!(
            "const choice = document.querySelector({select:?});
             choice.value = [...choice.options].find(it => it.text === {text:?}).value;
             choice.dispatchEvent(new Event('change', {{ bubbles: true }}))"
        ));
        self.browser.settle();
    }

    /// As the system asks for, where the browser can be told that, and else with the page's button.
    pub fn turn_dark(&mut self) {
        if !self.browser.prefer_dark() {
            self.press("nav", "Light or dark");
        }
    }

    /// Checks that a section starts just under the bar, or else that the page cannot scroll that far.
    #[track_caller]
    pub fn assert_is_at(&mut self, section: &str) {
        let script = format!(
            "[document.querySelector({section:?}).getBoundingClientRect().top
                 - document.querySelector('nav').getBoundingClientRect().bottom,
              document.documentElement.scrollHeight - innerHeight - scrollY]"
        );
        let [gap, rest]: [f64; 2] = serde_json::from_value(self.browser.evaluate(&script)).unwrap();
        assert!(gap >= 0.0 && (gap < 20.0 || rest < 1.0), "{section} is {gap} pixels under the bar");
    }
}
