//! Whether the journal bears out an agent's final answer.
//!
//! Any model is held to what it says: that it has changed, run or read something, or that it cannot reach files. A model
//! under the small prompt is also held to what was asked, since it often stops early and says that all is well.

mod request;
mod wording;

use serde::Serialize;

pub(crate) use self::request::Request;
use self::request::file_names;
use self::wording::{TOKENS_READ, mentions_file, own_sentences, says, wording};
use crate::event::Tie;
use crate::message::ToolCall;
use crate::prompt::PromptPrefix;
use crate::settings::Approve;
use crate::state::{AgentRef, CallProgress, Deeds, Evidence};
use crate::system::aliases;
use crate::{reply, text};

const MAX_UNREAD_NAMED: usize = 5;
/// A longer answer has numbers of its own, such as those of a list.
const SHORT_ANSWER_TOKENS: u64 = 50;

/// Why an answer cannot stand. `data/prompts/unsupported.md` has the words for each.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Doubt {
    OutOfReach,
    NothingChanged,
    NothingRan,
    NothingRead,
    GaveUpEarly { unread: Vec<String> },
    NotRead { path: String },
    NotMade { path: String, is_renaming: bool },
    ValueNotWritten { value: String },
    UnseenNumber { number: String },
    Broken { path: String, error: String },
    LastAttemptFailed { tool: String },
}

impl Doubt {
    /// For the user, when sending the agent back has not helped.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::OutOfReach => "the agent says that it cannot reach files, and has not tried".to_owned(),
            Self::NothingChanged => "no file was changed".to_owned(),
            Self::NothingRan => "no command was run".to_owned(),
            Self::NothingRead => "no file was read".to_owned(),
            Self::GaveUpEarly { .. } => "the agent gave up before it had read the files".to_owned(),
            Self::NotRead { path } => format!("{path} was not read"),
            Self::NotMade { path, .. } => format!("{path} was not written"),
            Self::ValueNotWritten { value } => format!("no change has the value {value}"),
            Self::UnseenNumber { number } => format!("{number} is in nothing that the agent has read"),
            Self::Broken { path, error } => format!("{path} is left with a syntax error ({error})"),
            Self::LastAttemptFailed { tool } => format!("its last call of {tool} failed"),
        }
    }
}

/// Whether the request is about files, so that no answer can be right before a call.
pub(crate) fn needs_a_call(agent: AgentRef<'_>, prefix: &PromptPrefix, request: &Request<'_>) -> bool {
    if !prefix.can_read || agent.state.evidence.now.made_call {
        return false;
    }
    is_about_unseen_path(agent, request) || (may_change_files(agent, prefix) && request.asks_for_file_change())
}

/// Whether the agent has looked, has been sent back, and has still not made the change that was asked for.
pub(crate) fn owes_change(agent: AgentRef<'_>, prefix: &PromptPrefix, request: &Request<'_>) -> bool {
    let Evidence { now, times_sent_back, was_refused, .. } = agent.state.evidence;
    let has_only_looked = now.made_call && !now.may_have_changed_files() && !was_refused;
    times_sent_back > 0 && has_only_looked && may_change_files(agent, prefix) && request.asks_for_file_change()
}

fn is_about_unseen_path(agent: AgentRef<'_>, request: &Request<'_>) -> bool {
    !agent.state.evidence.ever.made_call && request.names_existing_path()
}

fn may_change_files(agent: AgentRef<'_>, prefix: &PromptPrefix) -> bool {
    prefix.can_change && !agent.is_read_only() && agent.run.setup.settings.approve != Approve::ReadOnly
}

/// Whether the agent gives up for want of files, although it has tools for them and none has failed it.
fn refuses_untried(agent: AgentRef<'_>, prefix: &PromptPrefix, answer: &str) -> bool {
    let evidence = &agent.state.evidence;
    let could_act = if evidence.now.made_call { may_change_files(agent, prefix) } else { prefix.can_read };
    let has_worked = evidence.met_failure || evidence.now.may_have_changed_files();
    let is_refusal = |sentence: &&str| says(sentence, "out_of_reach") && !says(sentence, "particular_file");
    could_act && !has_worked && own_sentences(answer).iter().any(is_refusal)
}

