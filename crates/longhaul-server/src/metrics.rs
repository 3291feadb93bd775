//! Counters for Prometheus, of what this process has done since it started.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use axum::http::StatusCode;
use longhaul_core::public::{Event, Kind};
use parking_lot::Mutex;

struct Metric {
    name: &'static str,
    kind: &'static str,
    /// The name of its label, if it has one. No label's value comes from a user.
    label: Option<&'static str>,
    help: &'static str,
}

const fn counter(name: &'static str, label: Option<&'static str>, help: &'static str) -> Metric {
    Metric { name, kind: "counter", label, help }
}

const LIVE_RUNS: Metric = Metric { name: "live_runs", kind: "gauge", label: None, help: "Runs that are being driven." };
const TURNS: Metric = counter("turns_total", Some("status"), "Turns that ended or stopped, by status.");
const MODEL_REQUESTS: Metric = counter("model_requests_total", None, "Replies from models.");
const TOKENS: Metric = counter("tokens_total", Some("kind"), "Tokens, by kind. The cached ones are part of the input.");
const COST: Metric = counter("cost_dollars_total", None, "The cost of the requests whose price is known.");
const TOOL_CALLS: Metric = counter("tool_calls_total", Some("ok"), "Tool calls, by whether they succeeded.");
const QUESTIONS: Metric = counter("questions_total", None, "Approvals and questions put to people.");
const HTTP_REQUESTS: Metric = counter("http_requests_total", Some("status"), "HTTP requests, by status.");
const HTTP_SECONDS: Metric =
    counter("http_seconds_total", None, "Time until the start of the answer, over all HTTP requests.");

/// In the order in which they are shown.
const ALL: [Metric; 9] =
    [LIVE_RUNS, TURNS, MODEL_REQUESTS, TOKENS, COST, TOOL_CALLS, QUESTIONS, HTTP_REQUESTS, HTTP_SECONDS];

/// The values by metric, and then by label as it is shown, such as `{ok="true"}`.
#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<&'static str, BTreeMap<String, f64>>>);

impl Metrics {
    fn add(&self, metric: &Metric, amount: f64) {
        self.add_labelled(metric, "", amount);
    }

    fn add_labelled(&self, metric: &Metric, label_value: &str, amount: f64) {
        let label = match metric.label {
            Some(name) => format!("{{{name}=\"{label_value}\"}}"),
            None => String::new(),
        };
        let mut values = self.0.lock();
        let series = values.entry(metric.name).or_default();
        *series.entry(label).or_default() += amount;
    }

    pub(crate) fn change_live_runs(&self, change: f64) {
        self.add(&LIVE_RUNS, change);
    }

    pub(crate) fn record_response(&self, status: StatusCode, time: Duration) {
        self.add_labelled(&HTTP_REQUESTS, status.as_str(), 1.0);
        self.add(&HTTP_SECONDS, time.as_secs_f64());
    }

    pub(crate) fn record_event(&self, event: &Event) {
        if let Some(usage) = event.usage() {
            self.add(&MODEL_REQUESTS, usage.requests as f64);
            self.add(&COST, usage.cost.unwrap_or_default());
            self.add_labelled(&TOKENS, "input", usage.input_tokens as f64);
            self.add_labelled(&TOKENS, "cached", usage.cached_tokens as f64);
            self.add_labelled(&TOKENS, "output", usage.output_tokens as f64);
        }
        match &event.kind {
            Kind::RunFinished(ending) => self.add_labelled(&TURNS, ending.status.name(), 1.0),
            Kind::ToolFinished { ok, .. } => self.add_labelled(&TOOL_CALLS, &ok.to_string(), 1.0),
            Kind::Question { .. } => self.add(&QUESTIONS, 1.0),
            _ => {}
        }
    }

    /// All metrics in Prometheus's text format.
    pub(crate) fn render(&self) -> String {
        let values = self.0.lock();
        let mut text = String::new();
        for Metric { name, kind, label, help } in ALL {
            let _ = writeln!(text, "# HELP longhaul_{name} {help}\n# TYPE longhaul_{name} {kind}");
            if let Some(series) = values.get(name) {
                for (labels, value) in series {
                    let _ = writeln!(text, "longhaul_{name}{labels} {value}");
                }
            } else if label.is_none() {
                let _ = writeln!(text, "longhaul_{name} 0");
            }
        }
        text
    }
}
