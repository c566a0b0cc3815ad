//! Drives Firefox over WebDriver BiDi, on a loopback socket that the browser chooses.

use super::instance::Instance;
use super::keys::Key;
use super::{AS_JSON, Driver, Log, Mouse, PATIENCE};
use serde_json::{Value, json};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};
use tempfile::TempDir;
use tungstenite::WebSocket;

const PREFERENCES: &str = include_str!("firefox-preferences.js");
const EVENTS: [&str; 3] = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"];

pub struct Firefox {
    socket: WebSocket<TcpStream>,
    tab: Value,
    last_id: u64,
    log: Log,
    _instance: Instance,
}

impl Firefox {
    pub fn start(program: &Path) -> Self {
        let profile = TempDir::new().unwrap();
        fs::write(profile.path().join("user.js"), PREFERENCES).unwrap();
        let announcement = profile.path().join("WebDriverBiDiServer.json");
        let mut command = Command::new(program);
        command.args(["--headless", "--no-remote", "--remote-debugging-port", "0", "--profile"]).arg(profile.path());
        // Only with the second variable does a released Firefox heed the preference that names its settings server.
        command.env("MOZ_CRASHREPORTER_DISABLE", "1").env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
        let mut instance = Instance::start(command.stdin(Stdio::null()).stdout(Stdio::null()), profile);

        let port = await_port(&announcement, &mut instance);
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let (socket, _) = tungstenite::client(format!("ws://127.0.0.1:{port}/session"), stream).unwrap();
        let mut firefox = Self { socket, tab: Value::Null, last_id: 0, log: Log::default(), _instance: instance };
        firefox.call("session.new", json!({ "capabilities": {} }));
        firefox.call("session.subscribe", json!({ "events": EVENTS }));
        firefox
    }

    /// Sends one command of the protocol and returns its result.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let command = json!({ "id": self.last_id, "method": method, "params": params });
        self.socket.send(command.to_string().into()).unwrap();
        loop {
            let frame = self.socket.read().unwrap_or_else(|error| panic!("{method}: {error}"));
            let mut message: Value = serde_json::from_slice(&frame.into_data()).unwrap();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            match message["params"]["request"]["url"].as_str() {
                Some(address) => self.log.requests.push(address.into()),
                None => self.log.complaints.push(message["params"].to_string()),
            }
        }
    }

    fn call_on_tab(&mut self, method: &str, mut params: Value) -> Value {
        params["context"] = self.tab.clone();
        self.call(method, params)
    }

    /// Returns the script's value, or what it threw.
    fn run_script(&mut self, method: &str, mut params: Value) -> Result<Value, String> {
        params["target"] = json!({ "context": self.tab });
        params["awaitPromise"] = true.into();
        let outcome = self.call(method, params);
        outcome.get("result").cloned().ok_or_else(|| outcome["exceptionDetails"]["text"].to_string())
    }

    fn act(&mut self, device: &str, actions: Vec<Value>) {
        let source = json!({ "type": device, "id": device, "actions": actions });
        self.call_on_tab("input.performActions", json!({ "actions": [source] }));
    }
}

/// Firefox writes its port into its profile once it listens.
fn await_port(announcement: &Path, instance: &mut Instance) -> u16 {
    let started = Instant::now();
    loop {
        let server = fs::read(announcement).ok().and_then(|text| serde_json::from_slice::<Value>(&text).ok());
        if let Some(server) = server {
            return serde_json::from_value(server["ws_port"].clone()).unwrap();
        }
        assert!(instance.child.try_wait().unwrap().is_none() && started.elapsed() < PATIENCE, "Firefox did not start");
        thread::sleep(Duration::from_millis(20));
    }
}

impl Driver for Firefox {
    fn new_tab(&mut self) {
        let tab = self.call("browsingContext.create", json!({ "type": "tab" }))["context"].take();
        if !self.tab.is_null() {
            self.call_on_tab("browsingContext.close", json!({}));
        }
        self.tab = tab;
    }

    fn load(&mut self, address: Option<&str>) {
        match address {
            Some(url) => self.call_on_tab("browsingContext.navigate", json!({ "url": url, "wait": "complete" })),
            None => self.call_on_tab("browsingContext.reload", json!({ "wait": "complete" })),
        };
    }

    fn evaluate(&mut self, script: &str) -> Result<String, String> {
        // Firefox 140 holds `eval` to the page's policy, which forbids it. A block also keeps declarations local.
        let block = json!({ "expression": format!("{{ {script}\n}}"), "resultOwnership": "root" });
        let result = self.run_script("script.evaluate", block)?;
        let argument = result.get("handle").map_or_else(|| result.clone(), |handle| json!({ "handle": handle }));
        let call = json!({ "functionDeclaration": AS_JSON, "arguments": [argument] });
        Ok(self.run_script("script.callFunction", call)?["value"].as_str().unwrap().into())
    }

    fn resize(&mut self, width: u32, height: u32) {
        self.call_on_tab("browsingContext.setViewport", json!({ "viewport": { "width": width, "height": height } }));
    }

    fn prefer_dark(&mut self) -> bool {
        false
    }

    fn mouse(&mut self, action: Mouse, x: i64, y: i64) {
        let button = match action {
            Mouse::Move => None,
            Mouse::Press => Some(json!({ "type": "pointerDown", "button": 0 })),
            Mouse::Release => Some(json!({ "type": "pointerUp", "button": 0 })),
        };
        self.act("pointer", [json!({ "type": "pointerMove", "x": x, "y": y })].into_iter().chain(button).collect());
    }

    fn key(&mut self, key: &Key, with_shift: bool) {
        let held = with_shift.then_some(Key::SHIFT).into_iter().chain([key.character]);
        let downs = held.clone().map(|value| json!({ "type": "keyDown", "value": value }));
        self.act("key", downs.chain(held.rev().map(|value| json!({ "type": "keyUp", "value": value }))).collect());
    }

    fn print(&mut self, (width, height): (f64, f64)) -> String {
        let paper = json!({ "page": { "width": width, "height": height } });
        self.call_on_tab("browsingContext.print", paper)["data"].as_str().unwrap().into()
    }

    fn log(&mut self) -> &mut Log {
        &mut self.log
    }
}
