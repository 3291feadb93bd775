//! A server's quirks: what it has refused, remembered so that it is not sent again.
//!
//! A refusal that names its cause is learned at once. One that does not leads to a [`Guess`].

mod features;
mod guesses;
mod images;
mod selection;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

pub(crate) use self::features::Feature;
pub(crate) use self::guesses::{Guess, Guesses};
pub(crate) use self::images::{ImageQuirks, blames_an_image, is_about_bytes};
pub(crate) use self::selection::{ImageRules, ImageSelection};

/// How much of a refusal is quoted when the user is told what will change.
pub(crate) const QUOTED_REFUSAL_CHARACTERS: usize = 200;

/// Fields that a request works without, each with the words that a refusal of it uses.
const OPTIONAL_FIELDS: &[(&str, &[&str])] = &[
    ("temperature", &["temperature"]),
    ("stream_options", &["stream_options", "include_usage"]),
    ("prompt_cache_key", &["prompt_cache_key"]),
    ("reasoning_effort", &["reasoning_effort", "reasoning effort", "reasoning value"]),
    ("chat_template_kwargs", &["chat_template_kwargs"]),
    ("include", &["encrypted content is not supported", "'include'", "\"include\""]),
    ("reasoning", &["reasoning.effort"]),
    ("output_config", &["output_config", "effort parameter"]),
    ("thinking", &["adaptive"]),
    ("response_format", &["response_format", "json_schema"]),
    ("text", &["text.format", "json_schema"]),
    ("tool_choice", &["tool_choice", "tool choice"]),
];
const UNSUPPORTED_WORDS: &[&str] = &["unsupported", "not supported", "unrecognized", "unknown", "not permitted"];
const NO_TOOLS_WORDS: &[&str] = &["does not support tools", "support tool use", "enable-auto-tool-choice", "--jinja"];
const BAD_ECHO_WORDS: &[&str] = &[
    "different conversation",
    "invalid `signature`",
    "invalid signature",
    "encrypted_content",
    "encrypted content",
    "thought signature",
];

static OUTPUT_CAP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"max_tokens: \d+ > (\d+)").expect("valid pattern"));
static TOOL_INDEX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"tools[.\[](\d+)").expect("valid pattern"));

pub(crate) struct RefusedRequest<'a> {
    pub(crate) body: &'a Value,
    pub(crate) lineage: &'a str,
    pub(crate) features: &'a [Feature],
    /// No setting names the API.
    pub(crate) may_change_api: bool,
}

impl RefusedRequest<'_> {
    fn has_field(&self, name: &str) -> bool {
        self.body.get(name).is_some()
    }
}

