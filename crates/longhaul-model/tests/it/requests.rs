//! What is sent: reasoning, cache marks, images, and what changes after a refusal.

use longhaul_core::message::{Image, Message, Prompt};
use longhaul_model::ModelError;
use longhaul_testkit::{Provider, Reply, call, chunk, error, say, sse};
use serde_json::{Value, json};

use crate::support::*;

fn grep_call() -> Value {
    chunk(json!({"tool_calls": [{"id": "c1", "function": {"name": "grep", "arguments": "{}"}}]}), None)
}

/// The body of the request that follows `first`, with `change` made to its prompt.
async fn follow_up(first: Reply, settings: &[&str], change: impl FnOnce(&mut Prompt)) -> Value {
    let provider = Provider::in_order([first]);
    let model = model(&provider, settings);
    let mut next = prompt_after(&ask(&model, &prompt()).await.unwrap().reply);
    change(&mut next);
    ask(&model, &next).await.unwrap();
    provider.requests().pop().unwrap().body
}

#[tokio::test]
async fn chat_reasoning_goes_back_in_the_field_it_came_in() {
    for field in ["reasoning_content", "reasoning"] {
        let first = sse([
            chunk(json!({field: "Let me "}), None),
            chunk(json!({field: "look."}), None),
            grep_call(),
            json!("[DONE]"),
        ]);
        let body = follow_up(first, &[], |next| next.lineage = "after a checkpoint".into()).await;
        assert_eq!(body["messages"][2][field], "Let me look.");
    }

    let detail = |fields: Value| chunk(json!({"reasoning_details": [fields]}), None);
    let pieces = [
        json!({"type": "reasoning.text", "index": 0, "text": "a"}),
        json!({"type": "reasoning.text", "index": 0, "text": "b", "signature": "s"}),
    ];
    let first = sse(pieces.map(detail).into_iter().chain([grep_call(), json!("[DONE]")]));
    let body = follow_up(first, &[], |_| {}).await;
    assert_eq!(
        body["messages"][2]["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}])
    );

    let body = follow_up(call("grep", json!({})), &["dialect=kimi"], |_| {}).await;
    assert_eq!(body["messages"][2]["reasoning_content"], " ");
}

#[tokio::test]
async fn gemini_gets_its_signature_back() {
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    let first = sse([grep_call(), chunk(json!({"tool_calls": [{"extra_content": extra}]}), Some("stop"))]);
    let body = follow_up(first, &["dialect=gemini"], |_| {}).await;
    assert_eq!(body["messages"][2]["tool_calls"][0]["extra_content"], extra);
}

#[tokio::test]
async fn reasoning_that_needs_a_signature_goes_back_only_with_one() {
    let text = |index: u8, format: &str, signature: Option<&str>| {
        json!({
            "type": "reasoning.text",
            "index": index,
            "format": format,
            "text": "Hm.",
            "signature": signature,
        })
    };
    let signed = text(1, "anthropic-claude-v1", Some("s"));
    let needs_none = text(2, "unknown", None);
    let details = json!({"reasoning_details": [text(0, "anthropic-claude-v1", None), signed, needs_none]});
    let body = follow_up(sse([chunk(details, None), grep_call(), json!("[DONE]")]), &[], |_| {}).await;
    assert_eq!(body["messages"][2]["reasoning_details"], json!([signed, needs_none]));
}

#[tokio::test]
async fn a_signature_that_gemini_refuses_is_not_sent_again() {
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    let first = sse([grep_call(), chunk(json!({"tool_calls": [{"extra_content": extra}]}), Some("stop"))]);
    let provider = Provider::in_order([first, error(400, "", "Corrupted thought signature.")]);
    let model = model(&provider, &["dialect=gemini"]);
    let next = prompt_after(&ask(&model, &prompt()).await.unwrap().reply);
    assert!(matches!(ask(&model, &next).await, Err(ModelError::Adapted(_))));
    ask(&model, &next).await.unwrap();
    let sent = provider.requests()[2].body.to_string();
    assert!(!sent.contains("c2ln") && sent.contains("skip_thought_signature_validator"), "{sent}");
}

#[tokio::test]
async fn a_model_that_needs_the_responses_api_gets_it_unless_a_setting_names_another() {
    let provider = Provider::new(|request| match request.endpoint.as_str() {
        "responses" => say("fine"),
        _ => error(400, "", "Tools and reasoning_effort do not go together here: use /v1/responses."),
    });
    let prompt = prompt();
    let free = model(&provider, &["reasoning_effort=high"]);
    assert!(matches!(ask(&free, &prompt).await, Err(ModelError::Adapted(change)) if change.contains("Responses API")));
    assert_eq!(ask(&free, &prompt).await.unwrap().reply.text, "fine");
    let body = provider.requests().remove(1).body;
    assert_eq!([&body["tools"][0]["name"], &body["reasoning"]["effort"]], ["grep", "high"]);

    let bound = model(&provider, &["api=chat"]);
    assert!(matches!(ask(&bound, &prompt).await, Err(ModelError::Rejected(_))));
}

#[tokio::test]
async fn responses_replays_only_reasoning_that_has_its_payload() {
    let sealed = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "xyz"});
    let message = json!({"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Looking."}]});
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "grep", "arguments": "{}"});
    let output = json!([{"type": "reasoning", "id": "rs_0", "summary": []}, sealed, message, call]);
    let first = sse([json!({"type": "response.completed", "response": {"output": output}})]);
    let body = follow_up(first, &["api=responses"], |_| {}).await;

    assert_eq!(body["store"], json!(false));
    assert_eq!(body["include"], json!(["reasoning.encrypted_content"]));
    let content = json!([{"type": "output_text", "text": "Looking."}]);
    let said = json!({"type": "message", "role": "assistant", "content": content, "phase": "commentary"});
    let called = json!({"type": "function_call", "call_id": "c1", "name": "grep", "arguments": "{}"});
    assert_eq!(body["input"].as_array().unwrap()[1..4], [sealed, said, called]);
}

