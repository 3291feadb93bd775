//! All of a run's agents, and what passes between them. This is the part of the state that a rewind takes back.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::agent::{AgentState, Letter, Sender};
use super::blackboard::Blackboard;
use super::topology_progress::TopologyProgress;
use crate::event::{Assignment, Decision, Event, Question, Record, Seq, Status, Tie};
use crate::ids::{ROOT, is_step_key, split_label};
use crate::state::briefing;
use crate::templates::template;
use crate::text;

/// How much of the user's earlier messages a new agent is given, in tokens.
const INHERITED_WORDS: u64 = 4_000;
/// The most of a result that is handed back, in tokens. `recall` has the rest.
const RESULT_TOKENS: u64 = 2_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentTree {
    pub root: AgentState,
    pub(crate) root_name: String,
    /// By key, parents before their children. One that has finished stays only as a member, or to be continued.
    pub delegates: IndexMap<String, Delegate>,
    pub blackboard: Blackboard,
    pub progress: TopologyProgress,
    /// Of all agents, in all turns.
    pub steps: u64,
    /// The agents whose start is damaged in the journal. They may have acted, so they are not started again.
    lost: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delegate {
    pub name: String,
    pub assignment: Assignment,
    /// How many calls lie between it and the top.
    pub depth: u64,
    /// Where it was started.
    pub since: Seq,
    pub state: AgentState,
}

/// How an agent's work ended. Its parent holds this until it has been handed over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub name: String,
    /// Where the journal has it whole.
    pub seq: Seq,
    pub status: Status,
    /// Empty for an item of a `for_each`, which may have thousands.
    pub result: String,
    pub files: Vec<String>,
    pub decision: Option<Decision>,
}

static LOST: LazyLock<Report> = LazyLock::new(|| Report {
    name: "agent".to_owned(),
    seq: 0,
    status: Status::Failed,
    result: "The record of this agent is damaged, so the outcome is unknown. Check before you try again.".to_owned(),
    files: Vec::new(),
    decision: None,
});

impl Report {
    pub fn succeeded(&self) -> bool {
        self.status == Status::Completed
    }

    /// Whether it was a verdict in favour.
    pub(crate) fn passed(&self) -> bool {
        self.succeeded() && self.decision == Some(Decision::Verdict { pass: true })
    }

    /// The result within `room` tokens, and the files.
    pub fn body(&self, room: u64) -> String {
        let result = text::clip(&self.result, room, &self.seq.to_string());
        template("handback", &json!({"result": result, "files": self.files}))
    }

    /// What the parent of agent `key` is told.
    pub(crate) fn handback(&self, key: &str) -> String {
        format!("Agent {key} ({}) {}.\n{}", self.name, self.status.name(), self.body(RESULT_TOKENS))
    }

    /// The same of a member, which its lead knows by name.
    fn as_member(&self) -> String {
        let how = if self.succeeded() { "reports" } else { "has failed" };
        format!("{} {how}, and is idle now.\n{}", self.name, self.body(RESULT_TOKENS))
    }
}

/// A question that waits for a person.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OpenQuestion<'a> {
    /// Where it was first asked.
    pub seq: Seq,
    pub key: &'a str,
    pub call: &'a str,
    pub question: &'a Question,
}

impl AgentTree {
    /// The commands that the agents wait for, or will collect.
    pub fn commands(&self) -> std::collections::BTreeSet<String> {
        self.agents().flat_map(|(_, agent)| agent.commands()).collect()
    }

    pub fn agent(&self, key: &str) -> Option<&AgentState> {
        if key == ROOT { Some(&self.root) } else { Some(&self.delegates.get(key)?.state) }
    }

    fn agent_mut(&mut self, key: &str) -> Option<&mut AgentState> {
        if key == ROOT { Some(&mut self.root) } else { Some(&mut self.delegates.get_mut(key)?.state) }
    }

    /// Every agent with its key, parents first.
    pub fn agents(&self) -> impl Iterator<Item = (&str, &AgentState)> {
        let delegates = self.delegates.iter().map(|(key, delegate)| (key.as_str(), &delegate.state));
        std::iter::once((ROOT, &self.root)).chain(delegates)
    }

    pub fn name(&self, key: &str) -> &str {
        self.delegates.get(key).map_or(&self.root_name, |delegate| &delegate.name)
    }

