//! Replies, as servers really stream them.

use std::time::Duration;

use longhaul_model::ModelError;
use longhaul_testkit::{Provider, Reply, chunk, sse};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::*;

fn call_stream(pieces: Value) -> Reply {
    let chunks = pieces.as_array().unwrap().iter().map(|piece| chunk(json!({"tool_calls": [piece]}), None));
    sse(chunks.chain([chunk(json!({}), Some("stop"))]))
}

fn piece(milliseconds: u64, text: &str) -> (Duration, Vec<u8>) {
    (Duration::from_millis(milliseconds), text.as_bytes().to_vec())
}

fn whole_answer() -> String {
    format!("data: {}\n\n", chunk(json!({"content": "late"}), Some("stop")))
}

#[tokio::test]
async fn text_parallel_calls_and_usage_arrive_on_every_api() {
    for api in APIS {
        let calls = vec![("grep".into(), r#"{"pattern":"苹果"}"#.into()), ("grep".into(), "{}".into())];
        let provider = Provider::in_order([Reply::Model { text: "两个一起".into(), calls }]);
        let (completion, shown) = ask_and_show(&model(&provider, &[&format!("api={api}")]), &prompt()).await;
        let completion = completion.unwrap();
        assert_eq!(shown, "两个一起", "{api}");
        assert_eq!(completion.reply.text, "两个一起", "{api}");
        assert_eq!(calls_of(&completion), json!([["grep", {"pattern": "苹果"}], ["grep", {}]]), "{api}");
        let usage = completion.usage.unwrap();
        let tokens = provider.requests()[0].tokens();
        assert_eq!(usage.input_tokens, tokens, "{api}");
        assert_eq!(usage.cached_tokens, tokens / 2, "{api}");
        assert_eq!(usage.output_tokens, 10, "{api}");
    }
}

#[tokio::test]
async fn calls_are_assembled_however_their_pieces_are_labelled() {
    let function = |name: Value, arguments: Value| json!({"name": name, "arguments": arguments});
    let start = function(json!("a"), json!("{\"x\":"));
    let rest = function(json!(null), json!("1}"));
    let whole = function(json!("a"), json!("{\"x\":1}"));
    let other = function(json!("a"), json!("{\"x\":2}"));
    let one = json!([["a", {"x": 1}]]);
    let two = json!([["a", {"x": 1}], ["a", {"x": 2}]]);
    let cases = [
        ("no index", json!([{"id": "c1", "function": start}, {"function": rest}]), &one),
        (
            "blank ids",
            json!([
                {"index": 0, "id": "c1", "function": start},
                {"index": 0, "id": "", "function": function(json!(""), json!("1}"))},
            ]),
            &one,
        ),
        ("no id at all", json!([{"index": 0, "function": start}, {"index": 0, "id": null, "function": rest}]), &one),
        (
            "a new id each piece",
            json!([{"index": 0, "id": "c1", "function": start}, {"index": 0, "id": "c2", "function": rest}]),
            &one,
        ),
        (
            "the name on each piece",
            json!([
                {"index": 0, "id": "c1", "function": start},
                {"index": 0, "id": "c1", "function": function(json!("a"), json!("1}"))},
            ]),
            &one,
        ),
        (
            "arguments as an object",
            json!([{"index": 0, "id": "c1", "function": function(json!("a"), json!({"x": 1}))}]),
            &one,
        ),
        (
            "arguments encoded twice",
            json!([{"id": "c1", "function": function(json!("a"), json!(json!("{\"x\":1}").to_string()))}]),
            &one,
        ),
        ("blank arguments", json!([{"id": "c1", "function": function(json!("a"), json!(""))}]), &json!([["a", {}]])),
        (
            "both at index 0",
            json!([{"index": 0, "id": "c1", "function": whole}, {"index": 0, "id": "c2", "function": other}]),
            &two,
        ),
        ("two with no labels", json!([{"function": whole}, {"function": other}]), &two),
        (
            "interleaved",
            json!([
                {"index": 0, "id": "c1", "function": start},
                {"index": 1, "id": "c2", "function": other},
                {"index": 0, "function": rest},
            ]),
            &two,
        ),
    ];
    for (case, pieces, expected) in cases {
        assert_eq!(calls_of(&complete_with(call_stream(pieces), &[]).await.unwrap()), *expected, "{case}");
    }
}

#[tokio::test]
async fn broken_arguments_are_never_repaired() {
    let too_deep = format!("{{\"a\":{}{}}}", "[".repeat(100), "]".repeat(100));
    for arguments in [r#"{"path":"a.txt"#, "not json", "[1]", too_deep.as_str()] {
        let reply = call_stream(json!([{"id": "c1", "function": {"name": "bad name!", "arguments": arguments}}]));
        let call = complete_with(reply, &[]).await.unwrap().reply.calls.remove(0);
        assert!(call.malformed.is_some() && call.arguments.is_empty(), "{arguments}");
        assert_eq!(call.name, "bad_name_");
    }
}

#[tokio::test]
async fn only_a_stream_that_says_it_ended_is_accepted() {
    let text = || chunk(json!({"content": "hi"}), None);
    assert_eq!(complete_with(sse([text(), json!("[DONE]")]), &[]).await.unwrap().reply.text, "hi");
    assert_eq!(complete_with(sse([text(), chunk(json!({}), Some("eos_token"))]), &[]).await.unwrap().reply.text, "hi");
    let unterminated = Reply::stream(vec![piece(0, whole_answer().trim_end())]);
    assert_eq!(complete_with(unterminated, &[]).await.unwrap().reply.text, "late");

    let finished_call = json!({"type": "function_call", "name": "a", "arguments": "{}"});
    let cut = [
        ("chat", sse([text()])),
        ("chat", Reply::stream(vec![piece(0, "data: {\"choices\":[{\"del")])),
        ("responses", sse([json!({"type": "response.output_item.done", "item": finished_call})])),
        (
            "anthropic",
            sse([json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "hi"}})]),
        ),
    ];
    for (api, reply) in cut {
        assert!(
            matches!(complete_with(reply, &[&format!("api={api}")]).await, Err(ModelError::Transient { .. })),
            "{api}"
        );
    }
}

