//! What runs cost and achieved, by system, agent, model and time.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use crate::event::{Event, Record, Status};
use crate::ids::{ROOT, split_label};
use crate::usage::Usage;

/// Every time zone's days begin on one of these.
const SLOT_SECONDS: i64 = 15 * 60;

/// One run's counts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    /// In the order of their slots.
    cells: Vec<Cell>,
    system: String,
    /// The one that the run is set up with, which counts for an agent that has asked none.
    model: String,
    agents: BTreeMap<String, Recent>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Recent {
    model: Option<String>,
    /// Hashes of the call in progress, and of the call before it with its result.
    open_call: u64,
    last_call: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Cell {
    slot: i64,
    system: String,
    agent: String,
    model: String,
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

fn hash(parts: [&[u8]; 2]) -> u64 {
    let hash = blake3::Hasher::new().update(parts[0]).update(parts[1]).finalize();
    hash.as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes)
}

impl View for Tally {
    const NAME: &str = "tally";
    const VERSION: u32 = 2;

    fn apply(&mut self, Record { time, agent, event, .. }: &Record) {
        match event {
            Event::RunStarted { setup, .. } | Event::Reconfigured { setup, .. } => {
                (self.system, self.model) = (setup.system.name.clone(), setup.model.clone());
            }
            // All of that was paid for once, by the original.
            Event::Rewound { forked_from: Some(_), .. } => self.cells.clear(),
            _ => {}
        }
        let Some((name, key)) = agent.as_deref().map(split_label) else { return };
        let (recent, mut counts) = (self.agents.entry(key.to_owned()).or_default(), Counts::default());
        if let Some(spend) = event.spend() {
            counts.usage = Usage { cost: spend.usage.cost.or(Some(0.0)), ..spend.usage };
            counts.unpriced_requests = u64::from(spend.usage.cost.is_none());
        }
        match event {
            Event::Replied { spend, .. } => (counts.steps, recent.model) = (1, Some(spend.model.clone())),
            Event::ToolStarted { tool, arguments, .. } => {
                recent.open_call = hash([tool.as_bytes(), &serde_json::to_vec(arguments).unwrap_or_default()]);
            }
            Event::ToolFinished { output, .. } => {
                let call = hash([&std::mem::take(&mut recent.open_call).to_le_bytes(), output.text.as_bytes()]);
                let is_repeat = std::mem::replace(&mut recent.last_call, call) == call;
                (counts.calls, counts.wasted_calls) = (1, u64::from(output.is_error || is_repeat));
            }
            Event::AgentFinished { status, .. } if status.is_final() => {
                (counts.finished, counts.completed) = (1, u64::from(*status == Status::Completed));
            }
            _ => {}
        }
        let model = event.spend().map(|spend| &spend.model).or(recent.model.as_ref()).unwrap_or(&self.model).clone();
        if matches!(event, Event::AgentFinished { .. } | Event::Dismissed) {
            self.agents.remove(key);
        }
        if counts == Counts::default() {
            return;
        }
        let (slot, is_top) = (time.as_second().div_euclid(SLOT_SECONDS), key == ROOT);
        let is_same = |cell: &&mut Cell| {
            (&cell.system, cell.agent.as_str(), &cell.model, cell.is_top) == (&self.system, name, &model, is_top)
        };
        match self.cells.iter_mut().rev().take_while(|cell| cell.slot == slot).find(is_same) {
            Some(cell) => cell.counts += counts,
            None => self.cells.push(Cell {
                slot,
                system: self.system.clone(),
                agent: name.to_owned(),
                model,
                is_top,
                counts,
            }),
        }
    }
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
        self.success_rate = (finished > 0).then(|| completed as f64 / finished as f64);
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
        for cell in tally.cells.iter().filter(|cell| cell.slot >= since.as_second().div_euclid(SLOT_SECONDS)) {
            let key = match by {
                Grouping::System => cell.system.clone(),
                Grouping::Agent => cell.agent.clone(),
                Grouping::Model => cell.model.clone(),
                Grouping::Day => {
                    let time = Timestamp::from_second(cell.slot * SLOT_SECONDS).unwrap_or_default();
                    zone.to_datetime(time).date().to_string()
                }
            };
            let index = self.rows.binary_search_by(|row| row.key.cmp(&key)).unwrap_or_else(|index| {
                self.rows.insert(index, Row { key, ..Row::default() });
                index
            });
            let by_turn = if cell.is_top { cell.counts } else { Counts { finished: 0, completed: 0, ..cell.counts } };
            self.rows[index].add(if by == Grouping::Agent { cell.counts } else { by_turn });
            self.total.add(by_turn);
        }
    }
}