    pub fn children<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a str, &'a Delegate)> {
        let children = self.delegates.iter().filter(move |(_, delegate)| delegate.assignment.parent == key);
        children.map(|(key, delegate)| (key.as_str(), delegate))
    }

    /// The keys of all agents below `key`, children before their parents.
    pub fn below(&self, key: &str) -> Vec<String> {
        self.children(key).flat_map(|(child, _)| self.below(child).into_iter().chain([child.to_owned()])).collect()
    }

    /// Agent `key` and those above it, upwards, without the root.
    pub fn lineage(&self, key: &str) -> impl Iterator<Item = &Delegate> {
        std::iter::successors(self.delegates.get(key), |delegate| self.delegates.get(&delegate.assignment.parent))
    }

    /// The report of `parent`'s child `key`, once that has finished.
    pub(crate) fn report(&self, parent: &str, key: &str) -> Option<&Report> {
        self.agent(parent)?.reports.get(key).or(self.lost.contains(key).then(|| &*LOST))
    }

    /// The one queue of questions from every depth, oldest first.
    pub fn questions(&self) -> Vec<OpenQuestion<'_>> {
        let from_agents = self.agents().filter(|(_, agent)| agent.at_work).filter_map(|(key, agent)| {
            let (call, asked) = agent.window.open_question()?;
            Some(OpenQuestion { seq: asked.first, key, call, question: &asked.question })
        });
        let mut questions: Vec<_> = from_agents.chain(self.progress.open_gates()).collect();
        questions.sort_by_key(|open| open.seq);
        questions
    }

    pub fn apply(&mut self, Record { seq, agent, event, .. }: &Record) {
        let (seq, (name, key)) = (*seq, split_label(agent.as_deref().unwrap_or_default()));
        self.steps += u64::from(matches!(event, Event::Replied { .. }));
        self.blackboard.apply(seq, name, event);
        if key == ROOT {
            self.progress.apply(seq, event);
        }
        match event {
            Event::AgentStarted { name, assignment: Some(assignment), files } => {
                return self.start(seq, key, name, assignment, files.as_ref());
            }
            Event::AgentFinished { status, result, files, .. } if key != ROOT => {
                let (name, result, files) = (name.to_owned(), result.clone(), files.clone());
                return self.finish(key, Report { name, seq, status: *status, result, files, decision: None });
            }
            Event::Dismissed => return self.remove(key),
            Event::Unreadable if self.agent(key).is_none() => drop(self.lost.insert(key.to_owned())),
            Event::AgentStarted { name, .. } if key == ROOT => self.root_name.clone_from(name),
            Event::AgentStarted { .. } => self.agent_mut(key).into_iter().for_each(|member| member.begin_work(seq)),
            Event::Reconfigured { setup, .. } => setup.lead().clone_into(&mut self.root_name),
            Event::Said { text, sent } => {
                let text = template("relayed", &json!({"text": crate::reply::stamped(text, sent), "step": true}));
                let letter = Letter { text, from: Sender::User };
                self.delegates.values_mut().for_each(|delegate| delegate.state.receive(seq, letter.clone()));
            }
            // The user has talked to one agent instead of letting the topology finish.
            Event::TurnEnded(ending) if ending.status.is_final() => self.abandon_pass(),
            Event::Withdrawn { from } => {
                let withdrawn =
                    Vec::from_iter(self.root.window.said.iter().filter(|words| words.seq >= *from).cloned());
                for words in withdrawn {
                    self.delegates.values_mut().for_each(|delegate| delegate.state.unsay(words.text.trim_end()));
                    if words.opens_turn {
                        self.abandon_pass();
                    }
                }
                let was_called = |key: &str| {
                    key.split('-').next().and_then(|step| step.parse().ok()).is_some_and(|step: Seq| step >= *from)
                };
                let called = self.children(ROOT).filter(|(key, child)| {
                    matches!(child.assignment.tie, Tie::Call | Tie::Item | Tie::Judge) && was_called(key)
                });
                Vec::from_iter(called.map(|(key, _)| key.to_owned())).iter().for_each(|key| self.remove(key));
            }
            Event::Concluded { .. } => self.remove_children(ROOT, |child| child.assignment.tie == Tie::Step),
            _ => {}
        }
        if matches!(event, Event::Reconfigured { .. } | Event::Rewound { .. } | Event::TurnEnded(_)) {
            self.delegates.values_mut().for_each(|delegate| delegate.state.apply(seq, event));
        }
        if let Some(agent) = self.agent_mut(key) {
            agent.apply(seq, event);
        }
    }

    fn start(&mut self, seq: Seq, key: &str, name: &str, assignment: &Assignment, files: Option<&String>) {
        let is_step = assignment.tie == Tie::Step;
        let continued = assignment.continues.as_ref().and_then(|earlier| self.delegates.shift_remove(earlier));
        let is_fresh = continued.is_none();
        let members = self
            .delegates
            .values_mut()
            .filter(|member| Some(&member.assignment.parent) == assignment.continues.as_ref());
        members.for_each(|member| key.clone_into(&mut member.assignment.parent));
        let mut state = continued.map_or_else(AgentState::default, |earlier| earlier.state);
        if is_fresh {
            let opener = self.root.window.said.iter().rfind(|words| words.opens_turn).map_or(0, |words| words.seq);
            for words in self.root.window.words_within(INHERITED_WORDS) {
                let text =
                    template("relayed", &json!({"text": words.text, "answered": words.seq < opener, "step": is_step}));
                // What the user asked is a step's real task, and must stay in view however long it is.
                state.window.remember(words.seq, text, is_step && words.opens_turn);
            }
            state.files_at_start = files.cloned();
            state.gauges = self.agent(&assignment.parent).map(|parent| parent.gauges.clone()).unwrap_or_default();
        }
        let from = (!is_step).then(|| self.name(&assignment.parent).to_owned());
        let depth = self.delegates.get(&assignment.parent).map_or(0, |parent| parent.depth) + u64::from(!is_step);
        let kept = Assignment { material: String::new(), ..assignment.clone() };
        self.delegates
            .insert(key.to_owned(), Delegate { name: name.to_owned(), assignment: kept, depth, since: seq, state });

        let surroundings = if is_fresh { briefing::surroundings(self, key) } else { String::new() };
        let task = template("task", &json!({"from": from, "task": assignment.task}));
        let state = &mut self.delegates[key].state;
        for note in [surroundings, assignment.material.clone()].into_iter().filter(|note| !note.is_empty()) {
            state.window.note(seq, note);
        }
        state.window.say(seq, task, !is_step);
        state.begin_work(seq);
    }

    fn finish(&mut self, key: &str, mut report: Report) {
        let Some(Delegate { assignment, state, .. }) = self.delegates.get_mut(key) else { return };
        report.decision = state.decision.take();
        state.end_work(report.seq);
        let (parent, tie, task) = (assignment.parent.clone(), assignment.tie, assignment.title().to_owned());
        if tie == Tie::Step {
            self.blackboard.note_result(&report);
        }
        state.claim.take_if(|_| tie != Tie::Member);
        if tie == Tie::Member {
            self.remove_children(key, |child| child.assignment.tie != Tie::Member);
        } else if !assignment.keeps {
            self.remove(key);
        }
        let Some(parent) = self.agent_mut(&parent) else { return };
        parent.note_child(&report, &task);
        match tie {
            // Whoever stopped it knows.
            _ if report.status == Status::Cancelled && matches!(tie, Tie::Fork | Tie::Member) => {}
            Tie::Fork => parent.receive(report.seq, Letter { text: report.handback(key), from: Sender::Other }),
            Tie::Member => parent.receive(report.seq, Letter { text: report.as_member(), from: Sender::Other }),
            Tie::Item => drop(
                parent.reports.insert(key.to_owned(), Report { result: String::new(), files: Vec::new(), ..report }),
            ),
            Tie::Call | Tie::Step | Tie::Judge => drop(parent.reports.insert(key.to_owned(), report)),
        }
    }

    fn abandon_pass(&mut self) {
        let is_step = |child: &Delegate| child.assignment.tie == Tie::Step;
        if self.children(ROOT).any(|(_, child)| is_step(child)) || self.root.reports.keys().any(|key| is_step_key(key))
        {
            self.remove_children(ROOT, is_step);
            self.root.reports.retain(|key, _| !is_step_key(key));
            self.progress.end_pass();
        }
    }

    fn remove(&mut self, key: &str) {
        self.remove_children(key, |_| true);
        self.delegates.shift_remove(key);
    }

    fn remove_children(&mut self, key: &str, is_chosen: impl Fn(&Delegate) -> bool) {
        let chosen = self.children(key).filter(|(_, child)| is_chosen(child));
        for child in Vec::from_iter(chosen.map(|(child, _)| child.to_owned())) {
            self.remove(&child);
        }
    }
}
