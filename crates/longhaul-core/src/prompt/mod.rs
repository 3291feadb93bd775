//! Renders an agent's window as a prompt.
//!
//! The order runs from most stable to least, and between checkpoints the prompt is only appended to, so that the
//! provider's cache pays for nearly all of it.

mod excerpts;
mod fit;
mod parts;
mod payoff;

use std::sync::Arc;

use serde_json::{Value, json};

pub use self::excerpts::Block;
pub use self::fit::Fit;
pub use self::parts::{Breakdown, Part, PartKind, ResultSize};
use crate::assessment::Style;
use crate::event::{Seq, Tie};
use crate::message::{Addition, Message, Prompt, REFLECTION, ToolSpec, tools_tokens};
use crate::reply::unstamped;
use crate::settings::Cadence;
use crate::state::{AgentRef, Entry, ShownResult, Step, UserMessage, file_tag};
use crate::system::Toolset;
use crate::templates::template;
use crate::text;

/// Skills' descriptions share this much of the prompt, so that only with many are they cut.
const MAX_SKILLS_CHARACTERS: usize = 16_000;
const MIN_SKILL_CHARACTERS: usize = 80;
const LINEAGE_DIGITS: usize = 12;

const TOOLS_THAT_SEE_FILES: [&str; 4] = ["read_file", "list_files", "grep", "shell"];
const CHANGING_TOOLS: [&str; 3] = ["write_file", "edit_file", "shell"];
const CALCULATING_TOOLS: [&str; 2] = ["calculate", "shell"];

/// The part of the prompt that stays the same from step to step.
#[derive(Debug, Clone)]
pub struct PromptPrefix {
    pub system: String,
    pub tools: Arc<[ToolSpec]>,
    pub(crate) tokens: u64,
    /// Whether this is the small prompt.
    pub(crate) is_small: bool,
    /// Whether it has tools that look at files, and tools that change them.
    pub(crate) can_read: bool,
    pub(crate) can_change: bool,
    /// The groups that the agent has loaded, oldest first, each with the names that it added to the end of `tools`.
    loaded: Vec<(String, Vec<String>)>,
    /// The hash of the system message and of the tools that it had before it loaded any group.
    fingerprint: blake3::Hash,
}

/// The tools of a [`PromptPrefix`].
#[derive(Default)]
pub struct PromptTools {
    /// What the agent had before it loaded any group. The system message is made from this, so no load changes it.
    pub initial: Toolset,
    pub specs: Vec<ToolSpec>,
    /// What each group then added, oldest first.
    pub loaded: Vec<(String, Vec<ToolSpec>)>,
}

impl PromptPrefix {
    pub fn new(agent: AgentRef<'_>, tools: PromptTools, style: Style) -> Self {
        let PromptTools { initial: toolset, specs, loaded } = tools;
        let is_small = style.small_prompt;

        let mut tools = if is_small { toolset.flatten(specs, style) } else { specs };
        let initial_count = tools.len();
        let mut added_names = Vec::new();
        for (group, specs) in loaded {
            added_names.push((group, specs.iter().map(|spec| spec.name.clone()).collect()));
            tools.extend(specs);
        }
        if agent.cadence() == Cadence::React {
            for tool in &mut tools {
                require_reflection(tool);
            }
        }

        let system = system_message(agent, &toolset, &tools, is_small);
        let fingerprint = blake3::hash(json!([system, tools[..initial_count]]).to_string().as_bytes());
        Self {
            tokens: text::tokens(&system) + tools_tokens(&tools),
            system,
            tools: tools.into(),
            is_small,
            can_read: allows_any(&toolset, &TOOLS_THAT_SEE_FILES),
            can_change: allows_any(&toolset, &CHANGING_TOOLS),
            loaded: added_names,
            fingerprint,
        }
    }

    /// A user's message as the model is shown it. A small model would copy the time into its answer or a file.
    fn shown<'a>(&self, message: &'a str) -> &'a str {
        if self.is_small { unstamped(message) } else { message }
    }
}

fn allows_any(toolset: &Toolset, tools: &[&str]) -> bool {
    tools.iter().any(|tool| toolset.allows(tool))
}

