//! Starts a server for a test, and calls its API.

use std::io::{BufRead, BufReader, Lines};
use std::ops::Deref;
use std::time::Duration;

use reqwest::blocking::Response;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::support::*;

pub(super) const TOKEN: &str = "owner-token-0123456789";
pub(super) const PASSWORD: &str = "correct horse 电池";

/// Asking a server as fast as it answers would take the processors from the run that is waited for.
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// A server, and a client that is its owner.
pub(super) struct Served {
    pub(super) process: Running,
    pub(super) setup_code: Option<String>,
    owner: Client,
}

#[derive(Clone)]
pub(super) struct Client {
    pub(super) url: String,
    headers: Vec<(&'static str, String)>,
    http: reqwest::blocking::Client,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Events(pub(super) Lines<BufReader<Response>>);

impl Trial {
    pub(super) fn serve(&self, flags: &[&str]) -> Served {
        self.serve_by(self.command(BINARY), flags)
    }

    /// `command` runs the binary with the arguments that are added to it.
    pub(super) fn serve_by(&self, mut command: std::process::Command, flags: &[&str]) -> Served {
        command
            .args(["serve", "--json", "--port", "0", "--set", "retry.base_delay=1ms"])
            .args(flags)
            .env("LONGHAUL_TOKEN", TOKEN);
        let mut process = self.launch(&mut command);
        wait_for("the server", || process.output().ends_with('\n') || process.has_exited());

        let greeting: Value = serde_json::from_str(&process.output()).unwrap();
        let url = format!("http://{}", greeting["address"].as_str().unwrap_or_else(|| panic!("{greeting}")));
        let setup_code = greeting["setup_link"].as_str().map(|link| link.rsplit('/').next().unwrap().to_owned());
        let http = reqwest::blocking::Client::builder().no_proxy().timeout(MAX_WAIT).build().unwrap();
        Served { process, setup_code, owner: Client { url, headers: Vec::new(), http }.with_token(TOKEN) }
    }
}

impl Deref for Served {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.owner
    }
}

impl Served {
    /// A new user who may spend the server's keys, logged in.
    pub(super) fn member(&self, name: &str) -> Client {
        self.post("/api/users", json!({"name": name, "password": PASSWORD, "server_keys": true})).ok();
        self.log_in(name, PASSWORD)
    }
}

impl Client {
    /// The same client with one more header.
    pub(super) fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.to_owned()));
        client
    }

    pub(super) fn anonymous(&self) -> Self {
        Self { headers: Vec::new(), ..self.clone() }
    }

    pub(super) fn with_token(&self, token: &str) -> Self {
        self.anonymous().with("authorization", &format!("Bearer {token}"))
    }

    pub(super) fn log_in(&self, name: &str, password: &str) -> Self {
        let answer = self.anonymous().post("/api/login", json!({"name": name, "password": password}));
        self.anonymous().with("cookie", answer.header("set-cookie").split(';').next().unwrap())
    }

    fn open(&self, method: &str, path: &str, body: Vec<u8>) -> Response {
        let mut request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.url)).body(body);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        request.send().unwrap()
    }

    pub(super) fn send(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Answer {
        let response = self.open(method, path, body.into());
        Answer {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            bytes: response.bytes().unwrap().into(),
        }
    }

    pub(super) fn json(&self, method: &str, path: &str, body: Value) -> Answer {
        self.with("content-type", "application/json").send(method, path, body.to_string())
    }

    pub(super) fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "")
    }

    pub(super) fn post(&self, path: &str, body: Value) -> Answer {
        self.json("POST", path, body)
    }

    #[track_caller]
    pub(super) fn items(&self, path: &str) -> Vec<Value> {
        self.get(path).ok()["items"].as_array().unwrap().clone()
    }

    /// Starts a run that asks nothing unless `more` says so, and returns its path.
    #[track_caller]
    pub(super) fn start(&self, more: Value) -> String {
        let mut body = json!({"task": "Do the work.", "approve": "all"});
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        run_path(&self.post("/api/runs", body).ok()["run_id"])
    }

    /// Waits for the run to stop, which it must do with `status`.
    #[track_caller]
    pub(super) fn stopped(&self, run: &str, status: &str) -> Value {
        poll("the run to stop", || self.get(run).ok()["status"] != "running");
        let summary = self.get(run).ok();
        assert_eq!(summary["status"], status, "{summary}");
        summary
    }

    pub(super) fn events(&self, path: &str) -> Events {
        let response = self.open("GET", path, Vec::new());
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Events(BufReader::new(response).lines())
    }
}

impl Answer {
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name}: {}", self.text())).to_str().unwrap()
    }

    #[track_caller]
    pub(super) fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.bytes).unwrap()
    }

    /// Checks the status and the shape of an error, and returns its message.
    #[track_caller]
    pub(super) fn refused(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text());
        let error = &serde_json::from_slice::<Value>(&self.bytes).unwrap()["error"];
        assert!(error["code"].is_string(), "{error}");
        error["message"].as_str().unwrap().to_owned()
    }
}

impl Iterator for Events {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.0.by_ref().map_while(Result::ok).find_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
    }
}

impl Events {
    /// Reads up to and including the next event of this type.
    #[track_caller]
    pub(super) fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|last| last["type"] != kind) {
            events.push(self.next().unwrap_or_else(|| panic!("the stream ended before {kind}: {events:?}")));
        }
        events
    }
}

/// Like [`wait_for`], for a condition that asks a server.
#[track_caller]
pub(super) fn poll(what: &str, condition: impl FnMut() -> bool) {
    poll_every(POLL_INTERVAL, what, condition);
}

/// Like [`wait_for`], for a condition that is costly to check.
#[track_caller]
pub(super) fn poll_every(interval: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || {
        let is_met = condition();
        if !is_met {
            std::thread::sleep(interval);
        }
        is_met
    });
}

/// The path in the API of the run with this id.
#[track_caller]
pub(super) fn run_path(id: &Value) -> String {
    format!("/api/runs/{}", id.as_str().unwrap())
}

pub(super) fn seqs(events: &[Value]) -> Vec<u64> {
    events.iter().filter_map(|event| event["seq"].as_u64()).collect()
}

/// A reply whose pieces come this far apart.
pub(super) fn slowly(pieces: &[&str], pause: Duration) -> longhaul_testkit::Reply {
    let chunks = pieces.iter().map(|piece| longhaul_testkit::chunk(json!({"content": piece}), None));
    let frames =
        chunks.chain([longhaul_testkit::chunk(json!({}), Some("stop"))]).map(|chunk| format!("data: {chunk}\n\n"));
    longhaul_testkit::Reply::stream(frames.map(|frame| (pause, frame.into_bytes())).collect())
}
