//! Holds a model under the small prompt to what was asked, since it often stops early and says that all is well.

use super::request::{WorkRequest, file_names};
use super::wording::{pattern, says};
use super::{Discrepancy, is_about_unseen_path, may_change_files};
use crate::message::ToolCall;
use crate::prompt::PromptPrefix;
use crate::state::{AgentRef, CallProgress, Evidence};
use crate::system::aliases;
use crate::{reply, text};

/// In a larger folder, naming the files that it has not read would not help.
const MAX_UNREAD_NAMED: usize = 5;
/// A longer answer has numbers of its own, such as those of a list.
const SHORT_ANSWER_TOKENS: u64 = 50;

/// Whether the request is about files, so that no answer can be right before a call.
pub(crate) fn needs_a_call(agent: AgentRef<'_>, prefix: &PromptPrefix, request: &WorkRequest<'_>) -> bool {
    if !prefix.can_read || agent.state.evidence.now.made_call {
        return false;
    }
    is_about_unseen_path(agent, request) || (may_change_files(agent, prefix) && request.asks_for_file_change())
}

/// Whether the agent has looked, has been sent back, and has still not made the change that was asked for.
pub(crate) fn owes_change(agent: AgentRef<'_>, prefix: &PromptPrefix, request: &WorkRequest<'_>) -> bool {
    let Evidence { now, times_sent_back, was_refused, .. } = agent.state.evidence;
    let has_only_looked = now.made_call && !now.may_have_changed_files() && !was_refused;
    times_sent_back > 0 && has_only_looked && may_change_files(agent, prefix) && request.asks_for_file_change()
}

/// Whether all that is still asked for is a new file, so that the files which are there are only its sources.
pub(crate) fn owes_only_new_file(agent: AgentRef<'_>, request: &WorkRequest<'_>) -> bool {
    let asks_for_more = says(request.text, "asks_to_add") || says(request.text, "asks_to_alter");
    !asks_for_more && request.asks_for_file_change() && missing_destination(agent, request).is_some()
}

/// What the agent has left undone of `request`, or has made up in its `answer`.
pub(super) fn check_answer(
    agent: AgentRef<'_>,
    prefix: &PromptPrefix,
    request: &WorkRequest<'_>,
    answer: &str,
) -> Option<Discrepancy> {
    if may_change_files(agent, prefix)
        && !agent.state.evidence.was_refused
        && let Some(discrepancy) = check_changes(agent, request)
    {
        return Some(discrepancy);
    }
    if is_about_unseen_path(agent, request) {
        return Some(Discrepancy::NothingRead);
    }
    if let Some(path) = unread_file(agent, request) {
        return Some(Discrepancy::NotRead { path: path.to_owned() });
    }
    let number = unseen_number(agent, answer)?;
    Some(Discrepancy::UnseenNumber { number: number.to_owned() })
}

/// A small model gives up after one search that finds nothing. This names the files that it has yet to read.
pub(super) fn check_failure(agent: AgentRef<'_>, prefix: &PromptPrefix) -> Option<Discrepancy> {
    let state = agent.state;
    if !prefix.can_read || state.evidence.was_refused {
        return None;
    }
    let mut unread = Vec::new();
    for path in file_names(state.files_at_start.as_deref()?) {
        if state.seen.get(path).is_none() && !state.evidence.files.contains(path) {
            unread.push(path.to_owned());
        }
    }
    if unread.is_empty() || unread.len() > MAX_UNREAD_NAMED {
        return None;
    }
    Some(Discrepancy::GaveUpEarly { unread })
}

