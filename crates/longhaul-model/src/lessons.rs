//! What a server has refused by name, remembered so that it is not sent again.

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
pub(crate) use self::images::{ImageLessons, blames_an_image, is_about_bytes};
pub(crate) use self::selection::{ImageRules, Selection};

/// Fields that a request works without, each with the words that a refusal of it uses.
const OPTIONAL: &[(&str, &[&str])] = &[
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
const NO_TOOLS: &[&str] = &["does not support tools", "support tool use", "enable-auto-tool-choice", "--jinja"];
const BAD_ECHO: &[&str] = &[
    "different conversation",
    "invalid `signature`",
    "invalid signature",
    "encrypted_content",
    "encrypted content",
    "thought signature",
];

static OUTPUT_CAP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"max_tokens: \d+ > (\d+)").expect("valid pattern"));
static TOOL_INDEX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"tools[.\[](\d+)").expect("valid pattern"));

/// A request that was refused.
pub(crate) struct Sent<'a> {
    pub(crate) body: &'a Value,
    pub(crate) lineage: &'a str,
    pub(crate) features: &'a [Feature],
    /// No setting names the API.
    pub(crate) may_change_api: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Lessons {
    dropped_fields: BTreeSet<&'static str>,
    pub(crate) dropped_tools: BTreeSet<String>,
    /// Chat Completions has two names for the output limit: use the one that the dialect would not.
    pub(crate) other_limit_name: bool,
    /// The highest output limit that the model takes.
    pub(crate) most_output: Option<u64>,
    pub(crate) text_mode: bool,
    /// The model is served by the Responses API, and not by Chat Completions.
    pub(crate) needs_responses: bool,
    pub(crate) refused_features: BTreeSet<Feature>,
    pub(crate) no_cache_marks: bool,
    /// Every turn with tool calls must carry `reasoning_content`.
    pub(crate) needs_reasoning: bool,
    /// Reasoning is not sent back in prompts of this lineage, or of any if it is `*`.
    pub(crate) no_echo_in: Option<String>,
}

impl Lessons {
    pub(crate) fn apply(&self, body: &mut Value) {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| !self.dropped_fields.contains(name.as_str()));
        }
    }

    pub(crate) fn drops(&self, field: &str) -> bool {
        self.dropped_fields.contains(field)
    }

    /// Learns from the `refusal` of `sent`, and says what will change. `None` if nothing new can be tried.
    pub(crate) fn learn(&mut self, refusal: &str, sent: &Sent<'_>) -> Option<String> {
        let refusal = refusal.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| refusal.contains(word));
        let newly = |flag: &mut bool| !std::mem::replace(flag, true);
        let has = |field: &str| sent.body.get(field).is_some();

        if sent.may_change_api && mentions(&["v1/responses"]) {
            let lesson = "needs the Responses API, so that is used (model.api=responses saves this first try)";
            return newly(&mut self.needs_responses).then(|| lesson.to_owned());
        }
        if let Some(feature) = sent.features.iter().find(|feature| mentions(feature.words())) {
            self.refused_features.insert(*feature);
            return Some(feature.lesson().to_owned());
        }
        if has("tools") && mentions(NO_TOOLS) && newly(&mut self.text_mode) {
            return Some("has no tool calling, so tools are called in text mode".to_owned());
        }
        let most = OUTPUT_CAP.captures(&refusal).and_then(|found| found[1].parse().ok());
        if let Some(most) = most.filter(|most| self.most_output.is_none_or(|known| *most < known)) {
            self.most_output = Some(most);
            return Some(format!("writes at most {most} tokens, so no more are asked for"));
        }
        let limit_name =
            ["max_tokens", "max_completion_tokens"].into_iter().find(|name| has(name) && mentions(&[name]));
        let unsupported = mentions(&["unsupported", "not supported", "unrecognized", "unknown", "not permitted"]);
        if let Some(name) = limit_name.filter(|_| unsupported && newly(&mut self.other_limit_name)) {
            return Some(format!("refuses `{name}`, so its other name is used"));
        }
        if let Some((field, _)) = OPTIONAL.iter().find(|(field, words)| has(field) && mentions(words)) {
            return self.dropped_fields.insert(field).then(|| format!("refuses `{field}`, so it is left out"));
        }
        if mentions(&["cache_control"]) && newly(&mut self.no_cache_marks) {
            return Some("refuses cache marks, so they are left out".to_owned());
        }
        if mentions(&["reasoning_content"])
            && mentions(&["missing", "must be passed"])
            && newly(&mut self.needs_reasoning)
        {
            return Some("wants `reasoning_content` with every tool call, so it is added".to_owned());
        }
        let any_echo = unsupported && mentions(&["reasoning"]);
        let scope = if any_echo { "*" } else { sent.lineage };
        if (any_echo || mentions(BAD_ECHO)) && self.no_echo_in.replace(scope.to_owned()).as_deref() != Some(scope) {
            return Some("refuses the earlier reasoning, so it is left out".to_owned());
        }
        let tool = refused_tool(&refusal, sent.body).filter(|_| mentions(&["schema", "parameters"]))?;
        self.dropped_tools
            .insert(tool.to_owned())
            .then(|| format!("refuses the schema of `{tool}`, so that tool is left out"))
    }
}

/// The tool that a refusal points to, by position or by quoted name.
fn refused_tool<'a>(refusal: &str, sent: &'a Value) -> Option<&'a str> {
    let name = |tool: &'a Value| tool.get("function").unwrap_or(tool)["name"].as_str();
    let tools = sent["tools"].as_array()?;
    let quoted = |name: &&str| {
        ['\'', '"', '`'].iter().any(|quote| refusal.contains(&format!("{quote}{}{quote}", name.to_lowercase())))
    };
    let by_index = TOOL_INDEX.captures(refusal).and_then(|found| name(tools.get(found[1].parse::<usize>().ok()?)?));
    by_index.or_else(|| tools.iter().filter_map(name).find(quoted))
}
