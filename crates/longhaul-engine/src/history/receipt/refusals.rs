//! The calls that were refused or blocked.

use std::collections::BTreeMap;

use longhaul_core::event::{Answer, Effect, Event, Question, Record, Seq};
use longhaul_core::ids::AgentKey;
use longhaul_core::message::Arguments;
use longhaul_core::public::{self, Kind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::report::{Refusal, RefusedBy};
use super::{excerpt, lists};

const MAX_REFUSALS: usize = 30;
/// The first of these arguments that a call has says what it was about.
const SUBJECTS: [&str; 6] = ["command", "url", "path", "paths", "from", "query"];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Refusals {
    /// Oldest first.
    pub(super) latest: Vec<Refusal>,
    pub(super) omitted: u64,
    /// The subject of the call that each agent is in.
    started: BTreeMap<AgentKey, String>,
    /// The tool and the subject of the latest approvals that were put aside, by their events.
    aside: BTreeMap<Seq, (String, String)>,
}

impl Refusals {
    pub(super) fn apply(&mut self, record: &Record, agent: &AgentKey) {
        match &record.event {
            Event::ToolStarted { arguments, .. } => {
                self.started.insert(agent.clone(), subject_of(arguments));
            }
            Event::ToolFinished { tool, output, arguments, .. } => {
                let started = self.started.remove(agent);
                let has_run_command = tool == "shell" && started.is_some();
                if let Some(by) = refused_by(&output.text, output.is_error, has_run_command) {
                    let subject = arguments.as_ref().map(subject_of).or(started).unwrap_or_default();
                    self.add(record.seq, tool, subject, by);
                }
            }
            Event::Asked { question: Question::Approval { tool, preview, .. }, is_aside: true, .. } => {
                self.aside.insert(record.seq, (tool.clone(), excerpt::kept(preview)));
                if self.aside.len() > MAX_REFUSALS {
                    self.aside.pop_first();
                }
            }
            Event::Answered { answer, aside: Some(asked_at), .. } => {
                if let Some((tool, subject)) = self.aside.remove(asked_at)
                    && matches!(answer, Answer::No { .. })
                {
                    self.add(record.seq, &tool, subject, RefusedBy::User);
                }
            }
            Event::AgentFinished { .. } | Event::Dismissed => {
                self.started.remove(agent);
            }
            _ => {}
        }

        for effect in record.event.output().into_iter().flat_map(|output| &output.effects) {
            if let Effect::Connected(connections) = effect {
                for host in connections.refused.iter().chain(&connections.closed) {
                    self.add(record.seq, "shell", host.clone(), RefusedBy::Proxy);
                }
            }
        }
    }

    fn add(&mut self, seq: Seq, tool: &str, subject: String, by: RefusedBy) {
        let tool = excerpt::kept(tool);
        let is_same = |earlier: &Refusal| earlier.tool == tool && earlier.subject == subject && earlier.by == by;
        let mut times = 1;
        if let Some(index) = self.latest.iter().position(is_same) {
            times += self.latest.remove(index).times;
        }
        if self.latest.len() == MAX_REFUSALS {
            self.latest.remove(0);
            self.omitted += 1;
        }
        self.latest.push(Refusal { seq, tool, subject, by, times });
    }
}

/// Who refused the call that `event` is the result of, if it was not made.
pub fn refuser_of(event: &public::Event) -> Option<RefusedBy> {
    let Kind::ToolFinished { tool, arguments, ok, output, .. } = &event.kind else { return None };
    let has_run_command = tool == "shell" && arguments.is_none();
    if has_run_command { None } else { refused_by(output, !ok, false) }
}

/// A command can print anything, so its output never counts as a refusal. Only the sandbox hinders one that has run.
fn refused_by(output: &str, is_error: bool, has_run_command: bool) -> Option<RefusedBy> {
    let is_candidate = if has_run_command { output.starts_with('[') } else { is_error };
    if !is_candidate {
        return None;
    }
    let by = lists::refused_by(&excerpt::kept(output.lines().next()?))?;
    if has_run_command == (by == RefusedBy::Sandbox) { Some(by) } else { None }
}

fn subject_of(arguments: &Arguments) -> String {
    match SUBJECTS.iter().find_map(|name| arguments.get(*name)) {
        Some(Value::String(text)) => excerpt::kept(text),
        Some(Value::Array(items)) => {
            let texts: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
            excerpt::kept(&texts.join(" "))
        }
        _ => String::new(),
    }
}
