//! Events as lines of text: in brief while a turn runs, and in full for `show`.

use console::Style;
use longhaul_core::event::{Consent, Need, Status, Tie, Todo};
use longhaul_core::ids::AgentKey;
use longhaul_core::message::Arguments;
use longhaul_core::public::{AnswerKind, CheckpointKind, Event, Kind, QuestionKind, Role};
use longhaul_core::system::PROPOSE_PLAN;
use longhaul_core::text;
use serde_json::Value;

use super::{coloured_diff, humanize, sanitize};

const CALL_CHARACTERS: usize = 90;
const RESULT_LINES: usize = 4;
const RESULT_CHARACTERS: usize = 140;
const FAILURE_CHARACTERS: usize = 2 * RESULT_CHARACTERS;

/// The arguments that say most about a call, in the order in which they are shown.
const SUMMARY_ARGUMENTS: [&str; 21] = [
    "command",
    "pattern",
    "url",
    "uri",
    "paths",
    "path",
    "glob",
    "from",
    "to",
    "query",
    "ref",
    "expression",
    "action",
    "id",
    "status",
    "zone",
    "group",
    "name",
    "member",
    "title",
    "lines_of",
];

/// Turns an event into text.
pub(crate) struct EventFormatter {
    /// The style of the stream that the text is for, which decides whether it has colour.
    pub(crate) base_style: Style,
    pub(crate) in_full: bool,
}

impl EventFormatter {
    /// `None` for an event that has nothing to show.
    pub(crate) fn format(&self, event: &Event) -> Option<String> {
        let body = self.body(event)?;
        match (&event.agent, &event.instance) {
            (Some(name), Some(instance)) => {
                let label = format!("[{name} {}]", short_instance(name, instance));
                Some(format!("{} {body}", self.paint(Style::green, &label)))
            }
            _ => Some(body),
        }
    }