#[tokio::test]
async fn signed_thinking_is_replayed_only_while_the_history_has_just_grown() {
    let start =
        |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let first = || {
        sse([
            start(0, json!({"type": "thinking", "thinking": ""})),
            json!({"type": "content_block_delta", "index": 0, "delta": {"signature": "sig"}}),
            start(1, json!({"type": "tool_use", "id": "c1", "name": "grep"})),
            json!({"type": "message_stop"}),
        ])
    };
    let used = json!({"type": "tool_use", "id": "c1", "name": "grep", "input": {}});
    let grown = follow_up(first(), &["api=anthropic"], |_| {}).await;
    assert_eq!(
        grown["messages"][1]["content"],
        json!([{"type": "thinking", "thinking": "", "signature": "sig"}, used])
    );
    let rewritten = follow_up(first(), &["api=anthropic"], |next| next.lineage = "second".into()).await;
    assert_eq!(rewritten["messages"][1]["content"], json!([used]));
}

#[tokio::test]
async fn cache_marks_go_where_the_provider_needs_them() {
    let marks = async |settings: &[&str]| {
        let body = follow_up(call("grep", json!({})), settings, |_| {}).await;
        body.to_string().matches("cache_control").count()
    };
    assert_eq!(marks(&["api=anthropic"]).await, 3);
    assert_eq!(marks(&["api=anthropic", "cache=off"]).await, 0);
    assert_eq!(marks(&["dialect=openrouter", "id=anthropic/claude"]).await, 3);
    assert_eq!(marks(&["id=bedrock/Claude-Sonnet"]).await, 3);
    assert_eq!(marks(&["dialect=qwen", "cache=5m"]).await, 3);
    assert_eq!(marks(&[]).await, 0);
    assert_eq!(follow_up(call("grep", json!({})), &["dialect=openai"], |_| {}).await["prompt_cache_key"], "r1");
}

