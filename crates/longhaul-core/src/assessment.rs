//! What is known of a model beyond its settings, and the style of prompt that follows from it.

use serde::{Deserialize, Serialize};

use crate::settings::{Capacity, Dialect, Profile, PromptSize, ToolMode};

/// Models of up to this many parameters get the small prompt. They are the ones that run on one person's machine,
/// where every token of the prompt is waited for.
const MAX_SMALL_MODEL_PARAMETERS: u64 = 40_000_000_000;
/// Models of up to this many often talk about a call instead of making it, unless their reply is held to a schema.
const MAX_TINY_MODEL_PARAMETERS: u64 = 5_000_000_000;
/// The full prompt would take a third or more of a window of this size.
const MAX_SMALL_WINDOW: u64 = 8_192;

/// What a server says of one of its models.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerReport {
    pub parameters: Option<u64>,
    /// Whether the server can tell the model's tool calls from its text.
    pub parses_calls: Option<bool>,
    /// The window that the model is loaded with, which may be far below what it was trained for.
    pub window: Option<u64>,
    /// Whether the server is on this machine and runs the model itself. A gateway on this machine does not.
    pub is_on_this_machine: bool,
}

/// What a run has found out about a model. It is stored in the journal, so that the run goes on in the style that it
/// has found to work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assessment {
    pub report: ServerReport,
    /// Its calls have arrived as text.
    pub writes_calls_as_text: bool,
    /// It has claimed work that it had not done, and did so again when it was sent back.
    pub overclaims: bool,
}

/// How a model is prompted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Style {
    /// It gets a short prompt and a few flat tools, and its claims of success are checked more strictly.
    pub small_prompt: bool,
    /// Its calls are JSON in its text, which the server is asked to hold to a schema.
    pub text_mode: bool,
}

impl Profile {
    /// Whether a preset or the settings say what kind of model this is. One slip then changes nothing.
    pub fn is_known(&self) -> bool {
        self.settings.dialect.unwrap_or_default() != Dialect::Generic || self.settings.reasoning == Some(true)
    }
}

impl Assessment {
    pub fn style(&self, model: &Profile) -> Style {
        Style {
            small_prompt: self.reason_for_small_prompt(model).is_some(),
            text_mode: self.reason_for_text_mode(model).is_some(),
        }
    }

    /// The model's size, with the window that its server really gives it.
    pub fn capacity(&self, model: &Profile) -> Capacity {
        let mut capacity = model.capacity();
        if let Some(served) = self.report.window {
            capacity.window = match model.settings.context_window {
                Some(configured) => configured.get().min(served),
                None => served,
            };
        }
        capacity
    }

    /// Tells the user what has been chosen, why, and how to choose otherwise.
    pub fn explain(&self, model: &Profile) -> String {
        let prompt = match self.reason_for_small_prompt(model) {
            Some(reason) => format!("the small prompt, since {reason} (model.prompt=full changes that)"),
            None => "the full prompt (model.prompt=small changes that)".to_owned(),
        };
        let mut text = format!("{} gets {prompt}.", model.name);
        if let Some(reason) = self.reason_for_text_mode(model) {
            text += &format!(" It calls tools in text mode, since {reason}.");
        }
        if let Some(window) = self.report.window {
            text += &format!(" Its server gives it a window of {window} tokens.");
            if window < MAX_SMALL_WINDOW {
                text += " That is little: raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH).";
            }
        }
        text
    }

    fn reason_for_small_prompt(&self, model: &Profile) -> Option<String> {
        match model.settings.prompt.unwrap_or_default() {
            PromptSize::Small => return Some("model.prompt says so".to_owned()),
            PromptSize::Full => return None,
            PromptSize::Auto => {}
        }

        if let Some(parameters) = self.report.parameters
            && parameters <= MAX_SMALL_MODEL_PARAMETERS
        {
            Some(format!("it has {:.1} billion parameters", parameters as f64 / 1e9))
        } else if self.report.window.is_some_and(|window| window <= MAX_SMALL_WINDOW) {
            Some("its window is small".to_owned())
        } else if self.overclaims {
            Some("it has twice ended its turn without doing the work".to_owned())
        } else {
            None
        }
    }

    fn reason_for_text_mode(&self, model: &Profile) -> Option<&'static str> {
        match model.settings.tool_mode.unwrap_or_default() {
            ToolMode::Text => return Some("model.tool_mode says so"),
            ToolMode::Native => return None,
            ToolMode::Auto => {}
        }
        let is_tiny = self.report.parameters.is_some_and(|parameters| parameters <= MAX_TINY_MODEL_PARAMETERS);
        if self.report.parses_calls == Some(false) {
            Some("its server cannot parse its calls")
        } else if self.writes_calls_as_text {
            Some("its calls have arrived as text")
        } else if (is_tiny || self.overclaims) && self.reason_for_small_prompt(model).is_some() {
            Some("its replies can then be held to a schema")
        } else {
            None
        }
    }
}