/// What is missing or broken in the changes that the agent was asked to make.
fn check_changes(agent: AgentRef<'_>, request: &WorkRequest<'_>) -> Option<Discrepancy> {
    let evidence = &agent.state.evidence;
    if let Some((path, error)) = evidence.broken.first_key_value() {
        return Some(Discrepancy::Broken { path: path.clone(), error: error.clone() });
    }
    if !request.asks_for_file_change() {
        return None;
    }

    if !evidence.now.may_have_had_effects && !request.is_met_by_command(evidence.now) {
        if let Some(path) = missing_destination(agent, request) {
            let is_renaming = says(request.text, "asks_to_rename");
            return Some(Discrepancy::NotMade { path: path.to_owned(), is_renaming });
        }
        if !evidence.now.changed_file {
            return Some(Discrepancy::NothingChanged);
        }
        if let Some(value) = unwritten_value(agent, request) {
            return Some(Discrepancy::ValueNotWritten { value: value.to_owned() });
        }
    }
    let tool = evidence.failed_attempt.clone()?;
    Some(Discrepancy::LastAttemptFailed { tool })
}

/// A new file that the request asks for, and that the agent has not made.
fn missing_destination<'a>(agent: AgentRef<'_>, request: &WorkRequest<'a>) -> Option<&'a str> {
    request.destinations().find(|name| !has_written(agent, name))
}

/// Whether the agent has changed a file whose path ends in `name`.
fn has_written(agent: AgentRef<'_>, name: &str) -> bool {
    let ending = format!("/{}", name.to_lowercase());
    agent.state.evidence.files.iter().any(|path| format!("/{}", path.to_lowercase()).ends_with(&ending))
}

/// The number that the request sets something to, if it is in no call that succeeded, nor in the result of one.
fn unwritten_value<'a>(agent: AgentRef<'_>, request: &WorkRequest<'a>) -> Option<&'a str> {
    // Each alternative in the pattern has a group of its own.
    let groups = pattern("new_value").captures(request.text)?;
    let value = groups.iter().skip(1).flatten().next()?.as_str();

    let window = &agent.state.window;
    // Before a checkpoint, there may have been calls that are no longer in view.
    if !window.memo.is_empty() {
        return None;
    }
    for step in window.steps() {
        for (call, progress) in step.reply.calls.iter().zip(&step.calls) {
            if has_succeeded_with(call, progress, value) {
                return None;
            }
        }
    }
    Some(value)
}

/// Whether a call has done its work, and has `value` in its arguments or its result.
fn has_succeeded_with(call: &ToolCall, progress: &CallProgress, value: &str) -> bool {
    let Some(result) = &progress.result else { return false };
    if result.is_error || aliases::expand(&call.name) == "finish" {
        return false;
    }
    call.arguments.values().any(|argument| argument.to_string().contains(value)) || result.text.contains(value)
}

/// A file that a question names and that the agent has not opened, if reading files is all that it has done.
fn unread_file<'a>(agent: AgentRef<'_>, request: &WorkRequest<'a>) -> Option<&'a str> {
    let evidence = &agent.state.evidence;
    let mut calls = agent.state.window.steps().flat_map(|step| &step.reply.calls);
    let has_only_read = calls.all(|call| call.name == "read_file") && !evidence.met_failure;
    if !has_only_read || evidence.times_sent_back > 0 || !evidence.now.made_call {
        return None;
    }
    request.named_files().find(|path| agent.state.seen.get(path).is_none())
}

/// A number in a short answer about the files that no message and no result has. It may be made up, or may have been
/// rightly worked out, so it is questioned only once.
fn unseen_number<'a>(agent: AgentRef<'_>, answer: &'a str) -> Option<&'a str> {
    let Evidence { now, times_sent_back, .. } = agent.state.evidence;
    let window = &agent.state.window;
    let is_finding = now.made_call && !now.may_have_changed_files() && text::tokens(answer) <= SHORT_ANSWER_TOKENS;
    if !is_finding || times_sent_back > 0 || !window.memo.is_empty() {
        return None;
    }

    let results = window.steps().flat_map(|step| &step.calls).filter_map(|call| call.result.as_ref());
    let mut seen: Vec<&str> = results.map(|result| result.text.as_str()).collect();
    for message in &window.said {
        seen.push(reply::unstamped(&message.text));
    }
    let mut numbers = answer.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    numbers.find(|number| !seen.iter().any(|text| text.contains(number)))
}
