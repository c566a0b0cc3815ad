//! A headless browser with one tab, which notes each request and error of its page.

mod chromium;
mod firefox;
mod instance;
mod keys;

use crate::needs::{find_program, missing};
use crate::turn::Turn;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use keys::Key;
use serde_json::Value;
use std::path::Path;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60);
const AS_JSON: &str = "value => JSON.stringify(value) ?? 'null'";
const A4_CENTIMETRES: (f64, f64) = (21.0, 29.7);

/// Browsers that no test is using. Starting one takes longer than most tests do.
static SPARE: Mutex<Vec<(Engine, Box<dyn Driver>)>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Chromium,
    Firefox,
}

impl Engine {
    pub const ALL: [Self; 2] = [Self::Chromium, Self::Firefox];

    fn start(self) -> Option<Box<dyn Driver>> {
        let names: &[_] = match self {
            Self::Chromium => &["chromium", "google-chrome", "chromium-browser"],
            Self::Firefox => &["firefox-esr", "firefox"],
        };
        let Some(program) = names.iter().find_map(find_program) else {
            missing(names[0]);
            return None;
        };
        Some(match self {
            Self::Chromium => Box::new(chromium::Chromium::start(&program)),
            Self::Firefox => Box::new(firefox::Firefox::start(&program)),
        })
    }
}

/// What the left button does at a place in the window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mouse {
    Move,
    Press,
    Release,
}

/// What the tab's page has done.
#[derive(Default)]
pub struct Log {
    /// The address of everything that it has asked for.
    pub requests: Vec<String>,
    /// Its exceptions, console messages and dialogs.
    pub complaints: Vec<String>,
}

/// What each browser's own protocol has to do.
trait Driver: Send {
    /// Replaces the tab with one that has no history.
    fn new_tab(&mut self);
    /// Returns once the page has loaded. Without an address it loads the open page again.
    fn load(&mut self, address: Option<&str>);
    /// Returns the value of the script's last statement as JSON, or what it threw.
    fn evaluate(&mut self, script: &str) -> Result<String, String>;
    fn resize(&mut self, width: u32, height: u32);
    /// Returns whether the protocol can set the system's colour scheme. A new tab has the light one.
    fn prefer_dark(&mut self) -> bool;
    fn mouse(&mut self, action: Mouse, x: i64, y: i64);
    fn key(&mut self, key: &Key, with_shift: bool);
    /// A PDF in Base64, with the browser's usual margins and without backgrounds that the page does not insist on.
    fn print(&mut self, centimetres: (f64, f64)) -> String;
    fn log(&mut self) -> &mut Log;
}

pub struct Browser {
    engine: Engine,
    /// `None` once it has been put among the spare ones.
    driver: Option<Box<dyn Driver>>,
    _turn: Turn,
}

impl Browser {
    /// A new tab in a browser that earlier tests may have used. `None` if it is not installed, which fails a test in CI.
    pub fn shared(engine: Engine) -> Option<Self> {
        let turn = Turn::take();
        let spare = SPARE.lock().unwrap().extract_if(.., |(kind, _)| *kind == engine).next();
        let mut driver = spare.map(|(_, driver)| driver).or_else(|| engine.start())?;
        driver.new_tab();
        driver.resize(1280, 900);
        *driver.log() = Log::default();
        Some(Self { engine, driver: Some(driver), _turn: turn })
    }

    /// Ends the browser, so that the next one starts with nothing cached.
    pub fn quit(mut self) {
        self.driver = None;
    }

    fn driver(&mut self) -> &mut dyn Driver {
        self.driver.as_deref_mut().expect("it is there until the end")
    }

    pub fn log(&mut self) -> &Log {
        self.driver().log()
    }

    /// Loads a file, whatever it holds. `fragment` is empty or starts with `#`.
    pub fn load(&mut self, file: &Path, fragment: &str) {
        // Going to another fragment of the open page would load nothing.
        if self.evaluate("location.protocol") == "file:" {
            self.driver().load(Some("about:blank"));
        }
        self.driver().log().requests.clear();
        self.driver().load(Some(&format!("file://{}{fragment}", file.display())));
    }

    /// Opens a report, and returns the milliseconds from the request until it was drawn.
    #[track_caller]
    pub fn open(&mut self, report: &Path, fragment: &str) -> u64 {
        self.load(report, fragment);
        self.await_report()
    }

    #[track_caller]
    pub fn reload(&mut self) {
        self.driver().load(None);
        self.await_report();
    }

    #[track_caller]
    fn await_report(&mut self) -> u64 {
        self.wait_until("document.body?.dataset.openedMs || document.querySelector('#failure:not([hidden])')");
        let opened = self.evaluate("Number(document.body.dataset.openedMs)").as_u64();
        opened.unwrap_or_else(|| panic!("the page failed: {:?}", self.log().complaints))
    }

    /// The value of the script's last statement, awaited if it is a promise.
    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        match self.driver().evaluate(script) {
            Ok(text) => serde_json::from_str(&text).unwrap(),
            Err(exception) => panic!("{script}: {exception}"),
        }
    }

    /// Waits until an expression is true in the page.
    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        let limit = PATIENCE.as_millis() / 2;
        self.evaluate(&format!(
            "(async () => {{ const limit = performance.now() + {limit};
                while (!({condition})) {{
                    if (performance.now() > limit) throw new Error(`it never held at ${{location.hash}}`);
                    await new Promise(done => setTimeout(done, 10));
                }} }})()"
        ));
    }

    /// Waits until what has happened so far is drawn. A new size takes a frame to be noticed.
    pub fn settle(&mut self) {
        self.evaluate("(async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); })()");
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        self.driver().resize(width, height);
        self.wait_until(&format!("innerWidth === {width}"));
        self.settle();
    }

    /// Makes the system's colour scheme dark, and returns whether this browser's protocol can do that.
    pub fn prefer_dark(&mut self) -> bool {
        let can = self.driver().prefer_dark();
        if can {
            self.wait_until("matchMedia('(prefers-color-scheme: dark)').matches");
            self.settle();
        }
        can
    }

    pub fn mouse(&mut self, action: Mouse, (x, y): (f64, f64)) {
        self.driver().mouse(action, x.round() as i64, y.round() as i64);
    }

    /// Presses and releases a key, given as `7`, `Enter` or `Shift+Tab`.
    pub fn key(&mut self, name: &str) {
        let shifted = name.strip_prefix("Shift+");
        self.driver().key(&Key::named(shifted.unwrap_or(name)), shifted.is_some());
    }

    /// The page on A4, as a PDF.
    pub fn print(&mut self) -> Vec<u8> {
        BASE64_STANDARD.decode(self.driver().print(A4_CENTIMETRES)).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the browser was {:?}", self.engine);
        } else {
            SPARE.lock().unwrap().extend(self.driver.take().map(|driver| (self.engine, driver)));
        }
    }
}
