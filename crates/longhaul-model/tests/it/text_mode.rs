//! Tool calls written as text.

use longhaul_model::ModelError;
use longhaul_testkit::{Provider, error, say};
use serde_json::json;

use crate::support::*;

const CALL: &str = r#"{"say": "Looking.", "calls": [{"tool": "grep", "arguments": {"pattern": "}"}}]}"#;

#[tokio::test]
async fn calls_are_read_from_the_start_of_a_reply_and_from_nowhere_else() {
    let forms = [
        CALL.to_owned(),
        format!("```json\n{CALL}\n```\n<result>made up</result>"),
        format!("<think>{{\"say\": \"a draft\"}}</think>{CALL}"),
        r#"{"tool": "grep", "arguments": {"pattern": "}"}}"#.to_owned(),
    ];
    for text in forms {
        let completion = complete_with(say(&text), &["tool_mode=text"]).await.unwrap();
        assert_eq!(calls_of(&completion), json!([["grep", {"pattern": "}"}]]), "{text}");
    }
    for text in ["It is 7.", r#"{"say": "It is 7.", "calls": []}"#] {
        let reply = complete_with(say(text), &["tool_mode=text"]).await.unwrap().reply;
        assert_eq!(reply.text, "It is 7.");
        assert!(reply.calls.is_empty());
    }

    let quoted = format!("You could send this:\n```json\n{CALL}\n```");
    let reply = complete_with(say(&quoted), &["tool_mode=text"]).await.unwrap().reply;
    assert_eq!(reply.text, quoted);
    assert!(reply.calls.is_empty());

    let broken = complete_with(say(&CALL[..60]), &["tool_mode=text"]).await.unwrap().reply;
    assert!(broken.calls[0].malformed.is_some());
}

#[tokio::test]
async fn a_server_without_tools_gets_them_in_the_prompt_and_a_schema_if_it_takes_one() {
    let provider = Provider::in_order([
        error(400, "", "gemma does not support tools"),
        say(CALL),
        error(400, "", "response_format is unavailable"),
    ]);
    let model = model(&provider, &[]);
    assert!(matches!(ask(&model, &prompt()).await, Err(ModelError::Adapted(_))));
    let next = prompt_after(&ask(&model, &prompt()).await.unwrap().reply);
    assert!(matches!(ask(&model, &next).await, Err(ModelError::Adapted(_))));
    ask(&model, &next).await.unwrap();

    let requests = provider.requests();
    let names = "/response_format/json_schema/schema/properties/calls/items/anyOf/0/properties/tool/const";
    assert_eq!(requests[1].body.pointer(names), Some(&json!("grep")));
    let last = &requests[3];
    assert!(last.body.get("tools").is_none() && last.body.get("response_format").is_none());
    assert!(last.messages[0].text.contains("- grep: Does it."));
    assert_eq!(last.messages[3].text, "<result tool=\"grep\">\nfound\n</result>");
}

#[tokio::test]
async fn a_reply_of_many_false_starts_is_read_in_linear_time() {
    let text = r#"{"a" "#.repeat(50_000);
    let start = std::time::Instant::now();
    assert_eq!(complete_with(say(&text), &["tool_mode=text"]).await.unwrap().reply.text, text.trim());
    assert!(start.elapsed().as_secs() < 100);
}
