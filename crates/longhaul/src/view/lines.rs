//! Events as lines of text: in brief while a turn runs, and in full for `show`.

use console::Style;
use longhaul_core::delegation::{JUDGE, Tie, is_step_key};
use longhaul_core::event::{Consent, Need, Status};
use longhaul_core::message::Arguments;
use longhaul_core::public::{AnswerKind, CheckpointKind, Event, Kind, QuestionKind, Role};
use longhaul_core::text;
use longhaul_engine::Rewind;
use serde_json::Value;

use super::{figures, safe};

const CALL_CHARACTERS: usize = 90;
const RESULT_LINES: usize = 4;
const RESULT_CHARACTERS: usize = 140;

/// Words an event. `plain` is the style of the stream that the text is for, which decides whether it has colour.
pub(crate) struct Wording {
    pub(crate) plain: Style,
    pub(crate) in_full: bool,
}

/// The arguments that say most about a call, on one line.
pub(super) fn gist(arguments: &Arguments) -> String {
    const TELLING: [&str; 21] = [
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
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let values = TELLING.iter().filter_map(|name| arguments.get(*name));
    let words: Vec<String> = values
        .flat_map(|value| value.as_array().map_or_else(|| vec![word(value)], |items| items.iter().map(word).collect()))
        .collect();
    safe(&text::brief(&words.join(" "), CALL_CHARACTERS))
}

impl Wording {
    fn paint(&self, style: fn(Style) -> Style, text: &str) -> String {
        style(self.plain.clone()).apply_to(safe(text.trim_end())).to_string()
    }

    /// `None` for an event that has nothing to show.
    pub(crate) fn of(&self, event: &Event) -> Option<String> {
        let line = self.without_name(event)?;
        let Some((name, instance)) = event.agent.as_ref().zip(event.instance.as_ref()) else { return Some(line) };
        // Of a step's key, its pass and its agent say nothing new; of an item's, only its number does.
        let place = match instance.split_once('/') {
            Some((_, step)) if is_step_key(instance) => step.replace(&format!("/{name}"), "").replace('/', " "),
            Some((_, item)) => format!("#{item}"),
            None if instance.ends_with(JUDGE) => "as judge".to_owned(),
            None => instance.clone(),
        };
        let who = format!("{name} {place}");
        Some(format!("{} {line}", self.paint(Style::green, &format!("[{who}]"))))
    }

    fn without_name(&self, event: &Event) -> Option<String> {
        let (dim, in_full) = (|text: &str| self.paint(Style::dim, text), self.in_full);
        let line = match &event.kind {
            Kind::RunStarted { model, workspace, .. } => {
                dim(&format!("run {} · {} · {}", event.run, figures::model(model), workspace.display()))
            }
            Kind::Message { role: Role::User, text, .. } if in_full => {
                format!(
                    "{}\n{}",
                    dim(&format!("you, {}", figures::local_time(event.time))),
                    self.paint(Style::bold, text)
                )
            }
            Kind::AgentStarted { task: Some(task), .. } if in_full => format!("started\n{}", dim(task)),
            Kind::AgentStarted { task: Some(task), kind, .. } if *kind != Some(Tie::Step) => {
                format!("started {}", dim(&text::brief(task, CALL_CHARACTERS)))
            }
            Kind::AgentStarted { .. } if event.instance.is_some() => "started".to_owned(),
            Kind::AgentFinished { status, result, passed, .. } if event.instance.is_some() => {
                let outcome =
                    passed.map_or(status.name(), |passed| if passed { "passed it" } else { "did not pass it" });
                let result =
                    if in_full { opening_lines(result, event.seq?) } else { text::brief(result, RESULT_CHARACTERS) };
                format!(
                    "{} {}",
                    self.paint(
                        if *status == Status::Completed { Style::bold } else { Style::red },
                        &format!("{outcome}:")
                    ),
                    dim(&result)
                )
            }
            Kind::Message { role: Role::Agent, from, text, .. } => {
                let text = if in_full { text.clone() } else { text::brief(text, RESULT_CHARACTERS) };
                format!(
                    "{} {}",
                    self.paint(Style::blue, &format!("from {}:", from.as_deref().unwrap_or_default())),
                    dim(&text)
                )
            }
            Kind::Note { kind, text, .. } => {
                let text = if in_full { text.clone() } else { text::brief(text, RESULT_CHARACTERS) };
                format!("{} {}", self.paint(Style::blue, &word(kind)), dim(&text))
            }
            Kind::TaskUpdate { id, status, task, owner, .. } => {
                let owner = if owner.is_empty() { String::new() } else { format!(" ({owner})") };
                format!(
                    "{} {}",
                    self.paint(Style::blue, &format!("task {id}{owner}: {}", status.name())),
                    dim(&text::brief(task, CALL_CHARACTERS))
                )
            }
            Kind::Artifact { name, bytes, .. } => self.paint(Style::blue, &format!("artifact {name}, {bytes} bytes")),
            // An agent's last words come with its end, and its messages were shown as they were sent.
            Kind::Message { .. } if event.instance.is_some() && !in_full => return None,
            Kind::Message { role: Role::Assistant, text, .. } if !text.trim().is_empty() => safe(text.trim()),
            Kind::Message { role: Role::Runtime, text, .. } if in_full => dim(text),
            Kind::Message { role: Role::Runtime, text, .. } => dim(&text::brief(text, RESULT_CHARACTERS)),
            Kind::ToolStarted { tool, arguments, .. } => {
                format!("{} {}", self.paint(Style::cyan, tool), gist(arguments))
            }
            Kind::ToolFinished { todos: Some(todos), .. } if !todos.is_empty() => {
                let lines: Vec<String> =
                    todos.iter().map(|todo| format!("[{}] {}", if todo.done { 'x' } else { ' ' }, todo.text)).collect();
                dim(&lines.join("\n"))
            }
            Kind::ToolFinished { ok: false, tool, output, .. } => {
                // A command's complaint is at its end, just before its status.
                let last =
                    output.rmatch_indices('\n').nth(1).filter(|_| output.ends_with(']')).map(|(at, _)| &output[at..]);
                self.paint(
                    Style::red,
                    &format!("{tool}: {}", text::brief(last.unwrap_or(output), 2 * RESULT_CHARACTERS)),
                )
            }
            Kind::ToolFinished { output, .. } if in_full => dim(&opening_lines(output, event.seq?)),
            Kind::Checkpoint { kind: CheckpointKind::Dropped, .. } => {
                self.paint(Style::yellow, "Older steps left the prompt without a checkpoint; recall has them.")
            }
            Kind::Checkpoint { kind, text, .. } if in_full || *kind == CheckpointKind::Plan => {
                format!("{}\n{}", self.paint(Style::magenta, &word(kind)), dim(text))
            }
            Kind::Checkpoint { kind, text, .. } => {
                format!("{} {}", self.paint(Style::magenta, &word(kind)), dim(&text::brief(text, CALL_CHARACTERS)))
            }
            // Nothing is left out: this is what the user approves.
            Kind::Question { tool: Some(tool), needs, text, .. } => {
                let wish = match needs {
                    Some(Need::Network) => "asks for the network",
                    Some(Need::NoSandbox) => "asks to run outside the sandbox, with all your rights",
                    Some(Need::Read) => "asks to read what is closed to agents",
                    _ => "needs approval",
                };
                let preview = if tool == "shell" { safe(text) } else { coloured_diff(&self.plain, text) };
                format!("{}\n{preview}", self.paint(Style::bold, &format!("{tool} {wish}:")))
            }
            Kind::Question { kind: QuestionKind::Stage, text, .. } => {
                format!("{}\n{}", self.paint(Style::bold, "This stage needs your approval:"), safe(text))
            }
            Kind::Question { text, .. } => format!("{}\n{}", self.paint(Style::bold, "The agent asks:"), safe(text)),
            Kind::Answered { answer: AnswerKind::Text, text, .. } if in_full => self.paint(Style::bold, text),
            Kind::Answered { answer, text, .. } if in_full => {
                self.paint(Style::bold, &format!("{} {text}", word(answer)))
            }
            Kind::Notice { text, .. } => self.paint(Style::yellow, text),
            Kind::Error { text } if event.seq.is_some() => self.paint(Style::red, text),
            Kind::RunFinished(ending) if in_full && ending.status.is_final() => dim(&figures::ending(ending)),
            Kind::RunFinished(ending) if in_full => dim(&format!("{}\n{}", ending.result, figures::ending(ending))),
            _ => return None,
        };
        Some(line)
    }
}

/// What the JSON calls a kind.
pub(crate) fn word(kind: &impl serde::Serialize) -> String {
    serde_json::json!(kind).as_str().unwrap_or_default().to_owned()
}

/// The answers that suit a `question` event, or `None` if any text does.
pub(crate) fn choices(question: &Event) -> Option<&'static str> {
    match &question.kind {
        Kind::Question { tool: Some(tool), needs, .. } => Some(Consent::choices(tool == "shell", *needs)),
        Kind::Question { kind: QuestionKind::Stage, .. } => Some(Consent::AT_A_GATE),
        _ => None,
    }
}

