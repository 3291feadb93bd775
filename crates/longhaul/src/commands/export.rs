//! `export`: a run as a document, as its events, or as a trace that holds none of its content.

use std::process::ExitCode;

use anyhow::Result;
use longhaul_core::message::Arguments;
use longhaul_core::public::{Event, Kind, Role};
use longhaul_core::system::{System, TOOLS};
use serde_json::{Value, json};

use super::Place;
use crate::args::Format;
use crate::view::{self, figures};

pub(super) async fn export(place: &Place, run: Option<String>, format: Format) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let run = runtime.find(&place.workspace, run.as_deref()).await?;
    if matches!(format, Format::Script) {
        return view::print_line(runtime.script(&run.id).await?.trim_end()).map(|()| ExitCode::SUCCESS);
    }
    let (mut after, system) = (0, runtime.system(&run.id).await.unwrap_or_default());
    while let page @ [.., last] = runtime.events(&run.id, after).await?.as_slice() {
        after = last.seq.unwrap_or(u64::MAX);
        for event in page {
            match format {
                Format::Markdown if !place.json => {
                    markdown(event).map_or(Ok(()), |section| view::print_text(&format!("{section}\n\n")))?
                }
                Format::Markdown | Format::Jsonl | Format::Script => view::print_json(event)?,
                Format::Trace => view::print_json(&trace(event, &system))?,
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// In a fence that nothing in `text` can close, so that it stays text wherever the document is shown.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// Keeps its Markdown, but can bring in no HTML and load no image.
fn prose(text: &str) -> String {
    let mut in_code = false;
    let line = |line: &str| {
        in_code ^= line.starts_with("```");
        if in_code { line.to_owned() } else { line.replace('<', "&lt;").replace("![", "!\\[") }
    };
    let lines: Vec<String> = text.trim().lines().map(line).collect();
    lines.join("\n") + if in_code { "\n```" } else { "" }
}

fn markdown(event: &Event) -> Option<String> {
    let who =
        event.agent.as_ref().zip(event.instance.as_ref()).map(|(name, instance)| prose(&format!("{name} {instance}")));
    let (by, agent) =
        (who.as_ref().map(|who| format!("{who}, ")).unwrap_or_default(), who.as_deref().unwrap_or("Agent"));
    let call = |tool: &str, arguments: &Arguments| {
        let arguments = fenced(&serde_json::to_string_pretty(arguments).ok()?);
        Some(format!("**`{tool}`** ({by}event {})\n\n{arguments}", event.seq?))
    };
    Some(match &event.kind {
        Kind::AgentStarted { task: Some(task), .. } => format!("**{agent}** starts on:\n\n{}", fenced(task)),
        Kind::AgentFinished { status, result, .. } if who.is_some() => {
            format!("**{agent}** {}:\n\n{}", status.name(), fenced(result))
        }
        Kind::Message { role: Role::Agent, from, text, .. } => {
            format!("**To {agent}, from {}:**\n\n{}", prose(from.as_ref()?), fenced(text))
        }
        Kind::Note { kind, text, .. } => format!("**{kind:?}** on the blackboard:\n\n{}", fenced(text)),
        Kind::TaskUpdate { id, status, .. } => format!("> Task {} is {}.", prose(id), status.name()),
        Kind::Artifact { id, name, .. } => format!("> Artifact {id}: {}", prose(name)),
        Kind::RunStarted { model, .. } => format!(
            "# Run {}\n\n{}, with {}",
            event.run,
            figures::local_time(event.time),
            prose(&figures::model(model))
        ),
        Kind::Message { role: Role::User, text, .. } => {
            format!("## User, {}\n\n{}", figures::local_time(event.time), prose(text))
        }
        Kind::Message { role: Role::Assistant, text, .. } if !text.trim().is_empty() => {
            format!("**{agent}:**\n\n{}", prose(text))
        }
        Kind::Message { role: Role::Runtime, text, .. } => format!("**Longhaul:**\n\n{}", fenced(text)),
        Kind::ToolStarted { tool, arguments, .. } => call(tool, arguments)?,
        Kind::ToolFinished { tool, arguments, ok, output, .. } => {
            let result = format!("{}\n\n{}", if *ok { "Result:" } else { "Failed:" }, fenced(output));
            match arguments {
                Some(arguments) => format!("{}\n\n{result}", call(tool, arguments)?),
                None => result,
            }
        }
        Kind::Checkpoint { kind, text, .. } => format!("**{}**\n\n{}", crate::view::word(kind), fenced(text)),
        Kind::Question { text, .. } => format!("**Question:**\n\n{}", fenced(text)),
        Kind::Answered { answer, text, .. } => format!("**Answer** ({}): {}", crate::view::word(answer), prose(text)),
        Kind::Notice { text, .. } | Kind::Error { text } => format!("> {}", prose(text).replace('\n', "\n> ")),
        Kind::RunFinished(ending) => format!("### {}\n\n{}", figures::ending(ending), prose(&ending.result)),
        _ => return None,
    })
}

/// Only fields that are listed here get through, so a field that is added later stays out until it is judged.
fn trace(event: &Event, system: &System) -> Value {
    const METADATA: [&str; 13] = [
        "type",
        "run",
        "seq",
        "time",
        "agent",
        "role",
        "kind",
        "ok",
        "answer",
        "status",
        "usage",
        "elapsed_ms",
        "degraded",
    ];
    let whole = json!(event);
    let mut kept = Value::from_iter(METADATA.iter().filter_map(|name| Some((*name, whole.get(name)?.clone()))));
    // A name that the model made up is content, and so is the path of a local model.
    if let Some(tool) = whole["tool"].as_str() {
        kept["tool"] =
            json!(if TOOLS.is_built_in(tool) || system.agents.contains_key(tool) { tool } else { "unknown" });
    }
    if event.instance.is_some() && !event.agent.as_ref().is_some_and(|name| system.agents.contains_key(name)) {
        kept["agent"] = json!("helper");
    }
    if let Some(model) = whole["model"].as_str() {
        kept["model"] = json!(
            model
                .split_once(':')
                .map(|(kind, _)| kind)
                .filter(|kind| ["local", "script"].contains(kind))
                .unwrap_or(model)
        );
    }
    if let Some(text) = ["text", "output", "result"].iter().find_map(|name| whole[name].as_str()) {
        kept["bytes"] = json!(text.len());
    }
    kept
}
