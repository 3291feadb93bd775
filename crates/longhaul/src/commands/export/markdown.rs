//! Events as the sections of a Markdown document.

use longhaul_core::message::Arguments;
use longhaul_core::public::{Event, Kind, Role};
use longhaul_core::text::fenced;

use crate::view::humanize;

/// `None` for an event that the document leaves out.
pub(super) fn section(event: &Event) -> Option<String> {
    let subagent = subagent_name(event);
    let agent = subagent.as_deref().unwrap_or("Agent");
    let section = match &event.kind {
        Kind::AgentStarted { task: Some(task), .. } => format!("**{agent}** starts on:\n\n{}", fenced(task)),
        Kind::AgentFinished { status, result, .. } if subagent.is_some() => {
            format!("**{agent}** {}:\n\n{}", status.name(), fenced(result))
        }
        Kind::Message { role: Role::Agent, from, text, .. } => {
            format!("**To {agent}, from {}:**\n\n{}", prose(from.as_ref()?), fenced(text))
        }
        Kind::Note { kind, text, .. } => format!("**{kind:?}** on the blackboard:\n\n{}", fenced(text)),
        Kind::TaskUpdate { id, status, .. } => format!("> Task {} is {}.", prose(id), status.name()),
        Kind::Artifact { id, name, .. } => format!("> Artifact {id}: {}", prose(name)),
        Kind::RunStarted { model, .. } => {
            let model = prose(&humanize::model(model));
            format!("# Run {}\n\n{}, with {model}", event.run, humanize::local_time(event.time))
        }
        Kind::Message { role: Role::User, text, .. } => {
            format!("## User, {}\n\n{}", humanize::local_time(event.time), prose(text))
        }
        Kind::Message { role: Role::Assistant, text, .. } if !text.trim().is_empty() => {
            format!("**{agent}:**\n\n{}", prose(text))
        }
        Kind::Message { role: Role::Runtime, text, .. } => format!("**Longhaul:**\n\n{}", fenced(text)),
        Kind::ToolStarted { tool, arguments, .. } => tool_call(event, tool, arguments)?,
        Kind::ToolFinished { tool, arguments, ok, output, .. } => {
            let heading = if *ok { "Result:" } else { "Failed:" };
            let result = format!("{heading}\n\n{}", fenced(output));
            match arguments {
                Some(arguments) => format!("{}\n\n{result}", tool_call(event, tool, arguments)?),
                None => result,
            }
        }
        Kind::Checkpoint { kind, text, .. } => format!("**{}**\n\n{}", humanize::variant(kind), fenced(text)),
        Kind::Question { text, .. } => format!("**Question:**\n\n{}", fenced(text)),
        Kind::Answered { answer, text, .. } => format!("**Answer** ({}): {}", humanize::variant(answer), prose(text)),
        Kind::Notice { text, .. } | Kind::Error { text } => format!("> {}", prose(text).replace('\n', "\n> ")),
        Kind::RunFinished(ending) => format!("### {}\n\n{}", humanize::ending(ending), prose(&ending.result)),
        _ => return None,
    };
    Some(section)
}

/// `None` for an event of the root agent.
fn subagent_name(event: &Event) -> Option<String> {
    let name = event.agent.as_ref()?;
    let instance = event.instance.as_ref()?;
    Some(prose(&format!("{name} {instance}")))
}

fn tool_call(event: &Event, tool: &str, arguments: &Arguments) -> Option<String> {
    let caller = subagent_name(event).map(|name| format!("{name}, ")).unwrap_or_default();
    let arguments = serde_json::to_string_pretty(arguments).ok()?;
    let seq = event.seq?;
    Some(format!("**`{tool}`** ({caller}event {seq})\n\n{}", fenced(&arguments)))
}

/// Keeps the Markdown of `text`, but escapes whatever would bring in HTML or load an image.
fn prose(text: &str) -> String {
    let mut lines = Vec::new();
    let mut in_code = false;
    for line in text.trim().lines() {
        if line.starts_with("```") {
            in_code = !in_code;
        }
        if in_code {
            lines.push(line.to_owned());
        } else {
            lines.push(line.replace('<', "&lt;").replace("![", "!\\["));
        }
    }
    if in_code {
        lines.push("```".to_owned());
    }
    lines.join("\n")
}