/// The prompts in which a model's earlier reasoning is not sent back.
#[derive(Debug, Clone, PartialEq)]
enum EchoBan {
    Everywhere,
    InLineage(String),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Quirks {
    dropped_fields: BTreeSet<&'static str>,
    pub(crate) dropped_tools: BTreeSet<String>,
    /// Chat Completions has two names for the output limit: use the one that the dialect would not.
    pub(crate) other_limit_name: bool,
    /// The highest output limit that the model takes.
    pub(crate) max_output: Option<u64>,
    pub(crate) text_mode: bool,
    /// The model is served by the Responses API, and not by Chat Completions.
    pub(crate) needs_responses: bool,
    pub(crate) refused_features: BTreeSet<Feature>,
    pub(crate) no_cache_marks: bool,
    /// Every turn with tool calls must carry `reasoning_content`.
    pub(crate) needs_reasoning: bool,
    echo_ban: Option<EchoBan>,
}

impl Quirks {
    pub(crate) fn remove_dropped_fields(&self, body: &mut Value) {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| !self.drops(name));
        }
    }

    pub(crate) fn drops(&self, field: &str) -> bool {
        self.dropped_fields.contains(field)
    }

    /// Whether earlier reasoning must be left out of a prompt of this lineage.
    pub(crate) fn refuses_echo(&self, lineage: &str) -> bool {
        match &self.echo_ban {
            None => false,
            Some(EchoBan::Everywhere) => true,
            Some(EchoBan::InLineage(banned)) => banned == lineage,
        }
    }

    /// Learns from the `refusal` of `request`, and says what will change. `None` if nothing new can be tried.
    pub(crate) fn learn(&mut self, refusal: &str, request: &RefusedRequest<'_>) -> Option<String> {
        let lowercase = refusal.to_lowercase();
        let refusal = lowercase.as_str();

        if request.may_change_api && refusal.contains("v1/responses") {
            return self.switch_to_responses();
        }
        if let Some(feature) = request.features.iter().find(|feature| mentions(refusal, feature.refusal_words())) {
            self.refused_features.insert(*feature);
            return Some(feature.notice().to_owned());
        }
        if !self.text_mode && request.has_field("tools") && mentions(refusal, NO_TOOLS_WORDS) {
            self.text_mode = true;
            return Some("has no tool calling, so tools are called in text mode".to_owned());
        }
        if let Some(change) = self.learn_output_limit(refusal, request) {
            return Some(change);
        }
        if let Some(field) = refused_field(refusal, request) {
            return self.drop_field(field);
        }
        if !self.no_cache_marks && refusal.contains("cache_control") {
            self.no_cache_marks = true;
            return Some("refuses cache marks, so they are left out".to_owned());
        }
        if let Some(change) = self.learn_reasoning(refusal, request) {
            return Some(change);
        }
        self.learn_tool(refusal, request)
    }

    fn switch_to_responses(&mut self) -> Option<String> {
        if self.needs_responses {
            return None;
        }
        self.needs_responses = true;
        Some("needs the Responses API, so that is used (model.api=responses saves this first try)".to_owned())
    }

    /// The server may object to the limit's size, or to its name.
    fn learn_output_limit(&mut self, refusal: &str, request: &RefusedRequest<'_>) -> Option<String> {
        if let Some(found) = OUTPUT_CAP.captures(refusal)
            && let Ok(cap) = found[1].parse::<u64>()
            && self.max_output.is_none_or(|known| cap < known)
        {
            self.max_output = Some(cap);
            return Some(format!("writes at most {cap} tokens, so no more are asked for"));
        }

        if self.other_limit_name || !mentions(refusal, UNSUPPORTED_WORDS) {
            return None;
        }
        let names = ["max_tokens", "max_completion_tokens"];
        let name = names.into_iter().find(|name| request.has_field(name) && refusal.contains(*name))?;
        self.other_limit_name = true;
        Some(format!("refuses `{name}`, so its other name is used"))
    }

    fn drop_field(&mut self, field: &'static str) -> Option<String> {
        let is_new = self.dropped_fields.insert(field);
        if !is_new {
            return None;
        }
        Some(format!("refuses `{field}`, so it is left out"))
    }

    /// The server may demand earlier reasoning, or refuse it.
    fn learn_reasoning(&mut self, refusal: &str, request: &RefusedRequest<'_>) -> Option<String> {
        let demands_it = refusal.contains("reasoning_content") && mentions(refusal, &["missing", "must be passed"]);
        if demands_it && !self.needs_reasoning {
            self.needs_reasoning = true;
            return Some("wants `reasoning_content` with every tool call, so it is added".to_owned());
        }

        let ban = if mentions(refusal, UNSUPPORTED_WORDS) && refusal.contains("reasoning") {
            EchoBan::Everywhere
        } else if mentions(refusal, BAD_ECHO_WORDS) {
            EchoBan::InLineage(request.lineage.to_owned())
        } else {
            return None;
        };
        if self.echo_ban.as_ref() == Some(&ban) {
            return None;
        }
        self.echo_ban = Some(ban);
        Some("refuses the earlier reasoning, so it is left out".to_owned())
    }

    fn learn_tool(&mut self, refusal: &str, request: &RefusedRequest<'_>) -> Option<String> {
        if !mentions(refusal, &["schema", "parameters"]) {
            return None;
        }
        let tool = refused_tool(refusal, request.body)?;
        let is_new = self.dropped_tools.insert(tool.to_owned());
        if !is_new {
            return None;
        }
        Some(format!("refuses the schema of `{tool}`, so that tool is left out"))
    }
}

fn mentions(refusal: &str, words: &[&str]) -> bool {
    words.iter().any(|word| refusal.contains(word))
}

/// The first optional field of `request` that a refusal names.
fn refused_field(refusal: &str, request: &RefusedRequest<'_>) -> Option<&'static str> {
    let (field, _) =
        OPTIONAL_FIELDS.iter().find(|(field, words)| request.has_field(field) && mentions(refusal, words))?;
    Some(*field)
}

/// The tool in `body` that a refusal points to, by position or by quoted name.
fn refused_tool<'a>(refusal: &str, body: &'a Value) -> Option<&'a str> {
    let tools = body["tools"].as_array()?;
    if let Some(found) = TOOL_INDEX.captures(refusal)
        && let Ok(index) = found[1].parse::<usize>()
        && let Some(name) = tools.get(index).and_then(tool_name)
    {
        return Some(name);
    }
    tools.iter().filter_map(tool_name).find(|name| quotes(refusal, name))
}

fn tool_name(tool: &Value) -> Option<&str> {
    tool.get("function").unwrap_or(tool)["name"].as_str()
}

fn quotes(refusal: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    ['\'', '"', '`'].iter().any(|quote| refusal.contains(&format!("{quote}{name}{quote}")))
}
