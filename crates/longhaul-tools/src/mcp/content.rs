//! From what a server returns to what a model is shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::builtin::files::prepare_picture;
use crate::outcome::blocking;
use crate::{Failure, Outcome};

const MAX_PICTURES: usize = 8;

/// `result` is that of a call, of reading a resource, or of getting a prompt.
pub(super) async fn outcome(result: Value) -> Result<Outcome, Failure> {
    // Images are decoded, which takes a while.
    blocking(move || Ok(convert(&result))).await
}

fn convert(result: &Value) -> Outcome {
    let mut outcome = Outcome { is_error: result["isError"] == true, ..Outcome::default() };
    let list = |name: &str| result[name].as_array().into_iter().flatten();
    for block in list("content").chain(list("contents")) {
        add_block(&mut outcome, block);
    }
    for message in list("messages") {
        outcome.text += &format!("[{}]\n", message["role"].as_str().unwrap_or_default());
        add_block(&mut outcome, &message["content"]);
    }
    if outcome.text.is_empty() {
        outcome.text = result.get("structuredContent").map_or("[no content]".to_owned(), Value::to_string);
    }
    outcome
}

fn add_block(outcome: &mut Outcome, block: &Value) {
    let block = block.get("resource").unwrap_or(block);
    let line = if let Some(text) = block["text"].as_str() {
        text.to_owned()
    } else if let Some(bytes) = binary_data(block) {
        add_binary(outcome, &bytes, block["mimeType"].as_str().unwrap_or("data"))
    } else {
        let uri = block["uri"].as_str().unwrap_or_default();
        format!("[resource {uri}: {}]", block["name"].as_str().unwrap_or_default())
    };
    outcome.text.push_str(line.trim_end_matches('\n'));
    outcome.text.push('\n');
}

fn binary_data(block: &Value) -> Option<Vec<u8>> {
    let encoded = block.get("data").or(block.get("blob"))?.as_str()?;
    BASE64_STANDARD.decode(encoded).ok()
}

/// Attaches `bytes` if they are an image and there is room for one. Returns the line that stands for them in the text.
fn add_binary(outcome: &mut Outcome, bytes: &[u8], media_type: &str) -> String {
    let prepared = if outcome.pictures.len() < MAX_PICTURES { prepare_picture(bytes) } else { None };
    match prepared {
        Some(Ok((picture, caption))) => {
            outcome.pictures.push(picture);
            caption
        }
        Some(Err(failure)) => failure.0,
        None => format!("[{} bytes of {media_type}, which cannot be shown]", bytes.len()),
    }
}
