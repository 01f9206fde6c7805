//! Headless Chromium, driven through the DevTools protocol on a pair of pipes.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe";

/// The protocol uses descriptors 3 and 4. Chromium ends when they close, as this program does.
const SCRIPT: &str = r#"exec 3<&0 4>&1 </dev/null >/dev/null 2>&1
profile=$(mktemp -d) && "$@" --user-data-dir="$profile" about:blank
rm -rf "$profile""#;

/// Starting one costs more than most tests, so they take turns.
static CHROMIUM: LazyLock<Mutex<Chromium>> = LazyLock::new(|| Mutex::new(Chromium::start()));

struct Chromium {
    process: Child,
    messages: Receiver<Value>,
    last_id: u64,
}

impl Chromium {
    fn start() -> Self {
        let chromium = which::which("chromium").expect("chromium is on the PATH");
        // SAFETY: geteuid has no preconditions.
        let is_root = unsafe { libc::geteuid() } == 0;
        let mut process = Command::new("sh")
            .args(["-c", SCRIPT, "sh"])
            .arg(chromium)
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let replies = BufReader::new(process.stdout.take().unwrap()).split(0);
        std::thread::spawn(move || {
            replies
                .map_while(Result::ok)
                .try_for_each(|message| sender.send(serde_json::from_slice(&message).unwrap()))
        });
        Self {
            process,
            messages,
            last_id: 0,
        }
    }

    /// Gives the id that the reply will have.
    fn send(&mut self, mut request: Value) -> std::io::Result<u64> {
        self.last_id += 1;
        request["id"] = self.last_id.into();
        let mut pipe = self.process.stdin.as_ref().unwrap();
        pipe.write_all(format!("{request}\0").as_bytes())?;
        Ok(self.last_id)
    }
}

/// A tab with a page in it.
pub struct Browser {
    chromium: MutexGuard<'static, Chromium>,
    target: Value,
    session: Option<Value>,
    events: Vec<Value>,
    folder: tempfile::TempDir,
}

impl Browser {
    pub fn open(html: &str) -> Self {
        let mut browser = Self {
            chromium: CHROMIUM.lock().unwrap_or_else(PoisonError::into_inner),
            target: Value::Null,
            session: None,
            events: Vec::new(),
            folder: tempfile::tempdir().unwrap(),
        };
        browser.target =
            browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attach = json!({ "targetId": browser.target, "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280, 800);
        let page = browser.folder.path().join("report.html");
        std::fs::write(&page, html).unwrap();
        browser.load(
            "Page.navigate",
            json!({ "url": format!("file://{}", page.display()) }),
        );
        browser
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    /// Follows a link to a view of this page.
    pub fn go(&mut self, view: &[(&str, &str)]) {
        self.travel(&format!(
            "location.hash = new URLSearchParams({})",
            json!(view)
        ));
    }

    /// Runs a statement that moves through the history, and waits until the page has followed.
    pub fn travel(&mut self, statement: &str) {
        self.eval(&format!(
            "new Promise((done, fail) => {{ onpopstate = () => done(); setTimeout(fail, 60000); {statement} }})"
        ));
    }

    fn load(&mut self, method: &str, params: Value) {
        self.events.clear();
        self.call(method, params);
        while !self
            .events
            .iter()
            .any(|event| event["method"] == "Page.loadEventFired")
        {
            let event = self.receive();
            self.events.push(event);
        }
    }

    fn receive(&mut self) -> Value {
        let message = (self.chromium.messages)
            .recv_timeout(Duration::from_secs(120))
            .expect("chromium answers");
        if message.get("sessionId") != self.session.as_ref() {
            // It is what an earlier test's tab left unread.
            return Value::Null;
        }
        assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
        assert_ne!(
            message["method"], "Page.javascriptDialogOpening",
            "{message}"
        );
        message
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        let id = self.chromium.send(request).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let mut reply = self.call(
            "Runtime.evaluate",
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true }),
        );
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of each visible element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let found = format!(
            "[...document.querySelectorAll({selector:?})].filter(e => e.checkVisibility()).map(e => e.textContent)"
        );
        serde_json::from_value(self.eval(&found)).unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        let area = self.eval(&format!(
            "document.querySelector({selector:?}).getBoundingClientRect().toJSON()"
        ));
        let [x, y] = [["left", "right"], ["top", "bottom"]].map(|ends| {
            ends.iter()
                .map(|end| area[end].as_f64().unwrap() / 2.0)
                .sum::<f64>()
        });
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            );
        }
    }

    /// Presses keys, given by name with spaces between them.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (modifiers, key) = key.strip_prefix("Ctrl+").map_or((0, key), |key| (2, key));
            let code = match key {
                "Tab" => 9,
                "Home" => 36,
                "ArrowDown" => 40,
                _ => 0,
            };
            for kind in ["rawKeyDown", "keyUp"] {
                self.call("Input.dispatchKeyEvent", json!({ "type": kind, "key": key, "modifiers": modifiers, "windowsVirtualKeyCode": code }));
            }
        }
    }

    /// Replaces the text of a search field.
    pub fn fill(&mut self, name: &str, text: &str) {
        self.eval(&format!("document.querySelector('[name={name}]').select()"));
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// Picks the option of a list that has this text.
    pub fn choose(&mut self, name: &str, text: &str) {
        let list = format!("document.querySelector('[name={name}]')");
        let found =
            format!("{list}.focus(), [...{list}.options].findIndex(it => it.text === {text:?})");
        let position = self.eval(&found).as_u64().expect(text);
        self.press(&format!("Home{}", " ArrowDown".repeat(position as usize)));
    }

    /// The addresses that the page has asked for since it began to load.
    pub fn requests(&self) -> Vec<&str> {
        let requests = self
            .events
            .iter()
            .filter(|event| event["method"] == "Network.requestWillBeSent");
        requests
            .filter_map(|event| event["params"]["request"]["url"].as_str())
            .collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let close =
            json!({ "method": "Target.closeTarget", "params": { "targetId": self.target } });
        let _ = self.chromium.send(close);
    }
}
