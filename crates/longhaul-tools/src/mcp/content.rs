//! From what a server returns to what a model is shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::builtin::files::picture;
use crate::tool::blocking;
use crate::{Failure, Outcome};

const MOST_PICTURES: usize = 8;

/// `result` is that of a call, of reading a resource, or of getting a prompt.
pub(super) async fn outcome(result: Value) -> Result<Outcome, Failure> {
    // Images are decoded, which takes a while.
    blocking(move || Ok(convert(&result))).await
}

fn convert(result: &Value) -> Outcome {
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
        (None, Some(bytes)) => {
            let prepared = if outcome.pictures.len() < MOST_PICTURES { picture(&bytes) } else { None };
            match prepared {
                Some(Ok((picture, about))) => {
                    outcome.pictures.push(picture);
                    about
                }
                Some(Err(failure)) => failure.0,
                None => format!("[{} bytes of {kind}, which cannot be shown]", bytes.len()),
            }
        }
    };
    outcome.text.extend([line.trim_end_matches('\n'), "\n"]);
}
