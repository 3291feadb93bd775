//! Optional features: who is sent them, and how they are given up.

use longhaul_model::ModelError;
use longhaul_testkit::{Provider, error, say, sse};
use serde_json::{Value, json};

use crate::support::*;

const CLAUDE: [&str; 2] = ["api=anthropic", "id=claude-opus-5-5"];

async fn first_body(settings: &[&str]) -> Value {
    let provider = Provider::in_order([]);
    ask(&model(&provider, settings), &prompt()).await.unwrap();
    provider.requests().remove(0).body
}

#[tokio::test]
async fn a_call_s_arguments_are_asked_for_as_they_are_written_unless_that_is_refused() {
    let cases: [(&[&str], &str, &str); 2] = [
        (&CLAUDE, "/tools/0/eager_input_streaming", "tools.0.custom.eager_input_streaming: not permitted"),
        (&["dialect=glm"], "/tool_stream", "Unknown field tool_stream"),
    ];
    // One prompt throughout, since its list of tools is written once and kept.
    let prompt = prompt();
    for (settings, pointer, refusal) in cases {
        let provider = Provider::in_order([error(400, "", refusal)]);
        let model = model(&provider, settings);
        assert!(matches!(ask(&model, &prompt).await, Err(ModelError::Adapted(_))), "{pointer}");
        ask(&model, &prompt).await.unwrap();
        let requests = provider.requests();
        assert_eq!(requests[0].body.pointer(pointer), Some(&json!(true)));
        assert_eq!(requests[1].body.pointer(pointer), None);
        assert_eq!(requests[1].tools(), ["grep"]);
    }
    assert_eq!(first_body(&[]).await.get("tool_stream"), None);
    assert_eq!(first_body(&["api=anthropic"]).await.pointer("/tools/0/eager_input_streaming"), None);
}

#[tokio::test]
async fn claude_is_asked_for_its_notes_then_for_a_summary_then_for_neither() {
    let provider = Provider::in_order([
        error(400, "", "Unknown beta `thinking-display-updates-2026-08-18`"),
        error(400, "", "thinking.adaptive.display: not permitted"),
    ]);
    let model = model(&provider, &[CLAUDE[0], CLAUDE[1], "reasoning_effort=low", "headers.anthropic-beta=mine"]);
    for _ in 0..2 {
        assert!(matches!(ask(&model, &prompt()).await, Err(ModelError::Adapted(_))));
    }
    ask(&model, &prompt()).await.unwrap();
    let requests = provider.requests();
    assert_eq!(requests[0].body["thinking"], json!({"type": "adaptive", "display": "updates"}));
    assert_eq!(requests[0].headers["anthropic-beta"], "thinking-display-updates-2026-08-18,mine");
    assert_eq!(requests[1].body["thinking"], json!({"type": "adaptive", "display": "summarized"}));
    assert_eq!(requests[1].headers["anthropic-beta"], "mine");
    assert_eq!(requests[2].body["thinking"], json!({"type": "adaptive"}));

    // To ask an older model would turn its thinking on.
    assert_eq!(first_body(&["api=anthropic", "id=claude-haiku-4-5"]).await.get("thinking"), None);
}

#[tokio::test]
async fn claude_s_notes_are_shown_and_kept_as_text_and_go_back_as_thinking() {
    let provider = Provider::in_order([sse([
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"thinking": "Searching.", "signature": "sig"}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "id": "c1", "name": "grep"}}),
        json!({"type": "message_stop"}),
    ])]);
    let model = model(&provider, &CLAUDE);
    let (completion, shown) = ask_and_show(&model, &prompt()).await;
    let reply = completion.unwrap().reply;
    assert_eq!([shown.trim(), reply.text.trim()], ["Searching.", "Searching."]);
    ask(&model, &prompt_after(&reply)).await.unwrap();
    let thought = json!({"type": "thinking", "thinking": "Searching.", "signature": "sig"});
    let used = json!({"type": "tool_use", "id": "c1", "name": "grep", "input": {}});
    assert_eq!(provider.requests()[1].body["messages"][1]["content"], json!([thought, used]));
}

#[tokio::test]
async fn a_refusal_that_names_nothing_costs_the_features_only_if_that_helps() {
    let vague = || error(400, "1210", "Bad parameter");
    let provider = Provider::in_order([vague(), vague(), vague(), say("fine"), say("fine")]);
    let model = model(&provider, &["dialect=glm"]);
    assert!(matches!(ask(&model, &prompt()).await, Err(ModelError::Adapted(_))));
    assert!(matches!(ask(&model, &prompt()).await, Err(ModelError::Rejected(_))));
    assert!(matches!(ask(&model, &prompt()).await, Err(ModelError::Adapted(_))));
    for _ in 0..2 {
        ask(&model, &prompt()).await.unwrap();
    }
    let sent: Vec<bool> = provider.requests().iter().map(|request| request.body.get("tool_stream").is_some()).collect();
    assert_eq!(sent, [true, false, true, false, false]);
}
