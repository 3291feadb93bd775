//! OpenTelemetry's standard environment variables.

use std::collections::BTreeMap;
use std::sync::Once;

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var(format!("OTEL_{name}")).ok()?;
    let value = value.trim();
    if value.is_empty() { None } else { Some(value.to_owned()) }
}

/// An option of the OTLP exporter: the one for traces, or else the one for all signals.
fn exporter_option(name: &str) -> Option<String> {
    variable(&format!("EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("EXPORTER_OTLP_{name}")))
}

/// Reads `NAME=VALUE` pairs that are percent-encoded and joined by commas.
fn pairs(list: &str) -> Vec<(String, String)> {
    let decode = |text: &str| percent_encoding::percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    list.split(',').filter_map(|pair| pair.split_once('=')).map(|(name, value)| (decode(name), decode(value))).collect()
}

/// Whether the environment forbids exporting over OTLP, whatever names the receiver.
pub(super) fn is_turned_off() -> bool {
    if variable("SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return true;
    }
    match variable("TRACES_EXPORTER") {
        Some(exporters) => !exporters.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
        None => false,
    }
}

/// Where spans are posted. `None` if no receiver is named, or if it speaks gRPC.
pub(super) fn url() -> Option<String> {
    static WARNING: Once = Once::new();
    let url = match variable("EXPORTER_OTLP_TRACES_ENDPOINT") {
        Some(whole) => whole,
        None => format!("{}/v1/traces", variable("EXPORTER_OTLP_ENDPOINT")?.trim_end_matches('/')),
    };
    if exporter_option("PROTOCOL").is_some_and(|protocol| protocol.eq_ignore_ascii_case("grpc")) {
        WARNING.call_once(|| {
            eprintln!(
                "No traces are exported: OpenTelemetry's variables ask for gRPC, and Longhaul sends only over HTTP. \
                 Set traces.endpoint to the receiver's HTTP address, which is usually at port 4318."
            );
        });
        return None;
    }
    Some(url)
}

pub(super) fn headers() -> Vec<(String, String)> {
    pairs(&exporter_option("HEADERS").unwrap_or_default())
}

/// The attributes that say where the spans come from.
pub(super) fn resource() -> BTreeMap<String, String> {
    let mut attributes = BTreeMap::from([("service.name".to_owned(), "longhaul".to_owned())]);
    attributes.extend(pairs(&variable("RESOURCE_ATTRIBUTES").unwrap_or_default()));
    if let Some(name) = variable("SERVICE_NAME") {
        attributes.insert("service.name".to_owned(), name);
    }
    attributes
}
