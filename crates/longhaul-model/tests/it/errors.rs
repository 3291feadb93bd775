//! Errors, as providers word them, and the class that each must fall in.

use std::time::{Duration, SystemTime};

use longhaul_model::ModelError;
use longhaul_testkit::{Provider, Reply, chunk, error, say, sse};
use serde_json::json;

use crate::support::*;

/// The name of the error's variant, with the limit of an overflow that states one.
fn class(error: &ModelError) -> String {
    match error {
        ModelError::Overflow { limit: Some(limit), .. } => format!("Overflow {limit}"),
        other => format!("{other:?}").split(|letter: char| !letter.is_alphabetic()).next().unwrap().to_owned(),
    }
}

#[tokio::test]
async fn http_errors_are_classed_by_what_to_do_next() {
    let quota = "You exceeded your current quota, please check your plan and billing details.";
    let cases = [
        (429, "rate_limit_exceeded", "Rate limit reached", "Transient"),
        (529, "", "Overloaded", "Transient"),
        (
            429,
            "insufficient_quota",
            &format!("{quota} See https://help.aliyun.com/zh/model-studio/error-code#token-limit"),
            "Transient",
        ),
        (429, "1302", "High concurrency", "Transient"),
        (429, "insufficient_quota", quota, "NeedsOperator"),
        (402, "", "Insufficient Balance", "NeedsOperator"),
        (429, "1113", "余额不足或无可用资源包,请充值。", "NeedsOperator"),
        (400, "", "Your credit balance is too low to access the Anthropic API.", "NeedsOperator"),
        (401, "", "No", "NeedsOperator"),
        (404, "model_not_found", "No such model", "NeedsOperator"),
        (429, "1308", "Limit reached for 5 hour", "UsageLimit"),
        (429, "enforced_spend_limit_reached", "Monthly limit", "UsageLimit"),
        (400, "content_filter", "The request was rejected", "Moderated"),
        (400, "", "Content Exists Risk", "Moderated"),
        (400, "", "This model's maximum context length is 8,192 tokens.", "Overflow 8192"),
        (400, "", "prompt is too long: 213462 tokens > 200000 maximum", "Overflow 200000"),
        (400, "", "input length and `max_tokens` exceed context limit: 190000 + 21333 > 200000", "Overflow 200000"),
        (400, "", "Range of input length should be [1, 30720]", "Overflow 30720"),
        (400, "", "Your request exceeded model token limit: 262144", "Overflow 262144"),
        (
            400,
            "",
            "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
            "Overflow 1048575",
        ),
        (400, "", "request (10010 tokens) exceeds the available context size (8192 tokens)", "Overflow 8192"),
        (400, "", "Your input exceeds the context window of this model", "Overflow"),
        (400, "", "Context size has been exceeded.", "Overflow"),
        (500, "", "Context size has been exceeded.", "Overflow"),
        (400, "", "tokens to keep from the initial prompt is greater than the context length", "Overflow"),
        (400, "1261", "Prompt 超长", "Overflow"),
        (413, "", "Too big", "Overflow"),
        (400, "", "Something new", "Rejected"),
    ];
    for (status, code, message, expected) in cases {
        assert_eq!(class(&complete_with(error(status, code, message), &[]).await.unwrap_err()), expected, "{message}");
    }

    let at_qwen = complete_with(error(429, "insufficient_quota", quota), &["dialect=qwen"]).await.unwrap_err();
    assert_eq!(class(&at_qwen), "Transient");

    let in_array = Reply::json(400, &json!([{"error": {"code": 400, "message": "API key not valid."}}]));
    assert_eq!(class(&complete_with(in_array, &[]).await.unwrap_err()), "NeedsOperator");

    let page = Reply::json(200, &json!("<html>")).with_header("content-type", "text/html");
    assert!(complete_with(page, &[]).await.unwrap_err().to_string().contains("/v1"));
}

#[tokio::test]
async fn errors_inside_a_good_stream_are_classed_alike() {
    let half = || chunk(json!({"content": "half"}), None);
    let cases = [
        (
            "chat",
            sse([half(), json!({"choices": [], "error": {"code": 502, "message": "Upstream"}}), json!("[DONE]")]),
            "Transient",
        ),
        ("chat", sse([json!({"error": {"code": "402", "message": "Pay"}})]), "NeedsOperator"),
        ("chat", sse([chunk(json!({}), Some("model_context_window_exceeded"))]), "Overflow"),
        ("chat", sse([half(), chunk(json!({}), Some("network_error"))]), "Transient"),
        ("chat", sse([half(), chunk(json!({}), Some("sensitive"))]), "Moderated"),
        (
            "anthropic",
            sse([json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})]),
            "Transient",
        ),
        (
            "responses",
            sse([json!({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}})]),
            "Overflow",
        ),
        ("responses", sse([json!({"type": "error", "code": "server_error", "message": "Oops"})]), "Transient"),
    ];
    for (api, reply, expected) in cases {
        assert_eq!(class(&complete_with(reply, &[&format!("api={api}")]).await.unwrap_err()), expected, "{api}");
    }
}

#[tokio::test]
async fn retry_after_is_read_as_seconds_or_as_a_date() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(500));
    let cases =
        [("retry-after", "3", 3..=3), ("retry-after-ms", "7000", 7..=7), ("retry-after", date.as_str(), 300..=500)];
    for (name, value, seconds) in cases {
        let outcome = complete_with(error(429, "", "Slow down").with_header(name, value), &[]).await;
        let Err(ModelError::Transient { retry_after: Some(wait), .. }) = outcome else { panic!("{outcome:?}") };
        assert!(seconds.contains(&wait.as_secs()), "{value}: {wait:?}");
    }
}

#[tokio::test]
async fn a_refused_key_may_be_for_the_other_region() {
    let advice = async |id: &str| complete_with(error(401, "", "No"), &[id]).await.unwrap_err().to_string();
    assert!(advice("id=kimi:k").await.contains("kimi-intl:k"));
    assert!(advice("id=qwen-intl:q").await.contains("use qwen:q"));
    assert!(!advice("id=deepseek:d").await.contains("region"));
}

#[tokio::test]
async fn both_of_llama_cpp_s_ports_are_named_when_nothing_listens() {
    // Bound but not listening, the port refuses connections and stays this test's own.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let base_url = format!("base_url=http://{}/v1", socket.local_addr().unwrap());
    let message = complete_with(say("unheard"), &["id=llamacpp:x", &base_url]).await.unwrap_err().to_string();
    assert!(message.contains("8080 or 9931"), "{message}");
}

#[tokio::test]
async fn a_redirect_is_not_followed_with_the_key() {
    let elsewhere = Provider::in_order([say("hi")]);
    let redirect = error(307, "", "Moved").with_header("location", &format!("{}/messages", elsewhere.url()));
    assert_eq!(class(&complete_with(redirect, &["api=anthropic"]).await.unwrap_err()), "NeedsOperator");
    assert_eq!(elsewhere.count(), 0);
}
