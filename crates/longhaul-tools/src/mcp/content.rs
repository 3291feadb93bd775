//! From what a server returns to what a model is shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::Outcome;
use crate::files::picture;

const MOST_PICTURES: usize = 8;

/// `result` is that of a call, of reading a resource, or of getting a prompt.
pub(super) fn outcome(result: &Value) -> Outcome {
    let mut outcome = Outcome { is_error: result["isError"] == true, ..Outcome::default() };
    let list = |name: &str| result[name].as_array().into_iter().flatten();
    list("content").chain(list("contents")).for_each(|block| add(&mut outcome, block));
    for message in list("messages") {
        outcome.text += &format!("[{}]\n", message["role"].as_str().unwrap_or_default());
        add(&mut outcome, &message["content"]);
    }
    if outcome.text.is_empty() {
        outcome.text = result.get("structuredContent").map_or("[no content]".to_owned(), Value::to_string);
    }
    outcome
}

fn add(outcome: &mut Outcome, block: &Value) {
    let block = block.get("resource").unwrap_or(block);
    let (kind, uri) = (block["mimeType"].as_str().unwrap_or("data"), block["uri"].as_str().unwrap_or_default());
    let bytes = block.get("data").or(block.get("blob")).and_then(|data| BASE64_STANDARD.decode(data.as_str()?).ok());
    let line = match (block["text"].as_str(), bytes) {
        (Some(text), _) => text.to_owned(),
        (None, None) => format!("[resource {uri}: {}]", block["name"].as_str().unwrap_or_default()),
        (None, Some(bytes)) => match (bytes.len(), picture(bytes)) {
            (_, Some(Ok((picture, about)))) if outcome.pictures.len() < MOST_PICTURES => {
                outcome.pictures.push(picture);
                about
            }
            (size, _) => format!("[{size} bytes of {kind}, which cannot be shown]"),
        },
    };
    outcome.text.extend([line.trim_end_matches('\n'), "\n"]);
}
