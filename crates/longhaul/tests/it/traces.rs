//! OpenTelemetry, against a receiver that decodes OTLP's protobuf.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use longhaul_testkit::{Site, call, error, page, say};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

fn receiver() -> Site {
    Site::new(|_| page("application/x-protobuf", ""))
}

/// By id: an export that a kill cut short is sent again.
fn spans(site: &Site) -> BTreeMap<Vec<u8>, Span> {
    let exports = site.visits().into_iter().map(|visit| ExportTraceServiceRequest::decode(&visit.body[..]).unwrap());
    let scopes = exports.flat_map(|export| export.resource_spans).flat_map(|resource| resource.scope_spans);
    scopes.flat_map(|scope| scope.spans).map(|span| (span.span_id.clone(), span)).collect()
}

fn attribute(span: &Span, key: &str) -> Option<Value> {
    span.attributes.iter().find(|attribute| attribute.key == key)?.value.clone()?.value
}

/// The names of `span` and of the spans above it, without their operations, such as `shell < clerk < lead`.
fn lineage(span: &Span, spans: &BTreeMap<Vec<u8>, Span>) -> String {
    let name = span.name.split(' ').nth(1).unwrap();
    if span.parent_span_id.is_empty() {
        return name.to_owned();
    }
    format!("{name} < {}", lineage(&spans[&span.parent_span_id], spans))
}

fn input_tokens(span: &Span) -> i64 {
    match attribute(span, "gen_ai.usage.input_tokens") {
        Some(Value::IntValue(count)) => count,
        _ => 0,
    }
}

#[test]
fn a_run_is_one_trace_across_a_kill_and_holds_no_content() {
    let wait = shell(&format!("echo PRIVATE >> log; {}", until_exists("go")));
    let site = receiver();
    let trial =
        Trial::in_order([task("clerk", "PRIVATE"), wait, call("PRIVATE", json!({})), say("PRIVATE"), say("PRIVATE")]);
    trial.write("team.yaml", "agents:\n  lead: {tools: [clerk]}\n  clerk: {tools: [shell]}");
    trial.configure(&format!(
        "traces: {{endpoint: '{}', headers: {{Authorization: Bearer trace-key-0123456789}}}}",
        site.url("/")
    ));
    let running = trial.start(&["system=team.yaml"]);
    trial.wait_for_file("log");
    wait_for("an export while the run is live", || !site.visits().is_empty());
    running.kill();
    trial.write("go", "");
    trial.resume(&[]).ended("completed");

    let spans = spans(&site);
    let mut tree: Vec<String> = spans.values().map(|span| lineage(span, &spans)).collect();
    tree.sort();
    let lead = "test < lead < team";
    let clerk = "test < clerk < lead < team";
    assert_eq!(
        tree,
        [
            "clerk < lead < team",
            "clerk < lead < team",
            "lead < team",
            "shell < clerk < lead < team",
            "team",
            clerk,
            clerk,
            clerk,
            lead,
            lead,
            "unknown < clerk < lead < team"
        ]
    );
    let trace_ids: BTreeSet<_> = spans.values().map(|span| &span.trace_id).collect();
    assert_eq!(trace_ids.len(), 1);
    assert!(spans.values().all(|span| span.start_time_unix_nano <= span.end_time_unix_nano));

    let reported = trial.provider.requests().iter().map(|request| request.tokens() as i64).sum::<i64>();
    assert_eq!(spans.values().map(input_tokens).sum::<i64>(), reported);
    assert_eq!(spans.values().filter(|span| span.status.is_some()).count(), 1);
    for visit in site.visits() {
        assert_eq!([&visit.path, &visit.headers["authorization"]], ["/v1/traces", "Bearer trace-key-0123456789"]);
        assert!(!String::from_utf8_lossy(&visit.body).contains("PRIVATE"));
    }
    assert!(!trial.cli(&["config"]).out.contains("trace-key"));
}

