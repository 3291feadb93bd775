//! Sends a run's spans to an OTLP receiver.
//!
//! They are read from the journal, from where the last export left off, so a crash or an outage loses none.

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

use crate::Config;
use crate::member::Home;

const EVERY: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Exporter {
    url: String,
    headers: Vec<(String, String)>,
    with_content: bool,
    /// Made at the first export, off the path to the run's first request.
    client: OnceCell<reqwest::Client>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("OTEL_{name}")).ok().filter(|value| !value.trim().is_empty())
}

impl Exporter {
    /// `None` for a server's member, and unless the settings or OpenTelemetry's variables name a receiver.
    pub(crate) fn new(config: &Config) -> Option<Self> {
        let settings = config.tenancy.is_none().then_some(&config.settings.traces)?;
        let own = settings.headers.iter().map(|(name, value)| (name.clone(), value.expose().to_owned()));
        let (url, headers) = if let Some(base) = &settings.endpoint {
            (
                format!("{}/v1/traces", base.to_string().trim_end_matches('/').trim_end_matches("/v1/traces")),
                own.collect(),
            )
        } else if variable("SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return None;
        } else {
            let general = || Some(format!("{}/v1/traces", variable("EXPORTER_OTLP_ENDPOINT")?.trim_end_matches('/')));
            let listed = variable("EXPORTER_OTLP_TRACES_HEADERS")
                .or_else(|| variable("EXPORTER_OTLP_HEADERS"))
                .unwrap_or_default();
            let decoded =
                |text: &str| percent_encoding::percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
            let given = listed
                .split(',')
                .filter_map(|pair| pair.split_once('='))
                .map(|(name, value)| (decoded(name), decoded(value)));
            (variable("EXPORTER_OTLP_TRACES_ENDPOINT").or_else(general)?, given.chain(own).collect())
        };
        Some(Self { url, headers, with_content: settings.content, client: OnceCell::new() })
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
                // A redirect would take the headers and the content along.
                let build = async || reqwest::Client::builder().redirect(reqwest::redirect::Policy::limited(0)).build();
                let client = self.client.get_or_try_init(build).await?;
                let request = client.post(&self.url).timeout(TIMEOUT).header("content-type", "application/x-protobuf");
                let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
                let sent = request.body(envelope(spans).encode_to_vec()).send().await;
                sent.and_then(reqwest::Response::error_for_status).map_err(reqwest::Error::without_url)?;
            }
            seq = last.seq;
            store.store_view(run, seq, &trace).await?;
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
    let service =
        attribute(("service.name".to_owned(), variable("SERVICE_NAME").unwrap_or("longhaul".to_owned()).into()));
    let scope = InstrumentationScope {
        name: "longhaul".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        ..Default::default()
    };
    let scope_spans = vec![otlp::ScopeSpans { scope: Some(scope), spans, ..Default::default() }];
    let resource = Some(Resource { attributes: vec![service], ..Default::default() });
    ExportTraceServiceRequest {
        resource_spans: vec![otlp::ResourceSpans { resource, scope_spans, ..Default::default() }],
    }
}