    /// The event's text, without the name of its agent.
    fn body(&self, event: &Event) -> Option<String> {
        let in_full = self.in_full;
        let is_subagent = event.instance.is_some();
        let body = match &event.kind {
            Kind::RunStarted { model, workspace, .. } => {
                self.dim(&format!("run {} · {} · {}", event.run, humanize::model(model), workspace.display()))
            }
            Kind::Message { role: Role::User, text, .. } if in_full => {
                let heading = self.dim(&format!("you, {}", humanize::local_time(event.time)));
                format!("{heading}\n{}", self.paint(Style::bold, text))
            }
            Kind::AgentStarted { task: Some(task), .. } if in_full => format!("started\n{}", self.dim(task)),
            Kind::AgentStarted { task: Some(task), kind, .. } if *kind != Some(Tie::Step) => {
                format!("started {}", self.dim(&text::brief(task, CALL_CHARACTERS)))
            }
            Kind::AgentStarted { .. } if is_subagent => "started".to_owned(),
            Kind::AgentFinished { status, result, passed, .. } if is_subagent => {
                let result =
                    if in_full { opening_lines(result, event.seq?) } else { text::brief(result, RESULT_CHARACTERS) };
                self.agent_finished(*status, *passed, &result)
            }
            Kind::Message { role: Role::Agent, from, text, .. } => {
                let label = format!("from {}:", from.as_deref().unwrap_or_default());
                self.labelled(Style::blue, &label, &self.shortened(text))
            }
            Kind::Note { kind, text, .. } => {
                self.labelled(Style::blue, &humanize::variant(kind), &self.shortened(text))
            }
            Kind::TaskUpdate { id, status, task, owner, .. } => {
                let owner = if owner.is_empty() { String::new() } else { format!(" ({owner})") };
                let label = format!("task {id}{owner}: {}", status.name());
                self.labelled(Style::blue, &label, &text::brief(task, CALL_CHARACTERS))
            }
            Kind::Artifact { name, bytes, .. } => self.paint(Style::blue, &format!("artifact {name}, {bytes} bytes")),
            // A sub-agent's last reply is shown when it finishes, and its messages were shown as they were sent.
            Kind::Message { .. } if is_subagent && !in_full => return None,
            Kind::Message { role: Role::Assistant, text, .. } if !text.trim().is_empty() => sanitize(text.trim()),
            Kind::Message { role: Role::Runtime, text, .. } => self.dim(&self.shortened(text)),
            Kind::ToolStarted { tool, arguments, .. } => {
                format!("{} {}", self.paint(Style::cyan, tool), summarize_arguments(arguments))
            }
            Kind::ToolFinished { todos: Some(todos), .. } if !todos.is_empty() => self.dim(&todo_list(todos)),
            Kind::ToolFinished { ok: false, tool, output, .. } => {
                let reason = text::brief(failure_reason(output), FAILURE_CHARACTERS);
                self.paint(Style::red, &format!("{tool}: {reason}"))
            }
            Kind::ToolFinished { output, .. } if in_full => self.dim(&opening_lines(output, event.seq?)),
            Kind::Checkpoint { kind, text, .. } => self.checkpoint(*kind, text),
            Kind::Question { tool: Some(tool), needs, text, .. } => self.approval(tool, *needs, text),
            Kind::Question { kind: QuestionKind::Stage, text, .. } => {
                format!("{}\n{}", self.paint(Style::bold, "This stage needs your approval:"), sanitize(text))
            }
            Kind::Question { text, .. } => {
                format!("{}\n{}", self.paint(Style::bold, "The agent asks:"), sanitize(text))
            }
            Kind::Answered { answer: AnswerKind::Text, text, .. } if in_full => self.paint(Style::bold, text),
            Kind::Answered { answer, text, .. } if in_full => {
                self.paint(Style::bold, &format!("{} {text}", humanize::variant(answer)))
            }
            Kind::Notice { text, .. } => self.paint(Style::yellow, text),
            Kind::Error { text } if event.seq.is_some() => self.paint(Style::red, text),
            Kind::RunFinished(ending) if in_full && ending.status.is_final() => self.dim(&humanize::ending(ending)),
            Kind::RunFinished(ending) if in_full => {
                self.dim(&format!("{}\n{}", ending.result, humanize::ending(ending)))
            }
            _ => return None,
        };
        Some(body)
    }

    fn agent_finished(&self, status: Status, passed: Option<bool>, result: &str) -> String {
        let outcome = match passed {
            Some(true) => "passed it",
            Some(false) => "did not pass it",
            None => status.name(),
        };
        let style: fn(Style) -> Style = if status == Status::Completed { Style::bold } else { Style::red };
        self.labelled(style, &format!("{outcome}:"), result)
    }

    fn checkpoint(&self, kind: CheckpointKind, text: &str) -> String {
        if kind == CheckpointKind::Dropped {
            return self.paint(Style::yellow, "Older steps left the prompt without a checkpoint; recall has them.");
        }
        let label = humanize::variant(&kind);
        if self.in_full || kind == CheckpointKind::Plan {
            format!("{}\n{}", self.paint(Style::magenta, &label), self.dim(text))
        } else {
            self.labelled(Style::magenta, &label, &text::brief(text, CALL_CHARACTERS))
        }
    }

    /// The preview is never shortened, since it is what the user approves.
    fn approval(&self, tool: &str, needs: Option<Need>, preview: &str) -> String {
        if tool == PROPOSE_PLAN {
            return format!("{}\n{}", self.paint(Style::bold, "The agent proposes this plan:"), sanitize(preview));
        }
        let request = match needs {
            Some(Need::Host) => "asks to reach this host",
            Some(Need::Network) => "asks for the whole network",
            Some(Need::NoSandbox) => "asks to run outside the sandbox, with all your rights",
            Some(Need::Read) => "asks to read what is closed to agents",
            _ => "needs approval",
        };
        let heading = self.paint(Style::bold, &format!("{tool} {request}:"));
        let preview = if tool == "shell" { sanitize(preview) } else { coloured_diff(&self.base_style, preview) };
        format!("{heading}\n{preview}")
    }

