//! Replies that a provider stops, and what it says of their cost.

use longhaul_core::event::Flaw;
use longhaul_model::ModelError;
use longhaul_testkit::{Reply, chunk, error, sse};
use serde_json::json;

use crate::support::*;

fn failed_response(code: &str) -> Reply {
    sse([json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}})])
}

fn ending_with(reason: &str) -> Reply {
    sse([chunk(json!({"content": "half"}), Some(reason)), json!("[DONE]")])
}

#[tokio::test]
async fn a_safety_stop_is_known_by_its_code_before_or_within_a_stream() {
    const CODE: &str = "misalignment_policy_violation";
    let midway = sse([
        json!({"type": "response.output_text.delta", "delta": "half"}),
        json!({"type": "error", "code": CODE, "message": "Stopped."}),
    ]);
    for reply in [error(403, CODE, "This conversation was flagged."), failed_response(CODE), midway] {
        let outcome = complete_with(reply, &["api=responses"]).await;
        assert!(matches!(outcome, Err(ModelError::SafetyStop(_))), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_failure_that_would_recur_is_not_taken_for_a_passing_one() {
    for code in ["bio_policy", "cyber_policy", "image_content_policy_violation"] {
        let outcome = complete_with(failed_response(code), &["api=responses"]).await;
        assert!(matches!(outcome, Err(ModelError::Moderated(_))), "{code}: {outcome:?}");
    }
    for code in ["invalid_image", "image_too_large", "empty_image_file", "data_residency_mismatch"] {
        let outcome = complete_with(failed_response(code), &["api=responses"]).await;
        assert!(matches!(outcome, Err(ModelError::Rejected(_))), "{code}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_reply_that_gemini_filters_is_no_answer() {
    for reason in ["content_filter: PROHIBITED_CONTENT", "RECITATION", "BLOCKLIST", "SPII"] {
        let outcome = complete_with(ending_with(reason), &[]).await;
        assert!(matches!(&outcome, Err(ModelError::Moderated(message)) if message.contains(reason)), "{outcome:?}");
    }
    for reason in ["function_call_filter: MALFORMED_FUNCTION_CALL", "MALFORMED_FUNCTION_CALL"] {
        assert_eq!(complete_with(ending_with(reason), &[]).await.unwrap().flaw, Some(Flaw::MalformedCall), "{reason}");
    }
}

#[tokio::test]
async fn claude_s_refusal_comes_with_its_reason() {
    let details = json!({"type": "refusal", "category": "cyber", "explanation": "It looks like malware."});
    let stop = json!({"content": [], "stop_reason": "refusal", "stop_details": details});
    for reply in [sse([json!({"type": "message_delta", "delta": stop})]), Reply::json(200, &stop)] {
        let expected = "the reply stopped with `refusal` (category: cyber): It looks like malware";
        assert_eq!(complete_with(reply, &["api=anthropic"]).await, Err(ModelError::Moderated(expected.to_owned())));
    }
}

#[tokio::test]
async fn with_one_s_own_key_the_provider_s_bill_is_added_to_openrouter_s_fee() {
    let cases = [(true, Some(2.0), Some(2.25)), (false, Some(2.0), Some(0.25)), (true, None, None)];
    for (is_byok, upstream, expected) in cases {
        let details = json!({"upstream_inference_cost": upstream});
        let usage = json!({"prompt_tokens": 100, "cost": 0.25, "is_byok": is_byok, "cost_details": details});
        let outcome = complete_with(sse([json!({"usage": usage}), json!("[DONE]")]), &[]).await;
        assert_eq!(outcome.unwrap().usage.unwrap().cost, expected);
    }
}