#[tokio::test]
async fn an_image_in_a_result_reaches_every_api() {
    let attach = |next: &mut Prompt| {
        let Some(Message::Tool { images, .. }) = next.messages.last_mut() else { panic!() };
        images.push(Image { media_type: "image/png".into(), blob: "picture".into() });
    };
    let places = [
        ("chat", "/messages/4/content/1/image_url/url", "data:image/png;base64,UE5H"),
        ("responses", "/input/2/output/1/image_url", "data:image/png;base64,UE5H"),
        ("anthropic", "/messages/2/content/0/content/1/source/data", "UE5H"),
    ];
    for (api, pointer, expected) in places {
        let api = format!("api={api}");
        assert_eq!(follow_up(call("grep", json!({})), &[&api], attach).await.pointer(pointer), Some(&json!(expected)));
        let blind = follow_up(call("grep", json!({})), &[&api, "vision=false"], attach).await.to_string();
        assert!(blind.contains("cannot see images") && !blind.contains("UE5H"));
    }
}

#[tokio::test]
async fn a_model_has_its_own_headers_body_and_tool_choice() {
    let provider = Provider::in_order([]);
    let settings = ["headers.X-Team=blue", "extra_body={top_k: 3, stream_options: null}", "tool_choice=required"];
    ask(&model(&provider, &settings), &prompt()).await.unwrap();
    let request = provider.requests().remove(0);
    assert_eq!(request.headers["x-team"], "blue");
    assert_eq!(request.headers["authorization"], "Bearer sk-test");
    assert!(request.headers["x-longhaul-agent"].is_ascii());
    assert_eq!(request.body["top_k"], json!(3));
    assert_eq!(request.body["tool_choice"], "required");
    assert!(["stream_options", "temperature", "max_tokens"].iter().all(|field| request.body.get(field).is_none()));
}

#[tokio::test]
async fn a_parameter_refused_by_name_is_renamed_or_dropped_once() {
    let provider = Provider::new(|request| {
        match ["max_tokens", "temperature"].iter().find(|name| request.body.get(name).is_some()) {
            Some(name) => error(400, "unsupported_parameter", &format!("Unsupported parameter: '{name}'")),
            None => say("fine"),
        }
    });
    let model = model(&provider, &["max_output=99", "temperature=0.2"]);
    for _ in 0..2 {
        assert!(matches!(ask(&model, &prompt()).await, Err(ModelError::Adapted(_))));
    }
    for _ in 0..2 {
        assert_eq!(ask(&model, &prompt()).await.unwrap().reply.text, "fine");
    }
    assert_eq!(provider.requests()[3].body["max_completion_tokens"], 99);
}

#[tokio::test]
async fn schemas_are_adapted_and_a_tool_that_is_still_refused_is_named_and_left_out() {
    let branch = json!({"properties": {"a": {"type": "string", "anyOf": [{"maxLength": 1}]}}});
    let either = json!({"type": "object", "required": ["gone"], "anyOf": [branch]});
    let prompt = Prompt { tools: [tool("either", either), tool("odd", json!({}))].into(), ..prompt() };
    let provider = Provider::in_order([error(400, "", "tools[1].function.parameters is not a valid schema")]);
    let model = model(&provider, &["dialect=kimi"]);
    assert!(matches!(ask(&model, &prompt).await, Err(ModelError::Adapted(change)) if change.contains("`odd`")));
    ask(&model, &prompt).await.unwrap();
    let tools = provider.requests()[1].body["tools"].clone();
    let adapted =
        json!({"type": "object", "required": [], "properties": {"a": {"anyOf": [{"maxLength": 1, "type": "string"}]}}});
    assert_eq!(tools.as_array().unwrap().len(), 1);
    assert_eq!(tools[0]["function"]["parameters"], adapted);
}
