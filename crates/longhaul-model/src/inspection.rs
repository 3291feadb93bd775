//! Asks a server that people run themselves what it knows of its model: llama.cpp, Ollama, LM Studio or vLLM.

use std::sync::LazyLock;
use std::time::Duration;

use longhaul_core::assessment::ServerReport;
use regex::Regex;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};

use crate::server::Server;

const PATIENCE: Duration = Duration::from_secs(5);
/// For Ollama to read a large model from a slow disk.
const LOADING_TIME: Duration = Duration::from_secs(300);
const MOST_BYTES: usize = 8 << 20;

/// What came of asking.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inspection {
    /// The server is not up, or is still loading.
    Unanswered,
    /// It will say more once the model has been used.
    Partial(ServerReport),
    Whole(ServerReport),
}

pub(crate) async fn inspect(server: &Server) -> Inspection {
    let Some(listing) = ask(server.client().get(server.address().endpoint("models"))).await else {
        return Inspection::Unanswered;
    };
    let models = listing["data"].as_array().map_or(&[][..], Vec::as_slice);
    let named = models.iter().find(|model| model["id"] == server.id());
    // A server with one model answers to any name.
    let listed = named.or(models.first().filter(|_| models.len() == 1)).unwrap_or(&Value::Null);
    match listed["owned_by"].as_str() {
        Some("vllm" | "sglang") => Inspection::Whole(vllm(server, listed)),
        Some("organization_owner") => lm_studio(server).await,
        _ => {
            let (props, running) = tokio::join!(props(server), get(server, "api/ps"));
            if running["models"].is_array() {
                ollama(server, running).await
            } else {
                Inspection::Whole(llama_cpp(server, listed, &props))
            }
        }
    }
}

/// `None` if there was no answer, and null if the answer was not JSON or was a refusal.
async fn ask(request: RequestBuilder) -> Option<Value> {
    let mut response = match request.timeout(PATIENCE).send().await {
        Err(error) if error.is_connect() => return None,
        Err(_) => return Some(Value::Null),
        Ok(response) if response.status() == StatusCode::SERVICE_UNAVAILABLE => return None,
        Ok(response) if !response.status().is_success() => return Some(Value::Null),
        Ok(response) => response,
    };
    let mut body = Vec::new();
    while body.len() < MOST_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    Some(serde_json::from_slice(&body).unwrap_or_default())
}

async fn get(server: &Server, path: &str) -> Value {
    ask(server.client().get(server.address().beside(path))).await.unwrap_or_default()
}

/// A request of Ollama's own API about the model.
fn post(server: &Server, path: &str) -> RequestBuilder {
    let request = server.client().post(server.address().beside(path));
    request.header("content-type", "application/json").body(json!({"model": server.id()}).to_string())
}

async fn props(server: &Server) -> Value {
    let mut url = server.address().beside("props");
    // A llama.cpp server with several models needs the name, and any other passes over it.
    url.query_pairs_mut().append_pair("model", server.id());
    ask(server.client().get(url)).await.unwrap_or_default()
}

/// Any server that is none of the four comes here too, and has nothing to report.
fn llama_cpp(server: &Server, listed: &Value, props: &Value) -> ServerReport {
    let is_llama_cpp = listed["owned_by"] == "llamacpp" || props["default_generation_settings"].is_object();
    let by_name = || parameters_in(listed["id"].as_str()?).filter(|_| listed["owned_by"] == "llamacpp");
    ServerReport {
        parameters: count(&listed["meta"]["n_params"]).or_else(by_name),
        parses_calls: props["chat_template_caps"]["supports_tool_calls"].as_bool(),
        window: count(&props["default_generation_settings"]["n_ctx"]).or(count(&listed["meta"]["n_ctx"])),
        is_on_this_machine: is_llama_cpp && server.address().is_loopback(),
    }
}

