//! What runs cost and achieved, by system, agent, model and time.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::AddAssign;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use crate::event::{Event, Record, Seq, Status, Tie};
use crate::ids::{AgentKey, split_label};
use crate::usage::Usage;

/// Counts are kept by the quarter of an hour, since every time zone's days begin on one.
const SLOT_SECONDS: i64 = 15 * 60;
/// Stands for the names of a deleted run's team members. No agent can be called this.
const UNNAMED_MEMBER: &str = "(member)";

/// One run's counts. A deleted run's cannot be folded again, so stored `cells` must stay readable.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// In the order of their slots.
    cells: Vec<Cell>,
    system: String,
    /// The model that the run is set up with. It counts for an agent that has not asked any yet.
    model: String,
    agents: BTreeMap<AgentKey, RecentActivity>,
    /// The names that a model has given to team members.
    members: BTreeSet<String>,
    /// A fork's events before this one were paid for by the run that it copied them from.
    copied_before: Option<Seq>,
}

/// What must be remembered of an agent to count its next event.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct RecentActivity {
    /// The model of its last step.
    model: Option<String>,
    /// Hashes of the call in progress, and of the call before it with its result.
    open_call: u64,
    last_call: u64,
}

/// What one agent did with one model in one slot of time.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Cell {
    /// Counted from 1970.
    slot: i64,
    system: String,
    agent: String,
    model: String,
    /// Whether the agent is the root.
    is_top: bool,
    counts: Counts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// Its `cost` is that of the requests whose price is known.
    pub usage: Usage,
    pub unpriced_requests: u64,
    pub steps: u64,
    pub calls: u64,
    /// Calls that failed, or that repeated the agent's call before with the same result.
    pub wasted_calls: u64,
    /// Turns that came to an end. By agent, it is the agent's tasks.
    pub finished: u64,
    pub completed: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.unpriced_requests += other.unpriced_requests;
        self.steps += other.steps;
        self.calls += other.calls;
        self.wasted_calls += other.wasted_calls;
        self.finished += other.finished;
        self.completed += other.completed;
    }
}

impl View for Tally {
    const NAME: &str = "tally";
    const VERSION: u32 = 4;

    fn apply(&mut self, record: &Record) {
        let event = &record.event;
        self.copied_before = self.copied_before.or(event.copied_before());
        match event {
            Event::RunStarted { setup, .. } | Event::Reconfigured { setup, .. } => {
                self.system = setup.system.name.clone();
                self.model = setup.model.clone();
            }
            Event::AgentStarted { name, assignment: Some(assignment), .. } if assignment.tie == Tie::Member => {
                self.members.insert(name.clone());
            }
            // A fork that an earlier release made has no `copied_before`.
            Event::Rewound { forked_from: Some(_), .. } => self.cells.clear(),
            _ => {}
        }

        let Some(label) = &record.agent else { return };
        let (name, key) = split_label(label);
        let recent = self.agents.entry(key.clone()).or_default();
        let counts = recent.count(event);
        let model = match event.spend() {
            Some(spend) => spend.model.clone(),
            None => recent.model.as_ref().unwrap_or(&self.model).clone(),
        };
        if matches!(event, Event::AgentFinished { .. } | Event::Dismissed) {
            self.agents.remove(&key);
        }

        let is_copy = self.copied_before.is_some_and(|end| record.seq < end);
        if counts != Counts::default() && !is_copy {
            self.add(Cell {
                slot: slot_of(record.time),
                system: self.system.clone(),
                agent: name.to_owned(),
                model,
                is_top: key.is_root(),
                counts,
            });
        }
    }
}

impl Tally {
    /// The counts, with nothing that was written in the run. The names that stay come from settings and systems.
    pub fn without_words(mut self) -> Self {
        for cell in &mut self.cells {
            if self.members.contains(&cell.agent) {
                cell.agent = UNNAMED_MEMBER.to_owned();
            }
        }
        Self { cells: self.cells, ..Self::default() }
    }

    fn add(&mut self, new: Cell) {
        for cell in self.cells.iter_mut().rev() {
            if cell.slot != new.slot {
                break;
            }
            if cell.has_same_subject(&new) {
                cell.counts += new.counts;
                return;
            }
        }
        self.cells.push(new);
    }
}

