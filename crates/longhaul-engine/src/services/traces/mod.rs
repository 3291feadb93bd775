//! Sends a run's spans to an OTLP receiver.
//!
//! They are read from the journal, from where the last export left off, so a crash or an outage loses none.

mod variables;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use longhaul_core::state::RunState;
use longhaul_core::views::{Span, Trace, View};
use longhaul_store::Store;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{self as otlp, span::SpanKind, status::StatusCode};
use prost::Message;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::config::home::Home;

const EVERY: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(10);
/// The only statuses after which OTLP lets a request be sent again.
const RETRYABLE: [u16; 4] = [429, 502, 503, 504];

pub(crate) struct Exporter {
    url: String,
    headers: Vec<(String, String)>,
    with_content: bool,
    /// Made at the first export, off the path to the run's first request.
    client: OnceCell<reqwest::Client>,
    has_reported_refusal: AtomicBool,
}

impl Exporter {
    /// `None` for a server's member, and unless the settings or OpenTelemetry's variables name a receiver.
    pub(crate) fn new(config: &Config) -> Option<Self> {
        if config.tenancy.is_some() || variables::is_turned_off() {
            return None;
        }
        let settings = &config.settings.traces;
        let (url, mut headers) = match &settings.endpoint {
            Some(endpoint) => {
                let endpoint = endpoint.to_string();
                let base = endpoint.trim_end_matches('/').trim_end_matches("/v1/traces");
                (format!("{base}/v1/traces"), Vec::new())
            }
            None => (variables::url()?, variables::headers()),
        };
        headers.extend(settings.headers.iter().map(|(name, value)| (name.clone(), value.expose().to_owned())));
        Some(Self {
            url,
            headers,
            with_content: settings.content,
            client: OnceCell::new(),
            has_reported_refusal: AtomicBool::new(false),
        })
    }

    /// For a run that has changed, or is being looked at, without a driver.
    pub(crate) async fn flush(home: &Home, store: &Store, run: &str, state: &RunState) {
        let config = home.config(&state.workspace, &state.setup.flags).ok();
        if let Some(exporter) = config.as_ref().and_then(Self::new) {
            let stopped = CancellationToken::new();
            stopped.cancel();
            exporter.follow(store.clone(), run.to_owned(), stopped).await;
        }
    }

    /// Exports what is new every few seconds, and once more when the run has `stopped`.
    pub(crate) async fn follow(self, store: Store, run: String, stopped: CancellationToken) {
        let mut has_complained = false;
        loop {
            let is_last = stopped.run_until_cancelled(tokio::time::sleep(EVERY)).await.is_none();
            if let Err(problem) = self.catch_up(&store, &run).await
                && !std::mem::replace(&mut has_complained, true)
            {
                // Not in the journal: this is not its writer, and the turn may be over.
                eprintln!("The trace of run {run} was not exported, and will be when the run is resumed: {problem}");
            }
            if is_last {
                return;
            }
        }
    }

    async fn catch_up(&self, store: &Store, run: &str) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let (mut seq, mut trace) = store.stored_view::<Trace>(run).await?;
        while let page @ [.., last] = &store.read(run, seq).await?[..] {
            page.iter().for_each(|record| trace.apply(record));
            let spans = Vec::from_iter(trace.ended.drain(..).map(|span| self.encode(run, span)));
            if !spans.is_empty() {
                self.send(run, spans).await?;
            }
            seq = last.seq;
            store.store_view(run, seq, &trace).await?;
        }
        Ok(())
    }

    /// Fails only if the spans should be sent again. Those that are refused are dropped, or they would hold up the rest.
    async fn send(&self, run: &str, spans: Vec<otlp::Span>) -> reqwest::Result<()> {
        // A redirect would take the headers and the content along.
        let build = async || reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build();
        let client = self.client.get_or_try_init(build).await?;
        let mut request = client.post(&self.url).timeout(TIMEOUT).header("content-type", "application/x-protobuf");
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let body = envelope(spans).encode_to_vec();
        let response = request.body(body).send().await.map_err(reqwest::Error::without_url)?;
        let status = response.status();
        if RETRYABLE.contains(&status.as_u16()) {
            return response.error_for_status().map(drop).map_err(reqwest::Error::without_url);
        }
        if !status.is_success() && !self.has_reported_refusal.swap(true, Ordering::Relaxed) {
            eprintln!(
                "The receiver refused spans of run {run} with status {status}, so they are dropped. \
                 Check its address and the headers."
            );
        }
        Ok(())
    }

    fn encode(&self, run: &str, span: Span) -> otlp::Span {
        let id = |id: u64| blake3::hash(format!("{run} {id}").as_bytes()).as_bytes()[..8].to_vec();
        let content = span.content.into_iter().filter(|_| self.with_content).map(|(key, text)| (key, text.into()));
        let attributes =
            span.attributes.into_iter().chain(content).chain([("gen_ai.conversation.id".to_owned(), run.into())]);
        otlp::Span {
            trace_id: blake3::hash(run.as_bytes()).as_bytes()[..16].to_vec(),
            span_id: id(span.id),
            parent_span_id: span.parent.map(id).unwrap_or_default(),
            name: span.name,
            kind: if span.is_client { SpanKind::Client } else { SpanKind::Internal }.into(),
            start_time_unix_nano: span.start.unsigned_abs() * 1_000_000,
            end_time_unix_nano: span.end.unsigned_abs() * 1_000_000,
            attributes: attributes.map(attribute).collect(),
            status: span.failed.then(|| otlp::Status { code: StatusCode::Error.into(), ..Default::default() }),
            ..Default::default()
        }
    }
}

fn attribute((key, value): (String, Value)) -> KeyValue {
    let value = match value {
        Value::String(text) => any_value::Value::StringValue(text),
        number => number
            .as_i64()
            .map_or(any_value::Value::DoubleValue(number.as_f64().unwrap_or_default()), any_value::Value::IntValue),
    };
    KeyValue { key, value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}

fn envelope(spans: Vec<otlp::Span>) -> ExportTraceServiceRequest {
    let attributes = variables::resource().into_iter().map(|(key, text)| attribute((key, text.into()))).collect();
    let scope = InstrumentationScope {
        name: "longhaul".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        ..Default::default()
    };
    let scope_spans = vec![otlp::ScopeSpans { scope: Some(scope), spans, ..Default::default() }];
    let resource = Some(Resource { attributes, ..Default::default() });
    ExportTraceServiceRequest {
        resource_spans: vec![otlp::ResourceSpans { resource, scope_spans, ..Default::default() }],
    }
}
