//! Images and sound, by the endpoints of OpenAI's API that other providers have copied.

use base64::prelude::{BASE64_STANDARD, Engine};
use longhaul_core::message::Purpose;
use longhaul_core::usage::Usage;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::{Backend, Model, ModelError};

pub enum Drawing {
    Bytes(Vec<u8>),
    /// The address to fetch it from, without the model's key.
    At(String),
}

fn usage(reply: &Value) -> Option<Usage> {
    let (input_tokens, output_tokens) =
        (reply["usage"]["input_tokens"].as_u64()?, reply["usage"]["output_tokens"].as_u64().unwrap_or(0));
    Some(Usage { requests: 1, input_tokens, output_tokens, ..Usage::default() })
}

fn lacking(what: &str) -> ModelError {
    ModelError::Rejected(format!("its reply holds no {what}"))
}

impl Model {
    fn server(&self) -> Result<&crate::Server, ModelError> {
        let Backend::Server(server) = &self.0 else {
            return Err(ModelError::Rejected("a script neither draws nor listens".to_owned()));
        };
        Ok(server)
    }

    /// With `references`, each an image's media type and bytes, it edits or combines those.
    pub async fn draw(
        &self,
        agent: &str,
        prompt: &str,
        size: Option<&str>,
        references: Vec<(&'static str, Vec<u8>)>,
    ) -> Result<(Drawing, Option<Usage>), ModelError> {
        let server = self.server()?;
        let request = if references.is_empty() {
            let mut body = json!({"model": server.id(), "prompt": prompt});
            size.into_iter().for_each(|size| body["size"] = json!(size));
            let request = server.post("images/generations", agent, Purpose::Draw);
            request.header("content-type", "application/json").body(body.to_string())
        } else {
            let mut form = Form::new().text("model", server.id().to_owned()).text("prompt", prompt.to_owned());
            if let Some(size) = size {
                form = form.text("size", size.to_owned());
            }
            let field = if references.len() == 1 { "image" } else { "image[]" };
            for (kind, bytes) in references {
                let part = Part::bytes(bytes).file_name(kind.replace('/', ".")).mime_str(kind);
                form = form.part(field, part.map_err(|error| ModelError::Rejected(error.to_string()))?);
            }
            server.post("images/edits", agent, Purpose::Draw).multipart(form)
        };
        let reply = server.exchange_whole(request).await?;
        let image = &reply.get("data").unwrap_or(&reply["images"])[0];
        let bytes =
            image["b64_json"].as_str().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok()).map(Drawing::Bytes);
        Ok((
            bytes.or_else(|| Some(Drawing::At(image["url"].as_str()?.to_owned()))).ok_or_else(|| lacking("image"))?,
            usage(&reply),
        ))
    }

    /// The server tells the format by the file's `name`.
    pub async fn transcribe(
        &self,
        agent: &str,
        name: &str,
        audio: Vec<u8>,
    ) -> Result<(String, Option<Usage>), ModelError> {
        let server = self.server()?;
        let form = Form::new()
            .text("model", server.id().to_owned())
            .part("file", Part::bytes(audio).file_name(name.to_owned()));
        let reply = server
            .exchange_whole(server.post("audio/transcriptions", agent, Purpose::Transcribe).multipart(form))
            .await?;
        Ok((reply["text"].as_str().ok_or_else(|| lacking("text"))?.to_owned(), usage(&reply)))
    }
}