/// It gives no size, but its models are named as on the hub, where the name has one.
fn vllm(server: &Server, listed: &Value) -> ServerReport {
    let parameters = ["root", "id"].iter().find_map(|field| parameters_in(listed[field].as_str()?));
    let is_on_this_machine = server.address().is_loopback();
    ServerReport { parameters, parses_calls: None, window: count(&listed["max_model_len"]), is_on_this_machine }
}

async fn lm_studio(server: &Server) -> Inspection {
    let listing = get(server, "api/v1/models").await;
    let instance = |model: &Value| {
        let mut instances = model["loaded_instances"].as_array().into_iter().flatten();
        instances.find(|instance| instance["id"] == server.id() || model["key"] == server.id()).cloned()
    };
    let mut models = listing["models"].as_array().into_iter().flatten();
    let model = models.find(|model| model["key"] == server.id() || instance(model).is_some()).unwrap_or(&Value::Null);
    until_loaded(ServerReport {
        parameters: model["params_string"].as_str().and_then(parameters_in).or_else(|| parameters_in(server.id())),
        parses_calls: model["capabilities"]["trained_for_tool_use"].as_bool(),
        window: instance(model).and_then(|instance| count(&instance["config"]["context_length"])),
        is_on_this_machine: server.address().is_loopback(),
    })
}

/// Ollama drops the start of a prompt that is too long without a word, and names the window only of a loaded model.
async fn ollama(server: &Server, mut running: Value) -> Inspection {
    let shown = ask(post(server, "api/show")).await.unwrap_or_default();
    let own_entry = |running: &Value| {
        let names = [server.id().to_owned(), format!("{}:latest", server.id())];
        let is_own = |model: &&Value| {
            names.iter().any(|name| model["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name)))
        };
        running["models"].as_array()?.iter().find(is_own).cloned()
    };
    let is_remote = shown.get("remote_host").is_some();
    if own_entry(&running).is_none() && !shown.is_null() && !is_remote {
        // With no prompt, this only loads the model. If it fails, the first real request says why.
        let _ = post(server, "api/generate").timeout(LOADING_TIME).send().await;
        running = get(server, "api/ps").await;
    }
    let entry = own_entry(&running).unwrap_or_default();
    let stated_size =
        [&shown, &entry].iter().find_map(|about| parameters_in(about["details"]["parameter_size"].as_str()?));
    until_loaded(ServerReport {
        parameters: count(&shown["model_info"]["general.parameter_count"]).or(stated_size),
        parses_calls: shown["capabilities"]
            .as_array()
            .map(|capabilities| capabilities.iter().any(|name| name == "tools")),
        window: count(&entry["context_length"]),
        is_on_this_machine: !is_remote && server.address().is_loopback(),
    })
}

fn until_loaded(report: ServerReport) -> Inspection {
    if report.window.is_some() { Inspection::Whole(report) } else { Inspection::Partial(report) }
}

/// Servers send 0 for what they do not know.
fn count(value: &Value) -> Option<u64> {
    value.as_u64().filter(|count| *count > 0)
}

/// The size in a name such as `Qwen3-8B`, `26B-A4B`, `8x7b` or `135M`.
fn parameters_in(name: &str) -> Option<u64> {
    static SIZE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(?:^|[^a-z0-9.])(?:([0-9]+)x)?([0-9]+(?:\.[0-9]+)?)([mbt])(?:$|[^a-z0-9])")
            .expect("valid pattern")
    });
    let size = |found: regex::Captures<'_>| {
        let experts = found.get(1).map_or(Some(1.0), |experts| experts.as_str().parse().ok())?;
        let unit = match found[3].to_ascii_lowercase().as_str() {
            "m" => 1e6,
            "b" => 1e9,
            _ => 1e12,
        };
        Some((experts * found[2].parse::<f64>().ok()? * unit) as u64)
    };
    // A smaller figure is that of the active parameters. One of a few million is a window, as in `Instruct-1M`.
    SIZE.captures_iter(name).filter_map(size).max().filter(|parameters| *parameters >= 50_000_000)
}
