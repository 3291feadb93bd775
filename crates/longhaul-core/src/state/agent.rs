//! What one agent knows and where it stands.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::restraint::Restraint;
use super::window::{Asked, ShownResult, Window};
use super::{Evidence, Report, SeenFiles};
use crate::event::{
    Answer, Checkpoint, Claim, Decision, Effect, Event, Flaw, Output, Question, Recovery, Reminder, Seq, Status, Todo,
    Wait,
};
use crate::message::Purpose;
use crate::state::{Gauge, MAX_BAD_ACCOUNTS};
use crate::templates::template;
use crate::text;
use crate::usage::Usage;

/// For an agent that will not estimate its steps.
const USUAL_ESTIMATE: u64 = 30;
const CHANGES_LISTED: usize = 30;
const CHILDREN_LISTED: usize = 5;
/// An idle member keeps this many of the user's latest messages for when it wakes.
const LETTERS_WHILE_IDLE: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadedSkill {
    pub folder: std::path::PathBuf,
    pub(crate) text: String,
    /// The step whose result has the text.
    pub(crate) step: Seq,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Letter {
    pub(super) text: String,
    pub(super) from: Sender,
}

/// What the user or the agent's parent says is an order, and stays word for word. Anything else is news.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Sender {
    User,
    Parent,
    Other,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentState {
    pub window: Window,
    /// In all turns.
    pub steps: u64,
    pub todos: Vec<Todo>,
    /// Background jobs that have not been collected: id to command.
    pub jobs: BTreeMap<String, String>,
    /// What it knows of the files that it has read or written.
    pub seen: SeenFiles,
    /// The files changed most recently, latest last.
    pub changed: IndexSet<String>,
    /// What is known of each model's window, by its name.
    pub gauges: BTreeMap<String, Gauge>,
    /// The groups of tools that it has loaded, oldest first, each with the step that did so.
    pub loaded: IndexMap<String, Seq>,
    /// What was in the folder when it began.
    pub(crate) files_at_start: Option<String>,
    pub(crate) evidence: Evidence,
    /// Replies in a row whose calls arrived as text.
    pub(crate) calls_as_text: u32,
    /// By name.
    pub skills: IndexMap<String, LoadedSkill>,
    /// The replies that the open call has had from models, by the hashes of their prompts.
    pub consulted: BTreeMap<String, String>,
    pub claim: Option<Claim>,
    /// The last record that may have given it something to do.
    pub woken_at: Seq,
    inbox: Vec<Letter>,
    /// Its children's, by key, until the call or the topology that waits for them has ended.
    pub(crate) reports: BTreeMap<String, Report>,
    /// A line on each of the last few, and how many there have been.
    pub(crate) finished_children: Vec<String>,
    pub(crate) finished_count: u64,
    /// What it has used on this task or turn.
    pub(crate) usage: Usage,
    pub(crate) decision: Option<Decision>,
    /// How often it has given no decision, or an invalid one.
    pub(crate) indecisions: u32,
    /// How many of this task's results were turned down, and why the last was.
    pub(crate) objections: (u64, String),
    pub(crate) plan_approved: bool,
    /// The lead's answer to the plan that it has proposed.
    pub(crate) ruling: Option<String>,
    /// Whether it has a turn or a task that it has not ended.
    pub(crate) at_work: bool,
    /// How the agent has asked to end its turn.
    pub(crate) conclusion: Option<(Status, String)>,
    /// Whether that is a topology's, which could only be had again by playing all of it.
    is_conducted: bool,
    /// Whether that has been checked and found good.
    pub(crate) reviewed: bool,
    pub(crate) restraint: Restraint,
    pub(crate) planned: bool,
    pub(crate) told_of_unfinished: bool,
    /// The step at which the to-dos last changed or were brought up.
    pub(crate) todos_at: u64,
    /// Unusable replies in a row, to steps.
    pub(crate) bad_steps: u32,
    /// Unusable replies in a row, to requests for a plan or a checkpoint.
    pub(crate) bad_accounts: u32,
    /// The text of the last checkpoint, and where it is stored.
    account: (Seq, String),
}

impl AgentState {
    pub(crate) fn open_todos(&self) -> Vec<&str> {
        self.todos.iter().filter(|todo| !todo.done).map(|todo| todo.text.as_str()).collect()
    }

    pub fn has_concluded(&self) -> bool {
        self.conclusion.is_some()
    }

    pub fn is_at_work(&self) -> bool {
        self.at_work
    }

    /// The text of the last checkpoint.
    pub fn last_checkpoint(&self) -> &str {
        &self.account.1
    }

    pub(crate) fn last_objection(&self) -> Option<&str> {
        (self.objections.0 > 0).then_some(&self.objections.1)
    }

    /// Whether its calls seem not to get through as calls. `is_model_known` asks for more than one sign of that.
    pub fn writes_calls_as_text(&self, is_model_known: bool) -> bool {
        let has_called = self.window.steps().any(|step| !step.calls.is_empty());
        self.calls_as_text > u32::from(is_model_known || has_called)
    }

    /// Whether it has given an answer that the journal does not bear out, and then another.
    pub fn overclaims(&self) -> bool {
        self.evidence.times_sent_back > 1
    }

    pub fn unread(&self) -> usize {
        self.inbox.len()
    }

    pub(crate) fn inbox_text(&self) -> String {
        Vec::from_iter(self.inbox.iter().map(|letter| letter.text.as_str())).join("\n\n")
    }

    pub(crate) fn has_word_from_user(&self) -> bool {
        self.inbox.iter().any(|letter| letter.from == Sender::User)
    }

    pub(crate) fn has_orders(&self) -> bool {
        self.inbox.iter().any(|letter| letter.from != Sender::Other)
    }

    pub(crate) fn news(&self) -> impl Iterator<Item = &str> {
        self.inbox.iter().filter(|letter| letter.from == Sender::Other).map(|letter| letter.text.as_str())
    }

    pub fn has_ruling(&self) -> bool {
        self.ruling.is_some()
    }

    pub fn awaits_ruling(&self) -> bool {
        let open = self.window.open_call().and_then(|(step, index)| step.calls[index].started.as_ref());
        self.ruling.is_none() && open == Some(&Recovery::Await { wait: Wait::Ruling })
    }

    /// The ids of its commands that may be running, or whose results it has yet to record.
    pub fn commands(&self) -> impl Iterator<Item = String> {
        let open = self.window.open_call().map(|(step, index)| step.key(index));
        self.jobs.keys().cloned().chain(open)
    }

    pub(super) fn begin_work(&mut self, seq: Seq) {
        self.evidence.begin_work();
        (self.at_work, self.woken_at) = (true, seq);
        (self.planned, self.told_of_unfinished, self.conclusion, self.restraint) = Default::default();
        (self.usage, self.decision, self.indecisions, self.objections, self.bad_steps) = Default::default();
    }

    /// For an agent that may be given more work. It may have been stopped in the middle of a step.
    pub(super) fn end_work(&mut self, seq: Seq) {
        (self.at_work, self.conclusion, self.jobs, self.reports, self.changed) = Default::default();
        for progress in self.window.last_step_mut().into_iter().flat_map(|step| &mut step.calls) {
            let text = match progress.started {
                Some(_) => "You were stopped during this call, and the outcome is unknown.",
                None => "Not run: you were stopped first.",
            };
            progress.result.get_or_insert(ShownResult {
                seq,
                text: text.to_owned(),
                is_error: true,
                images: Vec::new(),
            });
        }
    }

    pub(super) fn receive(&mut self, seq: Seq, letter: Letter) {
        self.woken_at = seq;
        self.inbox.push(letter);
        if !self.at_work && self.inbox.len() > LETTERS_WHILE_IDLE {
            self.inbox.iter().position(|letter| letter.from == Sender::User).map(|oldest| self.inbox.remove(oldest));
        }
    }

    /// Forgets a message of the user's that was relayed to it.
    pub(super) fn unsay(&mut self, words: &str) {
        self.inbox.retain(|letter| !letter.text.ends_with(words));
        self.window.unsay(words);
    }

    pub(super) fn note_child(&mut self, report: &Report, task: &str) {
        let task = text::brief(task, crate::state::briefing::TASK_CHARACTERS);
        self.finished_children.push(format!("{}, {}: {task}", report.name, report.status.name()));
        self.finished_children.drain(..self.finished_children.len().saturating_sub(CHILDREN_LISTED));
        (self.finished_count, self.woken_at) = (self.finished_count + 1, report.seq);
        report.files.iter().for_each(|path| self.note_change(path));
    }

    fn note_change(&mut self, path: &str) {
        self.changed.shift_remove(path);
        self.changed.insert(path.to_owned());
        self.changed.drain(..self.changed.len().saturating_sub(CHANGES_LISTED));
    }

    fn hear(&mut self, seq: Seq) {
        (self.conclusion, self.decision) = (None, None);
        for Letter { text, from } in std::mem::take(&mut self.inbox) {
            if from == Sender::Other {
                self.evidence.take_report();
                self.window.note(seq, text);
            } else {
                self.restraint = Restraint::default();
                self.window.say(seq, text, false);
            }
        }
    }

    pub fn apply(&mut self, seq: Seq, event: &Event) {
        self.usage += event.spend().map(|spend| spend.usage).unwrap_or_default();
        if matches!(event, Event::Said { .. } | Event::Answered { .. } | Event::TaskUpdated { .. } | Event::Told { .. })
        {
            self.woken_at = seq;
        }
        if let Some((model, ratio)) = event.spend().and_then(|spend| Some((&spend.model, spend.ratio?))) {
            self.gauges.entry(model.clone()).or_default().ratio = ratio;
        }
        self.evidence.apply(event);
        match event {
            Event::AgentStarted { files: Some(files), .. } => self.files_at_start = Some(files.clone()),
            Event::Said { text, sent } => {
                let opens_turn = !self.at_work;
                if opens_turn {
                    self.begin_work(seq);
                }
                (self.conclusion, self.restraint) = Default::default();
                self.window.say(seq, crate::reply::stamped(text, sent), opens_turn);
            }
            Event::Told { from, text, ruling: Some(approved), .. } => {
                let verdict = if *approved {
                    "approved your plan. Carry it out"
                } else {
                    "turned your plan down. Propose another"
                };
                (self.plan_approved, self.ruling) =
                    (*approved, Some(format!("{from} has {verdict}. {text}").trim_end().to_owned()));
            }
            Event::Told { from, is_from_parent, text, .. } => {
                let text = format!("[Message from {from}]\n{text}");
                self.receive(seq, Letter { text, from: if *is_from_parent { Sender::Parent } else { Sender::Other } });
            }
            Event::Consulted { answer, .. } => self.consulted.extend(answer.clone()),
            Event::Heard { .. } => self.hear(seq),
            Event::Concluded { status, result } => {
                (self.conclusion, self.reviewed) = (Some((*status, result.clone())), false);
                self.is_conducted = true;
                self.reports.clear();
                // For an agent that the user turns to afterwards.
                self.window.note(
                    seq,
                    format!("The team's result ({}):\n{}", status.name(), text::clip(result, 2_000, &seq.to_string())),
                );
            }
            Event::Replied { reply, .. } => {
                (self.decision, self.ruling, self.is_conducted) = Default::default();
                (self.steps, self.bad_steps, self.reviewed) = (self.steps + 1, 0, false);
                self.calls_as_text = 0;
                self.conclusion = reply.calls.is_empty().then(|| (Status::Completed, reply.text.clone()));
                self.window.add_step(seq, reply.clone());
            }
            Event::Discarded { flaw: Flaw::Broken, .. } => {}
            Event::Discarded { purpose: Purpose::Act, flaw, .. } => {
                self.bad_steps += 1;
                self.calls_as_text += u32::from(*flaw == Flaw::CallAsText);
                self.window.note(seq, template("discarded", &json!({"flaw": flaw})));
            }
            // Work goes on without a plan, and checkpoints get their own attempts.
            Event::Discarded { purpose: Purpose::Plan, .. } if self.bad_accounts + 1 >= MAX_BAD_ACCOUNTS => {
                (self.planned, self.bad_accounts) = (true, 0);
            }
            Event::Discarded { purpose: Purpose::Estimate, .. } if self.bad_accounts + 1 >= MAX_BAD_ACCOUNTS => {
                (self.restraint.expected_by, self.bad_accounts) = (Some(self.steps + USUAL_ESTIMATE), 0);
            }
            Event::Discarded { .. } => self.bad_accounts += 1,
            Event::Asked { call, question } => {
                if let Some(progress) = self.window.progress(call) {
                    (progress.asked, progress.answer) =
                        (Some(Asked::again(progress.asked.as_ref(), seq, question)), None);
                }
            }
            Event::Answered { call, answer } => self.take_answer(seq, call, answer),
            Event::ToolStarted { call, recovery, arguments, .. } => {
                if let Some(progress) = self.window.progress(call) {
                    (progress.started, progress.arguments) = (Some(recovery.clone()), Some(arguments.clone()));
                }
            }
            Event::ToolFinished { call, output, tool, .. } => {
                if let Some(key) = self.window.key_of(call).filter(|_| !self.reports.is_empty()) {
                    self.reports.retain(|child, _| child.split('/').next() != Some(&key));
                }
                self.consulted.clear();
                self.indecisions += u32::from(output.is_error && tool.starts_with("submit_"));
                if let Some(progress) = self.window.progress(call) {
                    let Output { text, is_error, images, .. } = output.clone();
                    // It may hold thousands of items.
                    progress.started.take_if(|recovery| matches!(recovery, Recovery::Await { .. }));
                    (progress.result, progress.arguments) = (Some(ShownResult { seq, text, is_error, images }), None);
                }
                self.restraint.reading.observe(output);
                if let Some(step) = self.window.steps().next_back().filter(|_| self.window.open_call().is_none()) {
                    self.restraint.observe_step(step);
                }
                self.take_effects(output);
                self.conclusion.take_if(|(status, _)| *status == Status::Completed && self.window.has_surprise());
            }
            Event::JobEnded { output } => {
                self.window.note(seq, output.text.clone());
                self.take_effects(output);
            }
            Event::Reminded { about, text } => {
                match about {
                    Reminder::Circling => self.restraint.nudged = true,
                    Reminder::Undecided => (self.indecisions, self.conclusion) = (self.indecisions + 1, None),
                    Reminder::Unsupported => self.conclusion = None,
                    Reminder::StaleTodos => self.todos_at = self.steps,
                    Reminder::Unfinished => (self.told_of_unfinished, self.conclusion) = (true, None),
                }
                self.window.note(seq, text.clone());
            }
            Event::Planned { text, .. } => {
                (self.planned, self.bad_accounts) = (true, 0);
                self.window.note(seq, template("planned", &json!({"text": text})));
            }
            Event::Reviewed { objection: None } => self.reviewed = true,
            Event::Reviewed { objection: Some(objection) } => {
                (self.conclusion, self.objections) = (None, (self.objections.0 + 1, objection.text.clone()));
                // Not by its text, which holds timings and so differs every time.
                self.restraint.observe("objection");
                self.window.note(seq, template("objection", &json!({"objection": objection.text})));
            }
            Event::Estimated { steps, .. } => {
                (self.restraint.expected_by, self.bad_accounts) = (Some(self.steps.saturating_add(*steps)), 0)
            }
            Event::Drew { p, draw } => {
                (self.restraint.last_draw, self.restraint.giving_up) = (Some((self.steps, *p)), draw < p)
            }
            Event::Reported { text, .. } => self.conclusion = Some((Status::GaveUp, text.clone())),
            Event::Rewound { .. } => {
                // Commands were stopped, and a yes was given to files that may be different now.
                (self.jobs, self.seen) = Default::default();
                self.conclusion.take_if(|_| !self.is_conducted);
                for progress in self.window.last_step_mut().into_iter().flat_map(|step| &mut step.calls) {
                    progress.answer.take_if(|answer| *answer == Answer::Yes);
                    // What a call waits for has been taken back with it.
                    progress
                        .started
                        .iter_mut()
                        .filter(|recovery| !matches!(recovery, Recovery::Await { .. }))
                        .for_each(|recovery| *recovery = Recovery::Report);
                }
                if self.at_work {
                    self.window.note(seq, template("rewound", &json!({})));
                }
            }
            Event::Checkpointed(checkpoint) => self.take_checkpoint(seq, checkpoint),
            Event::Trimmed { room } => self.window.trim(*room),
            Event::Withdrawn { from } => {
                self.conclusion = None;
                let had_acted = self.window.steps().any(|step| step.seq >= *from && !step.calls.is_empty());
                self.window.withdraw(*from);
                self.skills.retain(|_, skill| skill.step < *from);
                if had_acted {
                    self.window.note(seq, template("withdrawn", &json!({})));
                }
            }
            Event::Overflowed { model, window, ratio } => {
                self.gauges.insert(model.clone(), Gauge { window: Some(*window), ratio: *ratio });
            }
            Event::Reconfigured { .. } => self.gauges.clear(),
            Event::TurnEnded(ending) => {
                (self.bad_steps, self.bad_accounts) = (0, 0);
                self.conclusion.take_if(|(status, _)| *status == Status::Paused && ending.status == Status::Paused);
                if ending.status.is_final() {
                    (self.at_work, self.conclusion, self.reports, self.claim) = Default::default();
                }
                // The user may be about to give the server a larger window.
                if ending.status == Status::Paused {
                    self.restraint.forget_steps();
                    self.gauges.values_mut().for_each(|gauge| gauge.window = None);
                }
            }
            // It may have said that a call was started, so no open call can be taken as not started.
            Event::Unreadable => {
                for progress in self.window.last_step_mut().into_iter().flat_map(|step| &mut step.calls) {
                    progress.started.get_or_insert(Recovery::Report);
                }
                self.window.note(seq, template("damaged", &json!({})));
            }
            Event::RunStarted { .. }
            | Event::Resumed
            | Event::AgentStarted { .. }
            | Event::Assessed { .. }
            | Event::FellBack { .. }
            | Event::Notice { .. }
            | Event::Dismissed
            | Event::Posted { .. }
            | Event::Saved(_)
            | Event::TaskUpdated { .. }
            | Event::AgentFinished { .. } => {}
        }
    }

    /// An answer is the user's words too, so it outlasts the step that asked for it.
    fn take_answer(&mut self, seq: Seq, call: &str, answer: &Answer) {
        let Some(progress) = self.window.progress(call) else { return };
        progress.answer = Some(answer.clone());
        let (question, words) = match (progress.asked.as_ref().map(|asked| &asked.question), answer) {
            (Some(Question::Ask { text: question }), Answer::Text { text }) => (question.clone(), text.clone()),
            (Some(Question::Approval { tool, preview, .. }), Answer::No { reason }) if !reason.is_empty() => {
                (format!("Allow {tool}? {}", text::brief(preview, 120)), format!("No: {reason}"))
            }
            _ => return,
        };
        self.window.remember(seq, template("answered", &json!({"question": question, "text": words})), false);
    }

    fn take_effects(&mut self, output: &Output) {
        for effect in &output.effects {
            match effect {
                Effect::Read { .. } => self.seen.observe(effect),
                Effect::Parsed { .. } | Effect::CommandEnded { .. } | Effect::Snapshotted { .. } => {}
                Effect::CommandChanged { paths } => paths.iter().for_each(|path| self.note_change(path)),
                Effect::Changed { path, .. } => {
                    self.seen.observe(effect);
                    self.note_change(path);
                }
                Effect::Todos { items } => (self.todos, self.todos_at) = (items.clone(), self.steps),
                Effect::JobStarted { job, command } => drop(self.jobs.insert(job.clone(), text::brief(command, 120))),
                Effect::JobEnded { job } => drop(self.jobs.remove(job)),
                Effect::Decided { decision } => self.decision = Some(decision.clone()),
                Effect::Loaded { group } => {
                    let step = self.window.steps().next_back().map_or(0, |step| step.seq);
                    self.loaded.entry(group.clone()).or_insert(step);
                }
                Effect::TookNews { count } => {
                    self.inbox.extract_if(.., |letter| letter.from == Sender::Other).take(*count).for_each(drop)
                }
                Effect::SkillLoaded { name, folder, text } => {
                    let step = self.window.steps().next_back().map_or(0, |step| step.seq);
                    self.skills.insert(name.clone(), LoadedSkill { folder: folder.clone(), text: text.clone(), step });
                }
                Effect::SkillUnloaded { name } => drop(self.skills.shift_remove(name)),
                Effect::Claimed { claim } => self.claim = *claim,
                Effect::Concluded { status, result } => self.conclusion = Some((*status, result.clone())),
            }
        }
    }

    fn take_checkpoint(&mut self, seq: Seq, checkpoint: &Checkpoint) {
        let memo = self.memo(seq, checkpoint);
        if let Some(text) = &checkpoint.text {
            self.account = (seq, text.clone());
        }
        self.bad_accounts = 0;
        self.restraint.reading.forget_lines();
        self.window.replace_older(checkpoint.keep_from, memo);
    }

    /// How `checkpoint`, stored at `seq`, reads in the prompt, with what the runtime knows for certain.
    pub(crate) fn memo(&self, seq: Seq, checkpoint: &Checkpoint) -> String {
        let (stored_at, account) = checkpoint.text.as_ref().map_or((self.account.0, &self.account.1), |new| (seq, new));
        let values = json!({
            "text": account,
            "unwritten": checkpoint.text.is_none(),
            "changed": self.changed,
            "todos": self.todos,
            "jobs": self.jobs,
            "claim": self.claim,
            "surroundings": checkpoint.surroundings,
            "excerpts": checkpoint.excerpts,
        });
        text::clip(&template("memo", &values), checkpoint.room, &stored_at.to_string()).into_owned()
    }
}
