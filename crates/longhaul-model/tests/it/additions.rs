//! Tools that are loaded part of the way through a prompt.

use longhaul_core::message::{Addition, Message, Prompt};
use longhaul_model::{Model, ModelError};
use longhaul_testkit::{Provider, Reply, call, error, sse};
use serde_json::json;

use crate::support::*;

const ANTHROPIC: [&str; 2] = ["api=anthropic", "dialect=anthropic"];

fn signed_call(id: &str) -> Reply {
    let thought = json!({"type": "thinking", "thinking": "", "signature": format!("signed-{id}")});
    let used = json!({"type": "tool_use", "id": id, "name": "grep", "input": {}});
    Reply::json(200, &json!({"content": [thought, used], "stop_reason": "tool_use"}))
}

/// Adds the model's next reply to `prompt`, with its results.
async fn step(model: &Model, prompt: &mut Prompt) {
    let reply = ask(model, prompt).await.unwrap().reply;
    prompt.messages.extend(prompt_after(&reply).messages.into_iter().skip(1));
}

/// The prompt after a first step that loaded the tool `draw`.
async fn loaded(model: &Model) -> Prompt {
    let mut prompt = prompt();
    step(model, &mut prompt).await;
    prompt.tools = prompt.tools.iter().cloned().chain([tool("draw", json!({}))]).collect();
    prompt.additions.push(Addition { after: prompt.messages.len(), tools: vec!["draw".to_owned()] });
    prompt
}

#[tokio::test]
async fn anthropic_gets_a_loaded_tool_in_a_system_turn_before_the_next_reply() {
    let provider = Provider::in_order([signed_call("c1"), signed_call("c2")]);
    let model = model(&provider, &[ANTHROPIC[0], ANTHROPIC[1], "cache=off"]);
    let mut prompt = loaded(&model).await;
    prompt.messages.push(Message::user("And hurry."));
    step(&model, &mut prompt).await;
    ask(&model, &prompt).await.unwrap();

    let requests = provider.requests();
    let schema = json!({"type": "object", "properties": {}});
    let definition = json!({"name": "draw", "description": "Does it.", "input_schema": schema});
    let block = json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}});
    assert!(!requests[0].headers.contains_key("anthropic-beta"));
    for request in &requests[1..] {
        assert_eq!(request.body["tools"], requests[0].body["tools"]);
        assert_eq!(request.body["messages"][3], json!({"role": "system", "content": [block]}));
        assert_eq!(request.headers["anthropic-beta"], "inline-tools-2026-09-15");
        assert!(request.body.to_string().contains("signed-c1"));
    }
    assert_eq!(requests[2].body["messages"][4]["role"], "assistant");
    assert_eq!(requests[2].body.to_string().matches("tool_addition").count(), 1);
}

#[tokio::test]
async fn once_refused_a_loaded_tool_joins_the_list_and_voids_the_thinking_before_it() {
    let refusal = error(400, "", "role 'system' is not supported on this model");
    let provider = Provider::in_order([signed_call("c1"), refusal, signed_call("c2")]);
    let model = model(&provider, &ANTHROPIC);
    let mut prompt = loaded(&model).await;
    assert!(matches!(ask(&model, &prompt).await, Err(ModelError::Adapted(_))));
    step(&model, &mut prompt).await;
    ask(&model, &prompt).await.unwrap();

    let last = provider.requests().pop().unwrap();
    let sent = last.body.to_string();
    assert_eq!(last.tools(), ["grep", "draw"]);
    assert!(!last.headers.contains_key("anthropic-beta") && !sent.contains("tool_addition"));
    assert!(!sent.contains("signed-c1") && sent.contains("signed-c2"), "{sent}");
}

#[tokio::test]
async fn openai_gets_a_loaded_tool_as_an_item_and_its_calls_keep_their_namespace() {
    let called =
        json!({"type": "function_call", "call_id": "c2", "name": "draw", "arguments": "{}", "namespace": "late"});
    let second = sse([json!({"type": "response.completed", "response": {"output": [called]}})]);
    let provider = Provider::in_order([call("grep", json!({})), second]);
    let model = model(&provider, &["api=responses", "dialect=openai"]);
    let mut prompt = loaded(&model).await;
    step(&model, &mut prompt).await;
    ask(&model, &prompt).await.unwrap();

    let requests = provider.requests();
    for request in &requests[1..] {
        let item = &request.body["input"][3];
        assert_eq!(request.tools(), ["grep"]);
        assert_eq!(
            [&item["type"], &item["role"], &item["tools"][0]["name"]],
            ["additional_tools", "developer", "draw"]
        );
    }
    assert_eq!(requests[2].body["input"][4], called);
}

#[tokio::test]
async fn other_servers_get_every_tool_in_the_list() {
    for api in APIS {
        let provider = Provider::in_order([call("grep", json!({}))]);
        let model = model(&provider, &[&format!("api={api}")]);
        let prompt = loaded(&model).await;
        ask(&model, &prompt).await.unwrap();
        assert_eq!(provider.requests()[1].tools(), ["grep", "draw"], "{api}");
    }
}