fn system_message(agent: AgentRef<'_>, toolset: &Toolset, tools: &[ToolSpec], is_small: bool) -> String {
    let setup = &agent.run.setup;
    let definition = agent.definition;
    let has_small_role = is_small && !definition.small_prompt.is_empty();
    let role = if has_small_role { &definition.small_prompt } else { &definition.prompt };

    let groups: Vec<_> = toolset.on_demand.iter().map(|(name, group)| (name, &group.about)).collect();
    let can_load_skills = tools.iter().any(|tool| tool.name == "load_skill");
    let skills = if can_load_skills { describe_skills(agent) } else { Vec::new() };

    let assignment = agent.assignment();
    let is_step = assignment.is_some_and(|assignment| assignment.tie == Tie::Step);
    let is_called = assignment.is_some_and(|assignment| !matches!(assignment.tie, Tie::Step | Tie::Judge));
    let until = if agent.is_root() { setup.settings.until.as_ref() } else { None };
    let goal = if agent.is_root() || is_step { setup.settings.goal.as_ref() } else { None };
    let sandbox = if toolset.allows("shell") && !agent.is_auditor() { setup.sandbox.as_str() } else { "" };
    let schema = if agent.is_root() || is_step { setup.output_schema.as_ref() } else { None };

    let values = json!({
        "role": role,
        "small": is_small,
        "can_read": allows_any(toolset, &TOOLS_THAT_SEE_FILES),
        "can_change": allows_any(toolset, &CHANGING_TOOLS),
        "can_calculate": allows_any(toolset, &CALCULATING_TOOLS),
        "platform": setup.platform,
        "instructions": setup.instructions,
        "react": agent.cadence() == Cadence::React,
        "todo": toolset.loaded.contains("todo"),
        "groups": groups,
        "skills": skills,
        "step": is_step,
        "called": is_called,
        "read_only": assignment.is_some_and(|assignment| assignment.read_only),
        "plan_first": assignment.is_some_and(|assignment| assignment.plan_first),
        "plans_for_user": agent.is_root() && agent.plans_for_user(),
        "is_auditor": agent.is_auditor(),
        "sandbox": sandbox,
        "goal": goal,
        "until": until,
        "schema": schema.map(Value::to_string),
    });
    template(if is_small { "small_system" } else { "system" }, &values)
}

/// The name and the description of each skill that the agent may load.
fn describe_skills(agent: AgentRef<'_>) -> Vec<(&str, String)> {
    let share = MAX_SKILLS_CHARACTERS / agent.skills().count().max(1);
    let characters = share.max(MIN_SKILL_CHARACTERS);
    agent.skills().map(|(name, description)| (name.as_str(), text::brief(description, characters))).collect()
}

/// Puts the reflection first, so that the model writes it before it chooses the other arguments.
fn require_reflection(tool: &mut ToolSpec) {
    if let Some(properties) = tool.parameters["properties"].as_object_mut() {
        properties.shift_insert(0, REFLECTION.to_owned(), json!({"type": "string"}));
    }
    match tool.parameters["required"].as_array_mut() {
        Some(required) => required.insert(0, json!(REFLECTION)),
        None => tool.parameters["required"] = json!([REFLECTION]),
    }
}

/// A message from the runtime to the model.
pub(crate) fn note(text: &str) -> Message {
    Message::user(format!("<runtime>\n{text}\n</runtime>"))
}

/// What comes before the window's entries: other runs, the folder, the user's messages, loaded skills, and the last
/// checkpoint. `left_out` counts the user's messages that there is no room for.
fn opening(
    agent: AgentRef<'_>,
    prefix: &PromptPrefix,
    user_messages: &[&UserMessage],
    left_out: u64,
    memo: &str,
    first_entry: Seq,
) -> String {
    // While the step that loaded a skill is in view, its result has the text.
    let skills: Vec<&String> =
        agent.state.skills.values().filter(|skill| skill.step < first_entry).map(|skill| &skill.text).collect();
    let rules: Vec<&String> =
        agent.state.folder_rules.values().filter(|rules| rules.step < first_entry).map(|rules| &rules.text).collect();
    let said: Vec<&str> = user_messages.iter().map(|message| prefix.shown(&message.text)).collect();
    // A small model takes an earlier run's task for its own.
    let earlier_runs = if agent.is_root() && !prefix.is_small { Some(&agent.run.earlier_runs) } else { None };
    // By the first checkpoint, the list of files is out of date.
    let files = if prefix.can_read && memo.is_empty() { agent.state.files_at_start.as_ref() } else { None };

    let values = json!({
        "earlier_runs": earlier_runs,
        "files": files,
        "said": said,
        "left_out": left_out,
        "skills": skills,
        "rules": rules,
        "memo": memo,
    });
    template("opening", &values)
}