    fn shortened(&self, text: &str) -> String {
        if self.in_full { text.to_owned() } else { text::brief(text, RESULT_CHARACTERS) }
    }

    fn labelled(&self, label_style: fn(Style) -> Style, label: &str, text: &str) -> String {
        format!("{} {}", self.paint(label_style, label), self.dim(text))
    }

    fn dim(&self, text: &str) -> String {
        self.paint(Style::dim, text)
    }

    fn paint(&self, style: fn(Style) -> Style, text: &str) -> String {
        style(self.base_style.clone()).apply_to(sanitize(text.trim_end())).to_string()
    }
}

/// The part of an agent's key that tells a reader something: a topology's step without its pass and the agent's
/// name, or the number of a `for_each` item.
fn short_instance(name: &str, instance: &str) -> String {
    let key = AgentKey::new(instance);
    match instance.split_once('/') {
        Some((_, step)) if key.is_step() => step.replace(&format!("/{name}"), "").replace('/', " "),
        Some((_, item)) => format!("#{item}"),
        None if key.is_judge() => "as judge".to_owned(),
        None => instance.to_owned(),
    }
}

/// A call's most telling arguments, on one line.
pub(crate) fn summarize_arguments(arguments: &Arguments) -> String {
    let mut words: Vec<String> = Vec::new();
    for name in SUMMARY_ARGUMENTS {
        match arguments.get(name) {
            Some(Value::Array(items)) => words.extend(items.iter().map(humanize::value)),
            Some(value) => words.push(humanize::value(value)),
            None => {}
        }
    }
    sanitize(&text::brief(&words.join(" "), CALL_CHARACTERS))
}

fn todo_list(todos: &[Todo]) -> String {
    let mut lines = Vec::new();
    for todo in todos {
        let mark = if todo.done { 'x' } else { ' ' };
        lines.push(format!("[{mark}] {}", todo.text));
    }
    lines.join("\n")
}

/// A command's error is at the end of its output, just before a status such as `[exit 1]`. Other output is kept whole.
fn failure_reason(output: &str) -> &str {
    match output.rmatch_indices('\n').nth(1) {
        Some((start, _)) if output.ends_with(']') => &output[start..],
        _ => output,
    }
}

fn opening_lines(output: &str, seq: u64) -> String {
    let mut lines: Vec<String> =
        output.lines().take(RESULT_LINES).map(|line| text::brief(line, RESULT_CHARACTERS)).collect();
    if output.lines().count() > RESULT_LINES {
        lines.push(format!("… (--event {seq} has it all)"));
    }
    lines.join("\n")
}

/// The answers that suit a `question` event, or `None` if any text does.
pub(crate) fn choices(question: &Event) -> Option<&'static str> {
    match &question.kind {
        Kind::Question { tool: Some(tool), needs, .. } => Some(Consent::choices(tool == "shell", *needs)),
        Kind::Question { kind: QuestionKind::Stage, .. } => Some(Consent::STAGE_CHOICES),
        _ => None,
    }
}

/// `text`, indented, with `label` in the margin beside its first line.
pub(super) fn with_margin(base_style: &Style, label: &str, text: &str) -> String {
    let label = base_style.clone().dim().apply_to(format!("{label:>5}"));
    format!("{label} {}", text.replace('\n', "\n      "))
}

/// An event as `show` prints it, with its number.
pub(crate) fn transcript_entry(event: &Event) -> Option<String> {
    let formatter = EventFormatter { base_style: Style::new(), in_full: true };
    let seq = event.seq?;
    let text = formatter.format(event)?;
    Some(with_margin(&formatter.base_style, &seq.to_string(), &text))
}