/// Why an agent that says it has failed should try once more, if it should.
pub(crate) fn doubt_of_failure(agent: AgentRef<'_>, prefix: &PromptPrefix, reason: &str) -> Option<Doubt> {
    if agent.state.evidence.times_sent_back > 0 || agent.topology().is_some() {
        return None;
    } else if refuses_untried(agent, prefix, reason) {
        return Some(Doubt::OutOfReach);
    } else if !prefix.is_small || !prefix.can_read || agent.state.evidence.was_refused {
        return None;
    }
    // A small model gives up after one search that finds nothing. In a large folder, naming files would not help.
    let files = file_names(agent.state.files_at_start.as_deref()?);
    let is_unread = |path: &&str| agent.state.seen.get(path).is_none() && !agent.state.evidence.files.contains(*path);
    let unread = Vec::from_iter(files.filter(is_unread).map(str::to_owned));
    (1..=MAX_UNREAD_NAMED).contains(&unread.len()).then_some(Doubt::GaveUpEarly { unread })
}

pub(crate) fn doubt(agent: AgentRef<'_>, prefix: &PromptPrefix, answer: &str) -> Option<Doubt> {
    // A decision is about others' work, and an agent without tools can only speak of that.
    if !(prefix.can_read || prefix.can_change) || agent.has_decided() || agent.topology().is_some() {
        return None;
    }
    if refuses_untried(agent, prefix, answer) {
        return Some(Doubt::OutOfReach);
    }
    let request = Request::of(agent);
    let strict = || if prefix.is_small { doubt_of_small_model(agent, prefix, &request, answer) } else { None };
    doubt_of_claims(agent, &request, answer).or_else(strict).or_else(|| doubt_of_rewording(agent, &request, answer))
}

fn doubt_of_small_model(
    agent: AgentRef<'_>,
    prefix: &PromptPrefix,
    request: &Request<'_>,
    answer: &str,
) -> Option<Doubt> {
    if may_change_files(agent, prefix)
        && !agent.state.evidence.was_refused
        && let Some(doubt) = doubt_of_work(agent, request)
    {
        return Some(doubt);
    }
    if is_about_unseen_path(agent, request) {
        return Some(Doubt::NothingRead);
    }
    if let Some(path) = unread_file(agent, request) {
        return Some(Doubt::NotRead { path: path.to_owned() });
    }
    unseen_number(agent, answer).map(|number| Doubt::UnseenNumber { number: number.to_owned() })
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
    let results = window.steps().flat_map(|step| &step.calls).filter_map(|call| Some(&call.result.as_ref()?.text));
    let seen = Vec::from_iter(
        results.map(String::as_str).chain(window.said.iter().map(|words| reply::unstamped(&words.text))),
    );
    let mut numbers = answer.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    numbers.find(|number| !seen.iter().any(|text| text.contains(number)))
}

fn doubt_of_claims(agent: AgentRef<'_>, request: &Request<'_>, answer: &str) -> Option<Doubt> {
    let Evidence { now, ever, .. } = &agent.state.evidence;
    // A topology's step speaks for those before it.
    let speaks_for_others = agent.assignment().is_some_and(|assignment| assignment.tie == Tie::Step);
    if now.acted_unseen || (speaks_for_others && agent.run.touched_files) {
        return None;
    }
    let sentences = own_sentences(answer);
    let claims_of_file = |name: &str| sentences.iter().any(|sentence| says(sentence, name) && mentions_file(sentence));
    let claims = |name: &str| sentences.iter().any(|sentence| says(sentence, name));

    if !now.changed_file && !request.is_met_by_command(*now) && !found_nothing_to_change(*now, answer) {
        let is_false = if request.asks_for_file_change() {
            claims("changed") || claims("was_changed")
        } else {
            // Asked what it did, it speaks of earlier turns.
            !ever.may_have_changed_files() && !answer.contains("```") && claims_of_file("changed")
        };
        if is_false {
            return Some(Doubt::NothingChanged);
        }
    }
    // Asked to run something, it must have done so in this turn.
    let has_run = |deeds: &Deeds| deeds.ran_command || deeds.acted_unseen;
    if !has_run(now) && claims("ran") && (!has_run(ever) || says(request.text, "asks_for_command")) {
        return Some(Doubt::NothingRan);
    }
    (!ever.made_call && !speaks_for_others && claims_of_file("looked")).then_some(Doubt::NothingRead)
}