/// The opening as it stands now. It has those of the `kept` messages that are older than the window's entries.
fn current_opening(agent: AgentRef<'_>, prefix: &PromptPrefix, kept: &[&UserMessage]) -> String {
    let window = &agent.state.window;
    let first_entry = window.first_seq().unwrap_or(Seq::MAX);
    let shown: Vec<&UserMessage> = kept.iter().copied().filter(|message| message.seq < first_entry).collect();
    let older = window.said.iter().filter(|message| message.seq < first_entry).count();
    let left_out = window.dropped_messages + (older - shown.len()) as u64;
    opening(agent, prefix, &shown, left_out, &window.memo, first_entry)
}

/// The prompt for the next step. `kept` is the user's messages that there is room for.
fn render(agent: AgentRef<'_>, prefix: &PromptPrefix, kept: &[&UserMessage]) -> Prompt {
    let window = &agent.state.window;
    let opening = current_opening(agent, prefix, kept);
    let lineage = lineage(prefix, &opening, window.rewrites);

    let mut messages = Vec::new();
    let mut additions = Vec::new();
    if !opening.is_empty() {
        messages.push(Message::user(opening));
    }
    for entry in &window.entries {
        match entry {
            Entry::Said { text, .. } => messages.push(Message::user(prefix.shown(text))),
            _ => messages.extend(entry_messages(entry)),
        }
        for (group, tools) in &prefix.loaded {
            let was_loaded_here = agent.state.loaded.get(group) == Some(&entry.seq());
            if was_loaded_here && !tools.is_empty() {
                additions.push(Addition { after: messages.len(), tools: tools.clone() });
            }
        }
    }
    // The prompt stays in memory for as long as the reply takes.
    messages.shrink_to_fit();

    Prompt {
        system: prefix.system.clone(),
        tools: prefix.tools.clone(),
        messages,
        lineage,
        additions,
        barred: Vec::new(),
    }
}

/// A hash that changes whenever the prompt changes other than by appending.
fn lineage(prefix: &PromptPrefix, opening: &str, rewrites: u64) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(prefix.fingerprint.as_bytes());
    hasher.update(opening.as_bytes());
    hasher.update(&rewrites.to_le_bytes());
    hasher.finalize().to_hex()[..LINEAGE_DIGITS].to_owned()
}

fn entry_messages(entry: &Entry) -> Vec<Message> {
    match entry {
        Entry::Said { text, .. } | Entry::WorkingSet { text, .. } => vec![Message::user(text)],
        Entry::Attached { text, images, .. } => {
            let text = template("attached", &json!({"tag": file_tag(text), "text": text.trim_end()}));
            vec![Message::User { text, images: images.clone() }]
        }
        Entry::Note { text, .. } => vec![note(text)],
        Entry::Step(step) => step_messages(step),
    }
}

/// A call and its result are rendered together or not at all, so no cut can part them.
fn step_messages(step: &Step) -> Vec<Message> {
    let mut messages = vec![Message::Assistant(step.reply.clone())];
    for (call, progress) in step.reply.calls.iter().zip(&step.calls) {
        messages.push(result_message(call.id.clone(), progress.result.as_ref()));
    }
    messages
}

fn result_message(call_id: String, result: Option<&ShownResult>) -> Message {
    let Some(result) = result else {
        let text = "The record of this result is damaged, so the outcome is unknown.".to_owned();
        return Message::Tool { call_id, text, is_error: true, images: Vec::new() };
    };
    Message::Tool { call_id, text: result.text.clone(), is_error: result.is_error, images: result.images.clone() }
}
