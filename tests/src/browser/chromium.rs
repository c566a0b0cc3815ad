//! Drives Chromium over its DevTools protocol, on a pipe.

use super::instance::Instance;
use super::keys::Key;
use super::{AS_JSON, Driver, Log, Mouse, PATIENCE};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use tempfile::TempDir;

const FLAGS: [&str; 9] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];
const CENTIMETRES_AN_INCH: f64 = 2.54;
/// The bit of Shift among a key's modifiers.
const SHIFT: u8 = 8;

pub struct Chromium {
    instance: Instance,
    messages: Receiver<Value>,
    tab: Option<Value>,
    session: Option<Value>,
    last_id: u64,
    has_loaded: bool,
    log: Log,
}

impl Chromium {
    pub fn start(program: &Path) -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        // Chromium wants the pipe on descriptors 3 and 4.
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"]).arg(program).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // SAFETY: `geteuid` has no preconditions.
        if unsafe { libc::geteuid() } == 0 {
            command.arg("--no-sandbox");
        }
        let mut instance = Instance::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()), profile);
        let replies = BufReader::new(instance.child.stdout.take().unwrap()).split(0).map_while(Result::ok);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            replies.map_while(|it| serde_json::from_slice(&it).ok()).try_for_each(|it| sender.send(it))
        });
        Self { instance, messages, tab: None, session: None, last_id: 0, has_loaded: false, log: Log::default() }
    }

    /// Sends one command of the protocol and returns its result.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.instance.child.stdin.as_mut().unwrap().write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.next_message(method);
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn next_message(&mut self, awaited: &str) -> Value {
        let message = self.messages.recv_timeout(PATIENCE);
        let message = message.unwrap_or_else(|error| panic!("{awaited}: {error}; {:?}", self.log.complaints));
        let params = &message["params"];
        match message["method"].as_str().unwrap_or_default() {
            "Page.loadEventFired" => self.has_loaded = true,
            "Network.requestWillBeSent" => self.log.requests.extend(params["request"]["url"].as_str().map(Into::into)),
            "Runtime.exceptionThrown"
            | "Runtime.consoleAPICalled"
            | "Log.entryAdded"
            | "Page.javascriptDialogOpening" => self.log.complaints.push(params.to_string()),
            _ => {}
        }
        message
    }
}

impl Driver for Chromium {
    fn new_tab(&mut self) {
        self.session = None;
        let tab = self.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        if let Some(earlier) = self.tab.replace(tab.clone()) {
            self.call("Target.closeTarget", json!({ "targetId": earlier }));
        }
        let mut attached = self.call("Target.attachToTarget", json!({ "targetId": tab, "flatten": true }));
        self.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            self.call(&format!("{domain}.enable"), json!({}));
        }
        self.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
    }

    fn load(&mut self, address: Option<&str>) {
        self.has_loaded = false;
        match address {
            Some(address) => self.call("Page.navigate", json!({ "url": address })),
            None => self.call("Page.reload", json!({})),
        };
        while !self.has_loaded {
            self.next_message("the page");
        }
    }

    fn evaluate(&mut self, script: &str) -> Result<String, String> {
        let as_json = format!("Promise.resolve((0, eval)({})).then({AS_JSON})", Value::from(script));
        let outcome = self.call("Runtime.evaluate", json!({ "expression": as_json, "awaitPromise": true }));
        let text = outcome["result"]["value"].as_str().filter(|_| outcome["exceptionDetails"].is_null());
        text.map(Into::into).ok_or_else(|| outcome["result"]["description"].to_string())
    }

    fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    fn prefer_dark(&mut self) -> bool {
        let scheme = json!({ "name": "prefers-color-scheme", "value": "dark" });
        self.call("Emulation.setEmulatedMedia", json!({ "features": [scheme] }));
        true
    }

    fn mouse(&mut self, action: Mouse, x: i64, y: i64) {
        let (kind, button) = match action {
            Mouse::Move => ("mouseMoved", "none"),
            Mouse::Press => ("mousePressed", "left"),
            Mouse::Release => ("mouseReleased", "left"),
        };
        let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
        self.call("Input.dispatchMouseEvent", event);
    }

    fn key(&mut self, key: &Key, with_shift: bool) {
        let modifiers = if with_shift { SHIFT } else { 0 };
        for (kind, text) in [("keyDown", &*key.text), ("keyUp", "")] {
            let event = json!({
                "type": kind, "key": key.name, "windowsVirtualKeyCode": key.code, "text": text, "modifiers": modifiers,
            });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    fn print(&mut self, (width, height): (f64, f64)) -> String {
        let paper = json!({ "paperWidth": width / CENTIMETRES_AN_INCH, "paperHeight": height / CENTIMETRES_AN_INCH });
        self.call("Page.printToPDF", paper)["data"].as_str().unwrap().into()
    }

    fn log(&mut self) -> &mut Log {
        &mut self.log
    }
}