impl RecentActivity {
    /// What the agent's next event adds to the counts.
    fn count(&mut self, event: &Event) -> Counts {
        let mut counts = Counts::default();
        if let Some(spend) = event.spend() {
            counts.usage = Usage { cost: spend.usage.cost.or(Some(0.0)), ..spend.usage };
            counts.unpriced_requests = u64::from(spend.usage.cost.is_none());
        }

        match event {
            Event::Replied { spend, .. } => {
                counts.steps = 1;
                self.model = Some(spend.model.clone());
            }
            Event::ToolStarted { tool, arguments, .. } => {
                let arguments = serde_json::to_vec(arguments).unwrap_or_default();
                self.open_call = hash(tool.as_bytes(), &arguments);
            }
            Event::ToolFinished { output, .. } => {
                let open_call = mem::take(&mut self.open_call);
                let call_and_result = hash(&open_call.to_le_bytes(), output.text.as_bytes());
                let is_repeat = call_and_result == self.last_call;
                self.last_call = call_and_result;
                counts.calls = 1;
                counts.wasted_calls = u64::from(output.is_error || is_repeat);
            }
            Event::AgentFinished { status, .. } if status.is_final() => {
                counts.finished = 1;
                counts.completed = u64::from(*status == Status::Completed);
            }
            _ => {}
        }
        counts
    }
}

impl Cell {
    /// Whether both are for the same system, agent and model.
    fn has_same_subject(&self, other: &Self) -> bool {
        self.system == other.system
            && self.agent == other.agent
            && self.model == other.model
            && self.is_top == other.is_top
    }

    /// The key of the row that it belongs in.
    fn row_key(&self, by: Grouping, zone: &TimeZone) -> String {
        match by {
            Grouping::System => self.system.clone(),
            Grouping::Agent => self.agent.clone(),
            Grouping::Model => self.model.clone(),
            Grouping::Day => {
                let time = Timestamp::from_second(self.slot * SLOT_SECONDS).unwrap_or_default();
                zone.to_datetime(time).date().to_string()
            }
        }
    }

    /// Its counts, where only turns count as finished, and not the tasks of agents below the root.
    fn counts_by_turn(&self) -> Counts {
        if self.is_top { self.counts } else { Counts { finished: 0, completed: 0, ..self.counts } }
    }
}

fn slot_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(SLOT_SECONDS)
}

fn hash(first: &[u8], second: &[u8]) -> u64 {
    let hash = blake3::Hasher::new().update(first).update(second).finalize();
    hash.as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    System,
    Agent,
    Model,
    Day,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Row {
    pub key: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub cache_share: f64,
    /// `null` until something has finished.
    pub success_rate: Option<f64>,
}

impl Row {
    fn add(&mut self, counts: Counts) {
        self.counts += counts;
        let Counts { usage, finished, completed, .. } = self.counts;
        self.cache_share = usage.cache_share();
        self.success_rate = if finished > 0 { Some(completed as f64 / finished as f64) } else { None };
    }
}

/// The counts of many runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Figures {
    pub total: Row,
    /// In the order of their keys.
    pub rows: Vec<Row>,
}

impl Figures {
    /// Adds what a run did from `since` on. Days are those of `zone`.
    pub fn add(&mut self, tally: &Tally, by: Grouping, since: Timestamp, zone: &TimeZone) {
        let first_slot = slot_of(since);
        for cell in tally.cells.iter().filter(|cell| cell.slot >= first_slot) {
            let counts = if by == Grouping::Agent { cell.counts } else { cell.counts_by_turn() };
            self.row_mut(cell.row_key(by, zone)).add(counts);
            self.total.add(cell.counts_by_turn());
        }
    }

    /// The row with this key. It is added if there is none.
    fn row_mut(&mut self, key: String) -> &mut Row {
        let index = match self.rows.binary_search_by(|row| row.key.cmp(&key)) {
            Ok(index) => index,
            Err(index) => {
                self.rows.insert(index, Row { key, ..Row::default() });
                index
            }
        };
        &mut self.rows[index]
    }
}