/// An agent that was sent back, and has only put its answer in other words, has not done the work either.
fn doubt_of_rewording(agent: AgentRef<'_>, request: &Request<'_>, answer: &str) -> Option<Doubt> {
    let Evidence { now, owes_call, .. } = agent.state.evidence;
    if !owes_call || now.may_have_changed_files() || found_nothing_to_change(now, answer) {
        return None;
    }
    let says_done = own_sentences(answer).iter().any(|sentence| says(sentence, "was_changed"));
    if says_done || request.asks_for_file_change() {
        return Some(Doubt::NothingChanged);
    }
    is_about_unseen_path(agent, request).then_some(Doubt::NothingRead)
}

/// Whether the agent has looked, and says outright that it has changed nothing.
fn found_nothing_to_change(deeds: Deeds, answer: &str) -> bool {
    deeds.made_call && says(text::head(answer, TOKENS_READ), "unchanged")
}

/// The number that the request sets something to, if it is in no call that succeeded, nor in the result of one.
fn unwritten_value<'a>(agent: AgentRef<'_>, request: &Request<'a>) -> Option<&'a str> {
    let value = wording("new_value").captures(request.text)?.iter().skip(1).flatten().next()?.as_str();
    let window = &agent.state.window;
    let has_value = |(call, progress): (&ToolCall, &CallProgress)| {
        let in_arguments = || call.arguments.values().any(|argument| argument.to_string().contains(value));
        let is_ending = aliases::expand(&call.name) == "finish";
        progress
            .result
            .as_ref()
            .is_some_and(|result| !result.is_error && !is_ending && (in_arguments() || result.text.contains(value)))
    };
    // Before a checkpoint, there may have been calls that are no longer in view.
    let is_written =
        !window.memo.is_empty() || window.steps().any(|step| step.reply.calls.iter().zip(&step.calls).any(has_value));
    (!is_written).then_some(value)
}

/// A new file that the request asks for, and that the agent has not made.
fn missing_destination<'a>(agent: AgentRef<'_>, request: &Request<'a>) -> Option<&'a str> {
    let is_written = |name: &str| {
        let ending = format!("/{}", name.to_lowercase());
        agent.state.evidence.files.iter().any(|path| format!("/{}", path.to_lowercase()).ends_with(&ending))
    };
    request.destinations().find(|name| !is_written(name))
}

/// Whether all that is still asked for is a new file, so that the files which are there are only its sources.
pub(crate) fn owes_only_new_file(agent: AgentRef<'_>, request: &Request<'_>) -> bool {
    let asks_for_more = says(request.text, "asks_to_add") || says(request.text, "asks_to_alter");
    !asks_for_more && request.asks_for_file_change() && missing_destination(agent, request).is_some()
}

/// A file that a question names and that the agent has not opened, if reading files is all that it has done.
fn unread_file<'a>(agent: AgentRef<'a>, request: &Request<'a>) -> Option<&'a str> {
    let evidence = &agent.state.evidence;
    let mut calls = agent.state.window.steps().flat_map(|step| &step.reply.calls);
    let has_only_read = calls.all(|call| call.name == "read_file") && !evidence.met_failure;
    if !has_only_read || evidence.times_sent_back > 0 || !evidence.now.made_call {
        return None;
    }
    request.named_files().find(|path| agent.state.seen.get(path).is_none())
}

fn doubt_of_work(agent: AgentRef<'_>, request: &Request<'_>) -> Option<Doubt> {
    let evidence = &agent.state.evidence;
    if let Some((path, error)) = evidence.broken.first_key_value() {
        return Some(Doubt::Broken { path: path.clone(), error: error.clone() });
    }
    if !request.asks_for_file_change() {
        return None;
    }
    if !evidence.now.acted_unseen && !request.is_met_by_command(evidence.now) {
        if let Some(path) = missing_destination(agent, request) {
            return Some(Doubt::NotMade { path: path.to_owned(), is_renaming: says(request.text, "asks_to_rename") });
        } else if !evidence.now.changed_file {
            return Some(Doubt::NothingChanged);
        } else if let Some(value) = unwritten_value(agent, request) {
            return Some(Doubt::ValueNotWritten { value: value.to_owned() });
        }
    }
    evidence.failed_attempt.clone().map(|tool| Doubt::LastAttemptFailed { tool })
}
