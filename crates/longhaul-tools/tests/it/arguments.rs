//! Correcting a model's arguments against a tool's schema.

use longhaul_tools::arguments::{Unlisted, tidy};
use serde_json::{Value, json};

fn tidied(given: Value, schema: &Value, unlisted: Unlisted) -> Value {
    tidy(given.as_object().unwrap().clone(), schema, unlisted).into()
}

#[test]
fn another_program_s_tool_keeps_the_arguments_that_it_may_take() {
    let mut schema = json!({"type": "object", "properties": {"title": {"type": "string"}, "body": {"type": "string"}}});
    let given = json!({"title": 7, "description": "Why", "text": "What"});
    let kept = json!({"title": "7", "description": "Why", "text": "What"});
    assert_eq!(tidied(given.clone(), &schema, Unlisted::MaybeTaken), kept);
    assert_eq!(tidied(given.clone(), &schema, Unlisted::Refused), json!({"title": "7", "body": "What"}));

    schema["additionalProperties"] = json!(false);
    assert_eq!(
        tidied(given, &schema, Unlisted::MaybeTaken),
        json!({"title": "7", "description": "Why", "body": "What"})
    );
}

#[test]
fn a_name_that_could_mean_two_arguments_is_left_alone() {
    let schema =
        json!({"type": "object", "properties": {"path": {"type": "string"}, "from": {"type": "string"}, "file": {}}});
    assert_eq!(tidied(json!({"filename": "a"}), &schema, Unlisted::Refused), json!({"filename": "a"}));
}
