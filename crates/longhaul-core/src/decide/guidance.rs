//! Keeps a model under the small prompt from the slips that advice does not cure.

use serde_json::json;

use crate::decide::claims::{self, Request};
use crate::event::{Event, Output};
use crate::message::{ANSWER, ToolCall};
use crate::prompt::PromptPrefix;
use crate::state::{AgentRef, CallProgress, Entry, Step};
use crate::system::aliases;
use crate::templates::template;

const LOOKS: [&str; 3] = ["read_file", "list_files", "grep"];
/// How far back a repeated call is looked for, and so for how long its tool is left out.
const RUT_STEPS: usize = 4;

/// The steps since the user last spoke, latest first.
fn recent_steps<'a>(agent: AgentRef<'a>) -> impl Iterator<Item = &'a Step> {
    let entries = agent.state.window.entries.iter().rev().take_while(|entry| !matches!(entry, Entry::Said { .. }));
    entries.filter_map(|entry| if let Entry::Step(step) = entry { Some(step) } else { None })
}

/// The call of a step that has just one, unless it waits, which twice is only longer, or ends the turn.
fn lone_call(step: &Step) -> Option<&ToolCall> {
    let [call] = &step.reply.calls[..] else { return None };
    (!["job", "wait_agents", "finish"].contains(&aliases::expand(&call.name))).then_some(call)
}

fn is_same_call(step: &Step, call: &ToolCall) -> bool {
    lone_call(step).is_some_and(|own| own.name == call.name && own.arguments == call.arguments)
}

fn has_failed(step: &Step) -> bool {
    step.calls.iter().any(|call| call.result.as_ref().is_some_and(|result| result.is_error))
}

/// The result for an open call that is better not made, if it is one.
pub(crate) fn refuse(agent: AgentRef<'_>, prefix: &PromptPrefix) -> Option<Event> {
    if !prefix.is_small {
        return None;
    }
    let mut steps = recent_steps(agent);
    let latest = steps.next()?;
    let call = lone_call(latest)?;
    let earlier = steps.next()?;
    // A call that failed has done nothing, and may work now. A model that insists after a refusal may be right.
    if latest.calls[0] != CallProgress::default() || has_failed(earlier) {
        return None;
    }
    let output = if is_same_call(earlier, call) {
        // Run again, it might add the same line to a file twice.
        Output { text: template("repeated", &json!({})), ..Output::default() }
    } else {
        let word = word_removed_by(call).filter(|_| Request::of(agent).only_adds())?;
        Output { text: template("only_add", &json!({"word": word})), is_error: true, ..Output::default() }
    };
    Some(Event::ToolFinished {
        call: call.id.clone(),
        tool: call.name.clone(),
        output,
        arguments: Some(call.arguments.clone()),
    })
}

/// A word that an edit replaces and does not put back.
fn word_removed_by(call: &ToolCall) -> Option<&str> {
    let argument = |name: &str| call.arguments.get(name)?.as_str();
    let old = argument("old").filter(|_| call.name == "edit_file")?;
    let new = argument("new")?;
    old.split(|letter: char| !letter.is_alphanumeric()).find(|word| !new.contains(word))
}

/// The tool of a call that has just been repeated to no purpose, perhaps with a look at a file in between.
fn tool_in_a_rut(agent: AgentRef<'_>) -> Option<String> {
    let steps = Vec::from_iter(recent_steps(agent).take(RUT_STEPS));
    if let [latest, earlier, ..] = steps[..]
        && let Some(call) = lone_call(latest)
        && is_same_call(earlier, call)
        && !has_failed(earlier)
    {
        return Some(call.name.clone());
    }
    let fruitless = steps.iter().take_while(|step| has_failed(step) || only_looks(step));
    let mut failures = fruitless.filter(|step| has_failed(step));
    let call = lone_call(failures.next()?)?;
    failures.any(|step| is_same_call(step, call)).then(|| call.name.clone())
}

/// Whether it has just looked again at what it saw a moment ago, with nothing changed in between.
fn looks_in_circles(agent: AgentRef<'_>) -> bool {
    let mut looks = recent_steps(agent).take(RUT_STEPS).take_while(|step| only_looks(step));
    looks.next().and_then(lone_call).is_some_and(|call| looks.any(|step| is_same_call(step, call)))
}

fn only_looks(step: &Step) -> bool {
    lone_call(step).is_some_and(|call| LOOKS.contains(&call.name.as_str()))
}

/// What the next reply may not be.
pub(crate) fn barred(agent: AgentRef<'_>, prefix: &PromptPrefix) -> Vec<String> {
    if !prefix.is_small {
        return Vec::new();
    }
    let evidence = &agent.state.evidence;
    let request = Request::of(agent);
    let tools = || prefix.tools.iter().map(|tool| tool.name.as_str());
    let mut barred = Vec::from_iter(tool_in_a_rut(agent));
    if looks_in_circles(agent) && request.asks_for_file_change() {
        barred.extend(LOOKS.map(String::from));
    }
    if claims::owes_only_new_file(agent, &request) {
        // It would cut the text out of the source, or edit the file that is not there yet.
        barred.extend(["edit_file", "delete_file"].map(String::from));
    }
    let has_read_file = tools().any(|tool| tool == "read_file");
    if !evidence.ever.made_call && has_read_file && request.names_existing_path() {
        // It would guess what is there, whether in an answer, an edit or a command.
        let looks: &[&str] = if request.names_existing_file() { &["read_file"] } else { &LOOKS };
        barred.extend(tools().chain([ANSWER]).filter(|tool| !looks.contains(tool)).map(String::from));
    } else if claims::needs_a_call(agent, prefix, &request) {
        barred.extend([ANSWER, "give_up"].map(String::from));
    } else if evidence.owes_call && claims::owes_change(agent, prefix, &request) {
        // It would read the same file once more, and then give the same answer. It may still give up: a model that is
        // made to change something makes a wrong change, and reports success.
        barred.extend([ANSWER, "calculate", "load_tools"].iter().chain(&LOOKS).map(|tool| (*tool).to_owned()));
    } else if evidence.owes_call || (agent.owed_decision().is_some() && !agent.has_decided()) {
        barred.push(ANSWER.to_owned());
    }
    barred
}