pub(crate) fn coloured_diff(plain: &Style, diff: &str) -> String {
    let paint = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => plain.clone().bold(),
            [b'+', ..] => plain.clone().green(),
            [b'-', ..] => plain.clone().red(),
            [b'@', ..] => plain.clone().dim(),
            _ => plain.clone(),
        };
        style.apply_to(safe(line)).to_string()
    };
    diff.lines().map(paint).collect::<Vec<_>>().join("\n")
}

pub(crate) fn describe_rewind(run: &str, to: u64, rewind: &Rewind) -> String {
    let lists = [
        ("Restored", &rewind.restored),
        (
            "Of those, someone else changed or may have changed (their changes stay in the file, or beside it)",
            &rewind.overwritten,
        ),
        ("Left as they are, since someone else changed them or may have", &rewind.kept),
        ("Not restored", &rewind.not_restored),
    ];
    let sections: String = lists
        .iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(title, paths)| format!("{title}:\n  {}\n", paths.join("\n  ")))
        .collect();
    format!("Rewound to just before event {to}.\n{sections}To undo this: longhaul rewind {run} --to {}", rewind.undo)
}

fn opening_lines(output: &str, seq: u64) -> String {
    let mut lines: Vec<String> =
        output.lines().take(RESULT_LINES).map(|line| text::brief(line, RESULT_CHARACTERS)).collect();
    if output.lines().count() > RESULT_LINES {
        lines.push(format!("… (--event {seq} has it all)"));
    }
    lines.join("\n")
}

/// `text` beside a `label` in the margin.
pub(super) fn in_margin(plain: &Style, label: &str, text: &str) -> String {
    format!("{} {}", plain.clone().dim().apply_to(format!("{label:>5}")), text.replace('\n', "\n      "))
}

/// An event as `show` prints it, with its number.
pub(crate) fn transcript_entry(event: &Event) -> Option<String> {
    let wording = Wording { plain: Style::new(), in_full: true };
    Some(in_margin(&wording.plain, &event.seq?.to_string(), &wording.of(event)?))
}
