//! Whether the journal bears out an agent's final answer.
//!
//! Any model is held to what it says: that it has changed, run or read something, or that it cannot reach files. A model
//! under the small prompt is also held to what was asked, in `small_model.rs`.

mod request;
mod small_model;
mod wording;

use serde::Serialize;

pub(crate) use self::request::WorkRequest;
pub(crate) use self::small_model::{needs_a_call, owes_change, owes_only_new_file};
use self::wording::{MAX_TOKENS_READ, mentions_file, own_sentences, says};
use crate::event::Tie;
use crate::prompt::PromptPrefix;
use crate::settings::Approve;
use crate::state::{AgentRef, Evidence, WorkDone};
use crate::text;

/// Why an answer cannot stand. `data/prompts/unsupported.md` has the words for each.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Discrepancy {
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

impl Discrepancy {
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

/// Why the `answer` of an agent that claims success should be sent back, if it should.
pub(crate) fn check_answer(agent: AgentRef<'_>, prefix: &PromptPrefix, answer: &str) -> Option<Discrepancy> {
    // A decision is about others' work, and an agent without tools can only speak of that.
    let has_file_tools = prefix.can_read || prefix.can_change;
    if !has_file_tools || agent.has_decided() || agent.topology().is_some() {
        return None;
    }
    if refuses_untried(agent, prefix, answer) {
        return Some(Discrepancy::OutOfReach);
    }

    let request = WorkRequest::of(agent);
    if let Some(discrepancy) = check_claims(agent, &request, answer) {
        return Some(discrepancy);
    }
    if prefix.is_small
        && let Some(discrepancy) = small_model::check_answer(agent, prefix, &request, answer)
    {
        return Some(discrepancy);
    }
    check_rewording(agent, &request, answer)
}

/// Why an agent that says it has failed should try once more, if it should.
pub(crate) fn check_failure(agent: AgentRef<'_>, prefix: &PromptPrefix, reason: &str) -> Option<Discrepancy> {
    if agent.state.evidence.times_sent_back > 0 || agent.topology().is_some() {
        return None;
    }
    if refuses_untried(agent, prefix, reason) {
        return Some(Discrepancy::OutOfReach);
    }
    if prefix.is_small { small_model::check_failure(agent, prefix) } else { None }
}

/// Whether the agent gives up for want of files, although it has tools for them and none has failed it.
fn refuses_untried(agent: AgentRef<'_>, prefix: &PromptPrefix, answer: &str) -> bool {
    let evidence = &agent.state.evidence;
    let could_act = if evidence.now.made_call { may_change_files(agent, prefix) } else { prefix.can_read };
    let has_tried = evidence.met_failure || evidence.now.may_have_changed_files();
    if !could_act || has_tried {
        return false;
    }
    own_sentences(answer).iter().any(|sentence| says(sentence, "out_of_reach") && !says(sentence, "particular_file"))
}

/// Finds a claim to have changed, run or read something that the journal does not show.
fn check_claims(agent: AgentRef<'_>, request: &WorkRequest<'_>, answer: &str) -> Option<Discrepancy> {
    let Evidence { now, ever, .. } = agent.state.evidence;
    // A topology's step speaks for those before it.
    let speaks_for_others = agent.assignment().is_some_and(|assignment| assignment.tie == Tie::Step);
    if now.may_have_had_effects || (speaks_for_others && agent.run.touched_files) {
        return None;
    }
    let sentences = own_sentences(answer);

    if !now.changed_file && !request.is_met_by_command(now) && !found_nothing_to_change(now, answer) {
        let is_false = if request.asks_for_file_change() {
            claims(&sentences, "changed") || claims(&sentences, "was_changed")
        } else {
            // If it was asked what it did, it speaks of earlier turns.
            !ever.may_have_changed_files() && !answer.contains("```") && claims_of_file(&sentences, "changed")
        };
        if is_false {
            return Some(Discrepancy::NothingChanged);
        }
    }

    // If it was asked to run something, it must have done so in this turn.
    let has_ever_run = ever.ran_command || ever.may_have_had_effects;
    if !now.ran_command && claims(&sentences, "ran") && (!has_ever_run || says(request.text, "asks_for_command")) {
        return Some(Discrepancy::NothingRan);
    }

    if !ever.made_call && !speaks_for_others && claims_of_file(&sentences, "looked") {
        return Some(Discrepancy::NothingRead);
    }
    None
}

/// An agent that was sent back, and has only put its answer in other words, has not done the work either.
fn check_rewording(agent: AgentRef<'_>, request: &WorkRequest<'_>, answer: &str) -> Option<Discrepancy> {
    let Evidence { now, owes_call, .. } = agent.state.evidence;
    if !owes_call || now.may_have_changed_files() || found_nothing_to_change(now, answer) {
        return None;
    }
    if claims(&own_sentences(answer), "was_changed") || request.asks_for_file_change() {
        return Some(Discrepancy::NothingChanged);
    }
    if is_about_unseen_path(agent, request) {
        return Some(Discrepancy::NothingRead);
    }
    None
}

/// Whether one of `sentences` matches the pattern `name`.
fn claims(sentences: &[&str], name: &str) -> bool {
    sentences.iter().any(|sentence| says(sentence, name))
}

/// Whether one of `sentences` matches the pattern `name`, and mentions a file too.
fn claims_of_file(sentences: &[&str], name: &str) -> bool {
    sentences.iter().any(|sentence| says(sentence, name) && mentions_file(sentence))
}

/// Whether the agent has looked, and says outright that it has changed nothing.
fn found_nothing_to_change(work_done: WorkDone, answer: &str) -> bool {
    work_done.made_call && says(text::head(answer, MAX_TOKENS_READ), "unchanged")
}

fn is_about_unseen_path(agent: AgentRef<'_>, request: &WorkRequest<'_>) -> bool {
    !agent.state.evidence.ever.made_call && request.names_existing_path()
}

fn may_change_files(agent: AgentRef<'_>, prefix: &PromptPrefix) -> bool {
    prefix.can_change && !agent.is_read_only() && agent.run.setup.settings.approve != Approve::ReadOnly
}
