//! One agent's state: what it knows, and how far its work has come.

mod attachments;
mod calls;
mod checkpoint;
mod fold;
mod inbox;

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::checkpoint::CheckpointText;
pub(super) use self::inbox::{InboxMessage, Sender};
use super::briefing::MAX_TASK_CHARACTERS;
use super::goal::GoalProgress;
use super::setbacks::Setbacks;
use super::stop_signals::StopSignals;
use super::{Aside, Evidence, Gauge, Report, SeenFiles, ShownResult, Window, WorkingSet};
use crate::event::{Claim, Decision, Recovery, Seq, Status, Todo, Wait};
use crate::ids::AgentKey;
use crate::text;
use crate::usage::Usage;

const MAX_CHANGED_FILES: usize = 30;
const MAX_FINISHED_CHILDREN: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadedSkill {
    pub folder: PathBuf,
    pub text: String,
    /// The step whose result has the text.
    pub(crate) step: Seq,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FolderRules {
    pub text: String,
    /// The step whose result has the text.
    pub(crate) step: Seq,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentState {
    pub window: Window,
    /// How many steps it has taken, in all turns.
    pub steps: u64,
    pub todos: Vec<Todo>,
    /// The command of each background job that has not been collected, by the job's id.
    pub jobs: BTreeMap<String, String>,
    /// What it knows of the files that it has read or written.
    pub seen: SeenFiles,
    pub working_set: WorkingSet,
    setbacks: Setbacks,
    /// When the model last gave it a step. The provider's cache has aged since then.
    pub(super) replied_at: Option<Timestamp>,
    /// The files changed most recently, latest last.
    pub changed: IndexSet<String>,
    /// What is known of each model's window, by the model's name.
    pub gauges: BTreeMap<String, Gauge>,
    /// The groups of tools that it has loaded, oldest first, each with the step that did so.
    pub loaded: IndexMap<String, Seq>,
    /// The paths that the user has attached since its last step, and that have yet to be read for it.
    pub attachments: Vec<String>,
    /// What was in the folder when it began.
    pub(crate) files_at_start: Option<String>,
    pub(crate) evidence: Evidence,
    /// How many replies in a row had their calls written as text.
    calls_as_text: u32,
    /// The skills that it has loaded, by name.
    pub skills: IndexMap<String, LoadedSkill>,
    /// The instructions of the subfolders that it has touched, by their files.
    pub folder_rules: IndexMap<String, FolderRules>,
    /// The replies that the open call has had from models, by the hashes of their prompts.
    pub consulted: BTreeMap<String, String>,
    /// The task of the workspace's board that it holds.
    pub claim: Option<Claim>,
    /// The last record that may have given it something to do.
    pub woken_at: Seq,
    inbox: Vec<InboxMessage>,
    /// The reports of its children, kept until the call or the topology that waits for them has ended.
    pub(crate) reports: BTreeMap<AgentKey, Report>,
    /// A line on each of the last few children that have finished.
    pub(super) finished_children: Vec<String>,
    /// How many children have finished in all.
    pub(super) finished_count: u64,
    /// What it has used on this task or turn.
    pub(crate) usage: Usage,
    pub(crate) decision: Option<Decision>,
    /// How often it has given no decision, or an invalid one.
    pub(crate) invalid_decisions: u32,
    /// How often a judge or the user's checks have objected. Audits have a limit of their own.
    pub(crate) times_turned_down: u64,
    last_objection: Option<String>,
    pub aside: Aside,
    pub(crate) goal: GoalProgress,
    /// By its lead, or for the root by the user in this turn.
    pub(in crate::state) plan_approved: bool,
    /// The lead's answer to the plan that it has proposed.
    pub(crate) ruling: Option<String>,
    /// Whether it has a turn or a task that it has not ended.
    at_work: bool,
    /// The status and the result with which the agent has asked to end its turn.
    pub(crate) conclusion: Option<(Status, String)>,
    /// Whether the conclusion is a topology's, which could only be had again by running all of its steps.
    concluded_by_topology: bool,
    /// Whether the conclusion has passed its checks.
    pub(crate) reviewed: bool,
    pub(crate) stop_signals: StopSignals,
    /// Whether it has written a plan for this task or turn, or is no longer asked for one.
    pub(crate) planned: bool,
    /// Whether it has been reminded of unfinished work, which happens once in a task or turn.
    pub(crate) told_of_unfinished: bool,
    /// The step at which the to-dos last changed, or it was last reminded of them.
    pub(crate) todos_at: u64,
    /// How many replies in a row could not be used, among those to requests for a step.
    pub(crate) unusable_replies: u32,
    /// The same count for requests for a plan, an estimate, a checkpoint or a report.
    pub(crate) unusable_summaries: u32,
    last_checkpoint: CheckpointText,
}

impl AgentState {
    pub fn open_todos(&self) -> Vec<&str> {
        self.todos.iter().filter(|todo| !todo.done).map(|todo| todo.text.as_str()).collect()
    }

    pub fn has_concluded(&self) -> bool {
        self.conclusion.is_some()
    }

    /// The result with which it has asked to end its work.
    pub fn proposed_result(&self) -> Option<&str> {
        self.conclusion.as_ref().map(|(_, result)| result.as_str())
    }

    pub fn has_approved_plan(&self) -> bool {
        self.plan_approved
    }

    /// Whether a call of this turn or task has had a result.
    pub fn has_made_call(&self) -> bool {
        self.evidence.now.made_call
    }

    fn has_concluded_as(&self, status: Status) -> bool {
        self.conclusion.as_ref().is_some_and(|(own, _)| *own == status)
    }

    pub fn is_at_work(&self) -> bool {
        self.at_work
    }

    pub(crate) fn last_objection(&self) -> Option<&str> {
        self.last_objection.as_deref()
    }

    /// Whether its calls seem to arrive as text. One such reply is taken for a slip if the kind of model is known, or
    /// if a call has got through before.
    pub fn writes_calls_as_text(&self, is_model_known: bool) -> bool {
        let has_called = self.window.steps().any(|step| !step.calls.is_empty());
        let slips_allowed = if is_model_known || has_called { 1 } else { 0 };
        self.calls_as_text > slips_allowed
    }

    /// Whether it has given an answer that the journal does not bear out, and then another.
    pub fn overclaims(&self) -> bool {
        self.evidence.times_sent_back > 1
    }

    /// Whether the lead has answered the plan that it has proposed.
    pub fn has_plan_review(&self) -> bool {
        self.ruling.is_some()
    }

    /// Whether it has proposed a plan that the lead has yet to answer.
    pub fn awaits_plan_review(&self) -> bool {
        let Some((step, index)) = self.window.open_call() else { return false };
        let has_proposed = matches!(step.calls[index].started, Some(Recovery::Await { wait: Wait::Ruling }));
        has_proposed && self.ruling.is_none()
    }

    /// The ids of its commands that may be running, or whose results it has yet to record. A command's id is the key
    /// of the call that started it.
    pub fn commands(&self) -> impl Iterator<Item = String> {
        let open_call = self.window.open_call().map(|(step, index)| String::from(step.key(index)));
        self.jobs.keys().cloned().chain(open_call)
    }

    /// Starts a turn or a task, and forgets what was counted for the last one.
    pub(super) fn begin_work(&mut self, seq: Seq) {
        self.at_work = true;
        self.woken_at = seq;

        self.evidence.begin_work();
        self.planned = false;
        self.told_of_unfinished = false;
        self.conclusion = None;
        self.stop_signals = StopSignals::default();
        self.usage = Usage::default();
        self.decision = None;
        self.invalid_decisions = 0;
        self.times_turned_down = 0;
        self.last_objection = None;
        self.goal = GoalProgress::default();
        self.unusable_replies = 0;
    }

    /// Ends a task, and leaves the agent fit to be given another.
    pub(super) fn end_work(&mut self, seq: Seq) {
        self.at_work = false;
        self.conclusion = None;
        self.jobs.clear();
        self.reports.clear();
        self.changed.clear();
        self.aside = Aside::default();

        // It may have been stopped in the middle of a step, and every call in a prompt needs a result.
        for progress in self.window.last_calls_mut() {
            if progress.result.is_some() {
                continue;
            }
            let text = match progress.started {
                Some(_) => "You were stopped during this call, and the outcome is unknown.",
                None => "Not run: you were stopped first.",
            };
            progress.result = Some(ShownResult { seq, text: text.to_owned(), is_error: true, images: Vec::new() });
        }
    }

    pub(super) fn note_finished_child(&mut self, report: &Report, task: &str) {
        let task = text::brief(task, MAX_TASK_CHARACTERS);
        self.finished_children.push(format!("{}, {}: {task}", report.name, report.status.name()));
        self.finished_children.drain(..self.finished_children.len().saturating_sub(MAX_FINISHED_CHILDREN));
        self.finished_count += 1;
        self.woken_at = report.seq;

        for path in &report.files {
            self.note_change(path);
        }
    }

    fn note_change(&mut self, path: &str) {
        self.changed.shift_remove(path);
        self.changed.insert(path.to_owned());
        self.changed.drain(..self.changed.len().saturating_sub(MAX_CHANGED_FILES));
    }
}