#[tokio::test]
async fn a_cut_at_the_output_limit_is_marked() {
    let incomplete = json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}});
    let cases = [
        ("chat", sse([chunk(json!({"content": "a"}), Some("length")), chunk(json!({}), Some("stop"))])),
        ("responses", sse([json!({"type": "response.incomplete", "response": incomplete})])),
        (
            "responses",
            sse([
                json!({"type": "response.completed", "response": {"usage": {"input_tokens": 5, "output_tokens": 64}}}),
            ]),
        ),
        ("anthropic", sse([json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}})])),
    ];
    for (api, reply) in cases {
        let flaw = complete_with(reply, &[&format!("api={api}"), "max_output=64"]).await.unwrap().flaw;
        assert_eq!(flaw, Some(longhaul_core::event::Flaw::CutOff), "{api}");
    }
}

#[tokio::test]
async fn a_server_that_does_not_stream_is_understood() {
    let cases = [
        ("chat", json!({"error": null, "choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}]})),
        ("responses", json!({"error": null, "output": [{"type": "message", "content": [{"text": "hi"}]}]})),
        ("anthropic", json!({"content": [{"type": "text", "text": "hi"}], "stop_reason": "end_turn"})),
    ];
    for (api, body) in cases {
        assert_eq!(
            complete_with(Reply::json(200, &body), &[&format!("api={api}")]).await.unwrap().reply.text,
            "hi",
            "{api}"
        );
    }
}

#[tokio::test]
async fn each_provider_s_usage_is_read() {
    let cases = [
        (
            json!({"usage": {"prompt_tokens": 100, "completion_tokens": 7, "prompt_cache_hit_tokens": 60}}),
            (60, 0, 7, None),
        ),
        (
            json!({"choices": [{"usage": {"prompt_tokens": 100, "completion_tokens": 7, "cached_tokens": 60}}]}),
            (60, 0, 7, None),
        ),
        (json!({"usage": {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 150}}), (0, 0, 50, None)),
        (
            json!({"usage": {"prompt_tokens": 100, "cost": 0.5, "prompt_tokens_details": {"cache_write_tokens": 30}}}),
            (0, 30, 0, Some(0.5)),
        ),
    ];
    for (event, expected) in cases {
        let usage = complete_with(sse([event, json!("[DONE]")]), &[]).await.unwrap().usage.unwrap();
        assert_eq!((usage.cached_tokens, usage.cache_write_tokens, usage.output_tokens, usage.cost), expected);
    }
    assert_eq!(
        complete_with(sse([json!({"usage": {"prompt_tokens": 0}}), json!("[DONE]")]), &[]).await.unwrap().usage,
        None
    );
}

#[tokio::test]
async fn keep_alive_comments_reset_the_stall_timer_but_not_the_deadline() {
    let slow = || {
        let mut pieces = vec![piece(100, ": keep-alive\n\n"); 35];
        pieces.push(piece(0, &whole_answer()));
        Reply::stream(pieces)
    };
    assert_eq!(complete_with(slow(), &["stall_timeout=3s"]).await.unwrap().reply.text, "late");
    let error = complete_with(slow(), &["stall_timeout=3s", "request_timeout=300ms"]).await.unwrap_err();
    assert!(error.to_string().contains("request_timeout"), "{error}");
}

#[tokio::test]
async fn the_first_token_and_later_gaps_have_separate_limits() {
    let limits = ["stall_timeout=2s", "first_token_timeout=5m"];
    let opening = |delta: Value| piece(0, &format!("data: {}\n\n", chunk(delta, None)));
    let thinking =
        Reply::stream(vec![opening(json!({"role": "assistant", "content": ""})), piece(2500, &whole_answer())]);
    assert_eq!(complete_with(thinking, &limits).await.unwrap().reply.text, "late");
    let stalled = Reply::stream(vec![opening(json!({"content": "a"})), piece(600_000, &whole_answer())]);
    assert!(complete_with(stalled, &limits).await.unwrap_err().to_string().contains("silent for 2s"));
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_stream_means_the_same_wherever_its_bytes_are_split(text in "\\PC{1,40}", size in 1..40_usize, crlf: bool) {
        let arguments = json!({"pattern": text}).to_string();
        let call = json!({"tool_calls": [{"id": "c1", "function": {"name": "grep", "arguments": arguments}}]});
        let text_event = chunk(json!({"content": text}), None);
        let call_event = chunk(call, Some("tool_calls"));
        let bytes = format!(": hi\n\ndata: {text_event}\n\ndata:{call_event}\n\n");
        let bytes = if crlf { bytes.replace('\n', "\r\n") } else { bytes };
        let pieces = bytes.as_bytes().chunks(size).map(|piece| (Duration::from_micros(50), piece.to_vec())).collect();

        let runtime = tokio::runtime::Runtime::new().unwrap();
        let completion = runtime.block_on(complete_with(Reply::stream(pieces), &[])).unwrap();
        prop_assert_eq!(calls_of(&completion), json!([["grep", {"pattern": text}]]));
        prop_assert_eq!(completion.reply.text, text);
    }
}
