//! Counters for Prometheus, of what this process has done since it started.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use axum::http::StatusCode;
use longhaul_core::public::{Event, Kind};
use parking_lot::Mutex;

/// Each metric's name, type and help. No label's value comes from a user.
const METRICS: [(&str, &str, &str); 9] = [
    ("live_runs", "gauge", "Runs that are being driven."),
    ("turns_total", "counter", "Turns that ended or stopped, by status."),
    ("model_requests_total", "counter", "Replies from models."),
    ("tokens_total", "counter", "Tokens, by kind. The cached ones are part of the input."),
    ("cost_dollars_total", "counter", "The cost of the requests whose price is known."),
    ("tool_calls_total", "counter", "Tool calls, by whether they succeeded."),
    ("questions_total", "counter", "Approvals and questions put to people."),
    ("http_requests_total", "counter", "HTTP requests, by status."),
    ("http_seconds_total", "counter", "Time until the start of the answer, over all HTTP requests."),
];
const LABELLED: [&str; 4] = ["turns_total", "tokens_total", "tool_calls_total", "http_requests_total"];

#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<&'static str, BTreeMap<String, f64>>>);

impl Metrics {
    fn add(&self, name: &'static str, label: Option<(&str, &str)>, amount: f64) {
        let labels = label.map(|(name, value)| format!("{{{name}=\"{value}\"}}")).unwrap_or_default();
        *self.0.lock().entry(name).or_default().entry(labels).or_default() += amount;
    }

    pub(crate) fn live_runs(&self, change: f64) {
        self.add("live_runs", None, change);
    }

    pub(crate) fn answered(&self, status: StatusCode, time: Duration) {
        self.add("http_requests_total", Some(("status", status.as_str())), 1.0);
        self.add("http_seconds_total", None, time.as_secs_f64());
    }

    pub(crate) fn observe(&self, event: &Event) {
        if let Some(usage) = event.usage() {
            self.add("model_requests_total", None, usage.requests as f64);
            self.add("cost_dollars_total", None, usage.cost.unwrap_or_default());
            for (kind, tokens) in
                [("input", usage.input_tokens), ("cached", usage.cached_tokens), ("output", usage.output_tokens)]
            {
                self.add("tokens_total", Some(("kind", kind)), tokens as f64);
            }
        }
        match &event.kind {
            Kind::RunFinished(ending) => self.add("turns_total", Some(("status", ending.status.name())), 1.0),
            Kind::ToolFinished { ok, .. } => self.add("tool_calls_total", Some(("ok", &ok.to_string())), 1.0),
            Kind::Question { .. } => self.add("questions_total", None, 1.0),
            _ => {}
        }
    }

    /// In Prometheus's text format.
    pub(crate) fn render(&self) -> String {
        let (values, mut text) = (self.0.lock(), String::new());
        for (name, kind, help) in METRICS {
            let _ = writeln!(text, "# HELP longhaul_{name} {help}\n# TYPE longhaul_{name} {kind}");
            let unlabelled = BTreeMap::from_iter((!LABELLED.contains(&name)).then(|| (String::new(), 0.0)));
            for (labels, value) in values.get(name).unwrap_or(&unlabelled) {
                let _ = writeln!(text, "longhaul_{name}{labels} {value}");
            }
        }
        text
    }
}