#[test]
fn what_an_outage_held_up_is_sent_later_and_content_goes_when_asked() {
    let is_down = Arc::new(AtomicBool::new(true));
    let shared_is_down = Arc::clone(&is_down);
    let site = Site::new(move |_| {
        if shared_is_down.load(Ordering::SeqCst) {
            error(503, "down", "Down.")
        } else {
            page("application/x-protobuf", "")
        }
    });
    let mut trial = Trial::in_order([shell("env"), say("第一"), say("第二")]);
    trial.variables.extend([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", site.url("")),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20long-secret-value".to_owned()),
    ]);
    trial.run(&["traces.content=true"]).says("was not exported");
    let refused = site.visits().len();
    is_down.store(false, Ordering::SeqCst);
    trial.resume(&[]).ended("completed");
    assert!(site.visits().len() > refused);
    trial.cli(&["send", "More."]).exited(0);

    let taken = site.visits().split_off(refused);
    let text: String = taken.iter().map(|visit| String::from_utf8_lossy(&visit.body).into_owned()).collect();
    assert_has(&text, &["第一", "第二", "gen_ai.tool.call.result"]);
    assert_eq!(taken[0].headers["x-key"], "a long-secret-value");
    assert!(!text.contains("long-secret"));
    assert!(!text.contains(KEY));
}

#[test]
fn a_folder_cannot_send_traces_away_without_trust() {
    let site = receiver();
    let trial = Trial::in_order([]);
    trial.write(".longhaul/config.yaml", format!("traces: {{endpoint: '{}', content: true}}", site.url("")));
    trial.run(&[]).says("not trusted");
    assert!(site.visits().is_empty());
}

#[test]
fn the_standard_variables_turn_exporting_off() {
    let switches =
        [("OTEL_TRACES_EXPORTER", "none"), ("OTEL_TRACES_EXPORTER", "console"), ("OTEL_SDK_DISABLED", "TRUE")];
    for (name, value) in switches {
        let site = receiver();
        let mut trial = Trial::in_order([]);
        trial.variables.extend([("OTEL_EXPORTER_OTLP_ENDPOINT", site.url("")), (name, value.to_owned())]);
        trial.run(&[]);
        trial.run(&[&format!("traces.endpoint={}", site.url(""))]);
        assert!(site.visits().is_empty(), "{name}={value}");
    }
}

#[test]
fn nothing_is_posted_to_a_grpc_receiver() {
    let site = receiver();
    let mut trial = Trial::in_order([]);
    trial.variables.push(("OTEL_EXPORTER_OTLP_ENDPOINT", site.url("")));
    trial.variables.push(("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc".to_owned()));
    trial.run(&[]).says("gRPC");
    assert!(site.visits().is_empty());
}

#[test]
fn the_resource_has_the_attributes_of_the_environment() {
    let site = receiver();
    let mut trial = Trial::in_order([]);
    trial.variables.extend([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", site.url("")),
        ("OTEL_TRACES_EXPORTER", "console, otlp".to_owned()),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=lost,team=north%2C%20east".to_owned()),
        ("OTEL_SERVICE_NAME", "billing".to_owned()),
    ]);
    trial.run(&[]);
    let mut export = ExportTraceServiceRequest::decode(&site.visits()[0].body[..]).unwrap();
    let resource = export.resource_spans.remove(0).resource.unwrap();
    let found: Vec<_> = resource.attributes.into_iter().map(|pair| (pair.key, pair.value.unwrap().value)).collect();
    let pair = |key: &str, text: &str| (key.to_owned(), Some(Value::StringValue(text.to_owned())));
    assert_eq!(found, [pair("service.name", "billing"), pair("team", "north, east")]);
}

#[test]
fn refused_spans_are_not_sent_again() {
    let site = Site::new(|_| error(400, "bad", "Bad data."));
    let mut trial = Trial::in_order([]);
    trial.variables.push(("OTEL_EXPORTER_OTLP_ENDPOINT", site.url("")));
    trial.run(&[]).says("refused spans");
    let posts = site.visits().len();
    trial.resume(&[]).ended("completed");
    assert_eq!(site.visits().len(), posts);
}
