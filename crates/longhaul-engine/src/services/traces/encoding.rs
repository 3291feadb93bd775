//! Spans in OTLP's protobuf form.

use longhaul_core::ids::RunId;
use longhaul_core::views::Span;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{self as otlp, span::SpanKind, status::StatusCode};
use prost::Message;
use serde_json::Value;

use super::variables;

const TRACE_ID_BYTES: usize = 16;
const SPAN_ID_BYTES: usize = 8;
const NANOSECONDS_PER_MILLISECOND: u64 = 1_000_000;

/// The body of a request that exports `spans`. What was said, read and written is in it only `with_content`.
pub(super) fn request_body(run: &RunId, spans: Vec<Span>, with_content: bool) -> Vec<u8> {
    let spans = spans.into_iter().map(|span| encode_span(run, span, with_content)).collect();
    let scope = InstrumentationScope {
        name: "longhaul".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        ..Default::default()
    };
    let scope_spans = vec![otlp::ScopeSpans { scope: Some(scope), spans, ..Default::default() }];

    let attributes = variables::resource().into_iter().map(|(key, text)| attribute(key, Value::String(text))).collect();
    let resource = Some(Resource { attributes, ..Default::default() });
    let resource_spans = vec![otlp::ResourceSpans { resource, scope_spans, ..Default::default() }];
    ExportTraceServiceRequest { resource_spans }.encode_to_vec()
}

fn encode_span(run: &RunId, span: Span, with_content: bool) -> otlp::Span {
    let mut attributes = Vec::new();
    for (key, value) in span.attributes {
        attributes.push(attribute(key, value));
    }
    if with_content {
        for (key, text) in span.content {
            attributes.push(attribute(key, Value::String(text)));
        }
    }
    attributes.push(attribute("gen_ai.conversation.id".to_owned(), Value::String(run.to_string())));

    let kind = if span.is_client { SpanKind::Client } else { SpanKind::Internal };
    let status =
        if span.failed { Some(otlp::Status { code: StatusCode::Error.into(), ..Default::default() }) } else { None };
    otlp::Span {
        trace_id: trace_id(run),
        span_id: span_id(run, span.id),
        parent_span_id: span.parent.map(|parent| span_id(run, parent)).unwrap_or_default(),
        name: span.name,
        kind: kind.into(),
        start_time_unix_nano: span.start.unsigned_abs() * NANOSECONDS_PER_MILLISECOND,
        end_time_unix_nano: span.end.unsigned_abs() * NANOSECONDS_PER_MILLISECOND,
        attributes,
        status,
        ..Default::default()
    }
}

/// Ids are hashes, so that every process which exports a run gives the same ones.
fn trace_id(run: &RunId) -> Vec<u8> {
    blake3::hash(run.as_bytes()).as_bytes()[..TRACE_ID_BYTES].to_vec()
}

fn span_id(run: &RunId, span: u64) -> Vec<u8> {
    blake3::hash(format!("{run} {span}").as_bytes()).as_bytes()[..SPAN_ID_BYTES].to_vec()
}

fn attribute(key: String, value: Value) -> KeyValue {
    let value = match value {
        Value::String(text) => any_value::Value::StringValue(text),
        number => match number.as_i64() {
            Some(integer) => any_value::Value::IntValue(integer),
            None => any_value::Value::DoubleValue(number.as_f64().unwrap_or_default()),
        },
    };
    KeyValue { key, value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}
