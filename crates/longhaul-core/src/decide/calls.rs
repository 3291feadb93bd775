//! Which of a reply's tool calls to take up next.

use super::waiting::{self, Progress};
use super::{Action, OpenCall, guidance};
use crate::event::{Event, MAX_AGENTS, Output, Recovery};
use crate::prompt::{Fit, PromptPrefix};
use crate::state::{AgentRef, Entry, Step};

/// `index` is that of the first call in `step` that has no result.
pub(super) fn continue_step(
    agent: AgentRef<'_>,
    prefix: &PromptPrefix,
    fit: &Fit,
    step: &Step,
    index: usize,
) -> Action {
    if let Some(refusal) = guidance::refuse(agent, prefix) {
        return Action::Record(refusal);
    }
    let Some(Recovery::Await { wait }) = &step.calls[index].started else {
        return continue_call(agent, fit, step, index);
    };
    match waiting::progress(agent, &step.key(index), wait) {
        Progress::Start(events) => Action::RecordAll(events),
        Progress::Done(_) | Progress::Tally(_) => continue_call(agent, fit, step, index),
        Progress::Pending => match next_concurrent_call(agent, step, index) {
            Some(later) => continue_call(agent, fit, step, later),
            None => Action::Wait,
        },
    }
}

/// A call that can start while call `waiting` waits. Only adjacent calls of agents run at the same time.
fn next_concurrent_call(agent: AgentRef<'_>, step: &Step, waiting: usize) -> Option<usize> {
    if agent.run.tree.delegates.len() >= MAX_AGENTS {
        return None;
    }
    for (index, progress) in step.calls.iter().enumerate().skip(waiting) {
        let tool = &step.reply.calls[index].name;
        let calls_agent = tool == "spawn_agent" || agent.run.setup.system.agents.contains_key(tool);
        if !calls_agent {
            return None;
        }
        if progress.started.is_none() && progress.result.is_none() {
            return Some(index);
        }
    }
    None
}

/// Hands a call to the driver, unless the user's newer message may have made it unwanted.
fn continue_call(agent: AgentRef<'_>, fit: &Fit, step: &Step, index: usize) -> Action {
    let call = step.reply.calls[index].clone();
    let progress = step.calls[index].clone();

    let can_be_skipped = matches!(progress.started, None | Some(Recovery::Repeat)) && progress.answer.is_none();
    if can_be_skipped && has_user_spoken_since(agent, step) {
        let output = Output::error("Not run: the user sent a message first. Read it, then decide again.");
        // A call that was started has its arguments in the journal already.
        let arguments = if progress.started.is_none() { Some(call.arguments) } else { None };
        return Action::Record(Event::ToolFinished { call: call.id, tool: call.name, output, arguments });
    }

    Action::Call(Box::new(OpenCall {
        key: step.key(index),
        call,
        progress,
        explained: !step.reply.text.trim().is_empty(),
        room: fit.result_room(step.calls.len()),
    }))
}

fn has_user_spoken_since(agent: AgentRef<'_>, step: &Step) -> bool {
    let mut later = agent.state.window.entries.iter().rev().take_while(|entry| entry.seq() > step.seq);
    later.any(|entry| matches!(entry, Entry::Said { .. }))
}
