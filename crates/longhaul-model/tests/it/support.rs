//! What the tests share: a model on a scripted provider, a small prompt, and ways to ask.

use std::collections::{BTreeMap, HashMap};

use longhaul_core::message::{Message, Prompt, Purpose, Reply, ToolSpec};
use longhaul_core::settings::{Catalogue, Layers, Source};
use longhaul_model::{Completion, Delta, Model, ModelError, Request};
use longhaul_testkit::Provider;
use serde_json::{Value, json};

pub(crate) const APIS: [&str; 3] = ["chat", "responses", "anthropic"];

/// A model at `provider`, with more of its settings given as `KEY=VALUE`.
pub(crate) fn model(provider: &Provider, settings: &[&str]) -> Model {
    let base_url = format!("base_url={}", provider.url());
    let defaults = ["id=test", "api_key=sk-test", base_url.as_str()];
    let flags: Vec<String> = defaults.iter().chain(settings).map(|flag| format!("model.{flag}")).collect();
    let mut layers = Layers::default();
    layers.add_flags(&flags).unwrap();

    let profile = Catalogue::built_in().resolve(&layers.settings().unwrap(), &BTreeMap::new(), "default").unwrap();
    let Source::Server(address) = profile.source.clone() else { panic!("not a server") };
    Model::at(address, profile).unwrap()
}

pub(crate) fn tool(name: &str, parameters: Value) -> ToolSpec {
    ToolSpec { name: name.to_owned(), description: "Does it.".to_owned(), parameters }
}

pub(crate) fn prompt() -> Prompt {
    let tools = [tool("grep", json!({"type": "object", "properties": {"pattern": {"type": "string"}}}))];
    Prompt {
        system: "Work.".into(),
        tools: tools.into(),
        messages: vec![Message::user("Go.")],
        lineage: "first".into(),
        ..Prompt::default()
    }
}

/// The prompt after `reply`, with a result for each of its calls.
pub(crate) fn prompt_after(reply: &Reply) -> Prompt {
    let mut next = prompt();
    next.messages.push(Message::Assistant(reply.clone()));
    for call in &reply.calls {
        let call_id = call.id.clone();
        next.messages.push(Message::Tool { call_id, text: "found".into(), is_error: false, images: vec![] });
    }
    next
}

/// The outcome, and the text that was shown while the reply arrived.
pub(crate) async fn ask_and_show(model: &Model, prompt: &Prompt) -> (Result<Completion, ModelError>, String) {
    let images = HashMap::from([("picture".to_owned(), b"PNG".to_vec())]);
    let request = Request {
        purpose: Purpose::Act,
        run: "r1",
        agent: "助手",
        step: 0,
        prompt,
        images: &images,
        style: Default::default(),
        text_only: false,
        reply_room: 4000,
    };
    let mut shown = String::new();
    let mut show = |delta: Delta<'_>| {
        if let Delta::Text(text) = delta {
            shown.push_str(text);
        }
    };
    let outcome = model.complete(&request, &mut show).await;
    (outcome, shown)
}

pub(crate) async fn ask(model: &Model, prompt: &Prompt) -> Result<Completion, ModelError> {
    ask_and_show(model, prompt).await.0
}

/// What a client with these settings makes of one reply.
pub(crate) async fn complete_with(reply: longhaul_testkit::Reply, settings: &[&str]) -> Result<Completion, ModelError> {
    let provider = Provider::in_order([reply]);
    ask(&model(&provider, settings), &prompt()).await
}

pub(crate) fn calls_of(completion: &Completion) -> Value {
    completion.reply.calls.iter().map(|call| json!([call.name, call.arguments])).collect()
}
