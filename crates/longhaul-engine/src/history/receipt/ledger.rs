//! The view that a receipt is made from.

use std::ops::Range;

use longhaul_core::event::{Effect, Event, Point, Record, Seq, Todo};
use longhaul_core::ids::{AgentKey, split_label};
use longhaul_core::views::View;
use longhaul_store::{Snapshots, StoreError};
use longhaul_tools::Workspace;
use serde::{Deserialize, Serialize};

use super::excerpt;
use super::hosts::Hosts;
use super::refusals::Refusals;
use super::report::{AuditedPoint, Goal, OpenTodo, UserRequest};
use super::work::Work;

const MAX_TODOS: usize = 100;

/// Its size is bounded, and its texts are not masked yet.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// The events that no rewind has undone. It is empty if there has been none.
    pub(super) not_rewound: Vec<Range<Seq>>,
    pub(super) request: Option<UserRequest>,
    pub(super) latest_request: Option<UserRequest>,
    pub(super) turns: u64,
    pub(super) turn_start: Seq,
    is_turn_open: bool,
    pub(super) steps: u64,
    /// What the turns before the last have taken.
    pub(super) earlier_turns_ms: u64,
    /// What the last turn has taken, once it is over.
    finished_turn_ms: Option<u64>,
    pub(super) todos: Vec<(AgentKey, OpenTodo)>,
    pub(super) omitted_todos: u64,
    pub(super) refusals: Refusals,
    pub(super) hosts: Hosts,
    /// The one that was audited last.
    pub(super) goal: Option<Goal>,
    pub(super) work: Work,
}

impl View for Ledger {
    const NAME: &str = "receipt";
    /// `data/receipt.yaml` is a part of the fold.
    const VERSION: u32 = 2;

    fn apply(&mut self, record: &Record) {
        self.count_time(&record.event);
        if self.is_rewound(record) {
            return;
        }

        let (name, agent) = split_label(record.agent.as_deref().unwrap_or_default());
        match &record.event {
            Event::Said { text, .. } => self.note_request(record.seq, text),
            Event::Replied { .. } => self.steps += 1,
            Event::Audited { goal, points, .. } => self.note_audit(record.seq, goal, points),
            Event::TurnEnded(ending) => self.is_turn_open = !ending.status.is_final(),
            Event::AgentStarted { assignment: Some(assignment), .. } => {
                for (owner, _) in &mut self.todos {
                    if assignment.continues.as_ref() == Some(&*owner) {
                        *owner = agent.clone();
                    }
                }
            }
            Event::ToolFinished { output, .. } => {
                for effect in &output.effects {
                    if let Effect::Todos { items } = effect {
                        self.replace_todos(record.seq, name, &agent, items);
                    }
                }
            }
            _ => {}
        }
        self.refusals.apply(record, &agent);
        self.hosts.apply(record, &agent);
        self.work.apply(record, &agent);
    }
}

impl Ledger {
    pub(super) fn of_ranges(not_rewound: Vec<Range<Seq>>) -> Self {
        Self { not_rewound, ..Self::default() }
    }

    /// Folds in `record`, and what the snapshot that it names has found.
    pub(super) fn apply_with_files(
        &mut self,
        record: &Record,
        snapshots: &Snapshots,
        workspace: &Workspace,
    ) -> Result<(), StoreError> {
        self.apply(record);
        if self.is_rewound(record) {
            return Ok(());
        }
        self.work.observe(record, snapshots, workspace)
    }

    /// Whether `record` is a rewind that this fold does not know of, and that may undo a part of it.
    pub(super) fn is_new_rewind(&self, record: &Record) -> bool {
        let last_known = self.not_rewound.last().map_or(0, |range| range.start);
        matches!(record.event, Event::Rewound { .. }) && record.seq > last_known
    }

    fn is_rewound(&self, record: &Record) -> bool {
        !self.not_rewound.is_empty() && !self.not_rewound.iter().any(|range| range.contains(&record.seq))
    }

    /// A rewind gives no time back.
    fn count_time(&mut self, event: &Event) {
        match event {
            Event::TurnEnded(ending) if ending.status.is_final() => self.finished_turn_ms = Some(ending.elapsed_ms),
            Event::TurnEnded(_) | Event::Resumed => self.finished_turn_ms = None,
            Event::Said { .. } => self.earlier_turns_ms += self.finished_turn_ms.take().unwrap_or(0),
            _ => {}
        }
    }

    fn note_request(&mut self, seq: Seq, text: &str) {
        if !self.is_turn_open {
            self.is_turn_open = true;
            self.turns += 1;
            self.turn_start = seq;
        }
        let request = Some(UserRequest { seq, text: excerpt::kept(text) });
        if self.request.is_none() {
            self.request = request;
        } else {
            self.latest_request = request;
        }
    }

    fn note_audit(&mut self, seq: Seq, goal: &str, points: &[Point]) {
        let points = points.iter().map(|Point { point, evidence, met }| AuditedPoint {
            text: point.clone(),
            met: *met,
            evidence: evidence.clone(),
        });
        self.goal = Some(Goal {
            text: goal.to_owned(),
            audit: Some(seq),
            points: points.collect(),
            files_changed_after: false,
        });
    }

    fn replace_todos(&mut self, seq: Seq, name: &str, agent: &AgentKey, items: &[Todo]) {
        self.todos.retain(|(owner, _)| owner != agent);
        for item in items.iter().filter(|item| !item.done) {
            if self.todos.len() == MAX_TODOS {
                let oldest_below_top = self.todos.iter().position(|(owner, _)| !owner.is_root());
                self.todos.remove(oldest_below_top.unwrap_or(0));
                self.omitted_todos += 1;
            }
            let name = if agent.is_root() { None } else { Some(name.to_owned()) };
            self.todos.push((agent.clone(), OpenTodo { seq, text: item.text.clone(), agent: name }));
        }
    }
}
