//! The three wire protocols. Each has a folder, in which `request.rs` writes its requests and `stream.rs` assembles
//! its replies. The functions in this file choose between them.

mod anthropic;
mod chat;
mod features;
mod reply;
mod request;
mod responses;
mod tools;

use longhaul_core::message::ToolSpec;
use longhaul_core::settings::Api;
use serde_json::Value;

use self::anthropic::stream::AnthropicAssembler;
use self::chat::stream::ChatAssembler;
pub(crate) use self::reply::{Assembler, parse_tool_call};
pub(crate) use self::request::WireRequest;
use self::responses::stream::ResponsesAssembler;
pub(crate) use self::tools::ToolListCache;
use crate::quirks::Feature;

/// Where requests go, under the base URL.
pub(crate) fn path(api: Api) -> &'static str {
    match api {
        Api::Chat => "chat/completions",
        Api::Responses => "responses",
        Api::Anthropic => "messages",
    }
}

/// The headers that the protocol wants with every request, among them the one that carries the key.
pub(crate) fn protocol_headers(api: Api, key: Option<&str>) -> Vec<(&'static str, String)> {
    let mut headers = Vec::new();
    match api {
        Api::Chat | Api::Responses => {
            if let Some(key) = key {
                headers.push(("authorization", format!("Bearer {key}")));
            }
        }
        Api::Anthropic => {
            headers.push(("anthropic-version", "2023-06-01".to_owned()));
            if let Some(key) = key {
                headers.push(("x-api-key", key.to_owned()));
            }
        }
    }
    headers
}

pub(crate) fn assembler(api: Api) -> Box<dyn Assembler> {
    match api {
        Api::Chat => Box::<ChatAssembler>::default(),
        Api::Responses => Box::<ResponsesAssembler>::default(),
        Api::Anthropic => Box::<AnthropicAssembler>::default(),
    }
}

impl WireRequest<'_> {
    /// The header that turns on the features which are in beta.
    pub(crate) fn beta_header(&self) -> Option<(&'static str, String)> {
        match self.api() {
            Api::Anthropic => anthropic::request::beta_header(self),
            Api::Chat | Api::Responses => None,
        }
    }

    /// An assembler for the reply to this request.
    pub(crate) fn assembler(&self) -> Box<dyn Assembler> {
        if self.uses(Feature::ThinkingUpdates) {
            return Box::new(AnthropicAssembler::with_notes());
        }
        assembler(self.api())
    }

    /// The protocol's own fields of the body, without the list of tools.
    fn protocol_body(&self) -> Value {
        match self.api() {
            Api::Chat => chat::request::body(self),
            Api::Responses => responses::request::body(self),
            Api::Anthropic => anthropic::request::body(self),
        }
    }

    /// One entry in the list of tools.
    fn protocol_tool(&self, tool: &ToolSpec, schema: &Value) -> Value {
        match self.api() {
            Api::Chat => chat::request::tool(tool, schema),
            Api::Responses => responses::request::tool(tool, schema),
            Api::Anthropic => anthropic::request::tool(self, tool, schema),
        }
    }
}
