//! Renders an agent's window as a prompt.
//!
//! The order runs from most stable to least, and between checkpoints the prompt is only appended to, so that the
//! provider's cache pays for nearly all of it.

mod fit;

use std::sync::Arc;

use serde_json::{Value, json};

pub use self::fit::Fit;
use crate::assessment::Style;
use crate::event::Tie;
use crate::message::{Addition, Message, Prompt, REFLECTION, ToolSpec};
use crate::settings::Cadence;
use crate::state::{AgentRef, Entry, Step, Words};
use crate::system::Toolset;
use crate::templates::template;

/// Skills' descriptions share this much of the prompt, so that only with many are they cut.
const SKILLS_CHARACTERS: usize = 16_000;
const MIN_SKILL_CHARACTERS: usize = 80;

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
    /// Of all but those.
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
        let is_small = style.small_prompt;
        let PromptTools { initial: toolset, specs, loaded } = tools;
        let setup = &agent.run.setup;
        let react = agent.cadence() == Cadence::React;
        let mut tools = if is_small { toolset.flatten(specs, style) } else { specs };
        let initial_count = tools.len();
        let mut added_names = Vec::new();
        for (group, specs) in loaded {
            added_names.push((group, specs.iter().map(|spec| spec.name.clone()).collect()));
            tools.extend(specs);
        }
        if react {
            tools.iter_mut().for_each(require_reflection);
        }
        let has_any = |names: &[&str]| names.iter().any(|name| toolset.allows(name));
        let can_read = has_any(&["read_file", "list_files", "grep", "shell"]);
        let can_change = has_any(&["write_file", "edit_file", "shell"]);
        let definition = agent.definition;
        let has_small_role = is_small && !definition.small_prompt.is_empty();
        let has_skills = tools.iter().any(|tool| tool.name == "load_skill");
        let assignment = agent.assignment();
        let skill_characters = (SKILLS_CHARACTERS / agent.skills().count().max(1)).max(MIN_SKILL_CHARACTERS);
        let is_step = assignment.is_some_and(|assignment| assignment.tie == Tie::Step);
        let values = json!({
            "role": if has_small_role { &definition.small_prompt } else { &definition.prompt },
            "small": is_small,
            "can_read": can_read,
            "can_change": can_change,
            "can_calculate": has_any(&["calculate", "shell"]),
            "platform": setup.platform,
            "instructions": setup.instructions,
            "react": react,
            "todo": toolset.loaded.contains("todo"),
            "groups": Vec::from_iter(toolset.on_demand.iter().map(|(name, group)| (name, &group.about))),
            "skills": has_skills.then(|| Vec::from_iter(agent.skills().map(|(name, about)| (name, crate::text::brief(about, skill_characters))))),
            "step": is_step,
            "called": assignment.is_some_and(|assignment| !matches!(assignment.tie, Tie::Step | Tie::Judge)),
            "read_only": assignment.is_some_and(|assignment| assignment.read_only),
            "plan_first": assignment.is_some_and(|assignment| assignment.plan_first),
            "until": setup.settings.until.as_ref().filter(|_| agent.is_root()),
            "schema": setup.output_schema.as_ref().filter(|_| agent.is_root() || is_step).map(Value::to_string),
        });
        let system = template(if is_small { "small_system" } else { "system" }, &values);
        let fingerprint = blake3::hash(json!([system, tools[..initial_count]]).to_string().as_bytes());
        Self {
            tokens: crate::text::tokens(&system) + crate::message::tools_tokens(&tools),
            system,
            tools: tools.into(),
            is_small,
            can_read,
            can_change,
            loaded: added_names,
            fingerprint,
        }
    }

    /// The user's words as the model is shown them. A small one would copy the time into its answer or a file.
    fn shown<'a>(&self, words: &'a str) -> &'a str {
        if self.is_small { crate::reply::unstamped(words) } else { words }
    }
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

/// What comes before the window's entries: other runs, the folder, the user's words, loaded skills, and the last
/// checkpoint.
pub(crate) fn opening(
    agent: AgentRef<'_>,
    prefix: &PromptPrefix,
    said: &[&Words],
    left_out: u64,
    memo: &str,
    first_entry: u64,
) -> String {
    // While the step that loaded a skill is in view, its result has the text.
    let skills =
        Vec::from_iter(agent.state.skills.values().filter(|skill| skill.step < first_entry).map(|skill| &skill.text));
    let said: Vec<&str> = said.iter().map(|words| prefix.shown(&words.text)).collect();
    // A small model takes an earlier run's task for its own.
    let earlier_runs = (agent.is_root() && !prefix.is_small).then_some(&agent.run.earlier_runs);
    // By the first checkpoint it is out of date.
    let files = agent.state.files_at_start.as_ref().filter(|_| prefix.can_read && memo.is_empty());
    let values = json!({
        "earlier_runs": earlier_runs,
        "files": files,
        "said": said,
        "left_out": left_out,
        "skills": skills,
        "memo": memo,
    });
    template("opening", &values)
}

/// The prompt for the next step. `kept` is the user's words that there is room for.
pub(crate) fn render(agent: AgentRef<'_>, prefix: &PromptPrefix, kept: &[&Words]) -> Prompt {
    let window = &agent.state.window;
    let first_entry = window.entries.first().map_or(u64::MAX, Entry::seq);
    let said: Vec<&Words> = kept.iter().copied().filter(|words| words.seq < first_entry).collect();
    let earlier = window.said.iter().filter(|words| words.seq < first_entry).count() as u64;
    let opening =
        opening(agent, prefix, &said, window.forgotten + earlier - said.len() as u64, &window.memo, first_entry);

    let mut lineage = blake3::Hasher::new();
    lineage.update(prefix.fingerprint.as_bytes()).update(opening.as_bytes()).update(&window.rewrites.to_le_bytes());
    let mut messages = Vec::from_iter((!opening.is_empty()).then(|| Message::user(opening)));
    let mut additions = Vec::new();
    for entry in &window.entries {
        match entry {
            Entry::Said { text, .. } => messages.push(Message::user(prefix.shown(text))),
            _ => messages.extend(entry_messages(entry)),
        }
        for (group, tools) in &prefix.loaded {
            if agent.state.loaded.get(group) == Some(&entry.seq()) && !tools.is_empty() {
                additions.push(Addition { after: messages.len(), tools: tools.clone() });
            }
        }
    }
    // It is held for as long as the reply takes.
    messages.shrink_to_fit();
    Prompt {
        system: prefix.system.clone(),
        tools: prefix.tools.clone(),
        messages,
        lineage: lineage.finalize().to_hex()[..12].to_owned(),
        additions,
        barred: Vec::new(),
    }
}

pub(crate) fn entry_messages(entry: &Entry) -> Vec<Message> {
    match entry {
        Entry::Said { text, .. } => vec![Message::user(text)],
        Entry::Note { text, .. } => vec![note(text)],
        Entry::Step(step) => step_messages(step),
    }
}

/// A call and its result are rendered together or not at all, so no cut can part them.
fn step_messages(step: &Step) -> Vec<Message> {
    let results = step.reply.calls.iter().zip(&step.calls).map(|(call, progress)| {
        let (text, is_error, images) = match &progress.result {
            Some(result) => (result.text.clone(), result.is_error, result.images.clone()),
            None => ("The record of this result is damaged, so the outcome is unknown.".to_owned(), true, Vec::new()),
        };
        Message::Tool { call_id: call.id.clone(), text, is_error, images }
    });
    std::iter::once(Message::Assistant(step.reply.clone())).chain(results).collect()
}
