//! A run at a glance, in bounded space: who worked when, the tasks, and prompt size and cost by step.
//!
//! A rewind takes back agents, tasks, to-dos and checkpoints, but no time or money.

use std::mem;
use std::ops::Range;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use crate::event::{
    Assignment, Checkpoint, Effect, Event, PlannedTask, Record, Recovery, Seq, Spend, Status, TaskStatus, Tie, Todo,
};
use crate::ids::AgentKey;
use crate::text;
use crate::usage::Usage;

const MAX_AGENTS: usize = 300;
const MAX_SPANS: usize = 60;
const MAX_TASKS: usize = 500;
const MAX_POINTS: usize = 600;
/// How many checkpoints are marked, and how many rewinds.
const MAX_MARKS: usize = 200;
const MAX_TASK_CHARACTERS: usize = 300;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outline {
    /// By key. Past the limit, those that finished first are left out.
    pub agents: IndexMap<String, Worker>,
    pub omitted_agents: u64,
    /// Each task, its status, and whether it is on the workspace's board.
    pub tasks: Vec<(PlannedTask, TaskStatus, bool)>,
    pub points: Vec<Point>,
    /// The steps after which the latest checkpoints were written.
    pub checkpoints: Vec<u64>,
    /// The root's latest checkpoint or plan, or while it has none, that of any agent: where it is stored, whose it is,
    /// and its text.
    pub checkpoint: Option<(Seq, AgentKey, String)>,
    /// The latest rewinds: the event that records each, and the first that it undid.
    pub rewinds: Vec<(Seq, Seq)>,
    /// Whether a script has stood in for a model.
    pub scripted: bool,
    /// Whether a fallback model had to stand in.
    pub degraded: bool,
    steps: u64,
    usage: Usage,
    /// Each point stands for 2 to the power of this many steps.
    halvings: u32,
    /// Since when each agent has been at work, in milliseconds since 1970. One that waits is not listed.
    busy_since: IndexMap<AgentKey, i64>,
    /// The events that no rewind had undone when this fold began. It is empty if the fold knows of no rewind.
    not_rewound: Vec<Range<Seq>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Worker {
    /// Empty for the top.
    pub instance: String,
    pub name: String,
    pub parent: Option<String>,
    pub kind: Option<Tie>,
    pub task: String,
    /// Its item, if a `for_each` started it.
    pub item: Option<String>,
    pub todos: Vec<Todo>,
    pub status: Status,
    pub steps: u64,
    pub usage: Usage,
    /// When it was at work, from and to, in milliseconds since 1970.
    pub spans: Vec<(i64, i64)>,
}

/// The step with the largest prompt among those that this stands for.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub step: u64,
    pub seq: Seq,
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    /// Of the run, up to the last of those steps.
    pub cost: Option<f64>,
}

impl Worker {
    fn new(key: &AgentKey, assignment: Option<&Assignment>) -> Self {
        let parent = assignment.map(|assignment| assignment.parent.to_string()).unwrap_or_default();
        let task = assignment.map_or("", Assignment::title);
        let item = assignment.and_then(|assignment| assignment.item.as_deref());
        Self {
            instance: key.to_string(),
            name: String::new(),
            parent: if key.is_root() { None } else { Some(parent) },
            kind: assignment.map(|assignment| assignment.tie),
            task: text::brief(task, MAX_TASK_CHARACTERS),
            item: item.map(|item| text::brief(item, MAX_TASK_CHARACTERS)),
            todos: Vec::new(),
            status: Status::Running,
            steps: 0,
            usage: Usage::default(),
            spans: Vec::new(),
        }
    }

    fn add_span(&mut self, from: i64, to: i64) {
        match self.spans.last_mut() {
            Some((_, last_end)) if *last_end >= from => *last_end = to.max(*last_end),
            _ => self.spans.push((from, to.max(from))),
        }
        if self.spans.len() > MAX_SPANS {
            self.merge_closest_spans();
        }
    }

    fn merge_closest_spans(&mut self) {
        let gap_before = |index: usize| self.spans[index].0 - self.spans[index - 1].1;
        let closest = (1..self.spans.len()).min_by_key(|index| gap_before(*index)).unwrap_or(1);
        let (_, end) = self.spans.remove(closest);
        self.spans[closest - 1].1 = end;
    }
}

impl View for Outline {
    const NAME: &str = "outline";
    const VERSION: u32 = 2;

    fn apply(&mut self, record: &Record) {
        let seq = record.seq;
        let event = &record.event;
        let (name, key) = record.agent_name_and_key();

        if !self.is_rewound(seq) {
            self.track_state(seq, name, &key, event);
        }
        self.track_time(&key, event, record.time.as_millisecond());
        if let Some(spend) = event.spend() {
            self.count_spend(&key, spend);
        }

        match event {
            Event::Replied { spend, .. } => self.count_step(seq, &key, spend.usage),
            Event::Checkpointed(_) => push_within(&mut self.checkpoints, self.steps, MAX_MARKS),
            Event::FellBack { .. } => self.degraded = true,
            Event::Rewound { to, .. } => push_within(&mut self.rewinds, (seq, *to), MAX_MARKS),
            _ => {}
        }
    }
}

impl Outline {
    /// The start of a fold that knows which events no rewind has undone.
    pub fn new(not_rewound: Vec<Range<Seq>>) -> Self {
        Self { not_rewound, ..Self::default() }
    }

    /// Whether it has met a rewind that it did not know of. It then shows what was undone, and has to be folded afresh.
    pub fn has_new_rewind(&self) -> bool {
        let last_known = self.not_rewound.last().map_or(0, |range| range.start);
        self.rewinds.last().is_some_and(|(seq, _)| *seq > last_known)
    }

    fn is_rewound(&self, seq: Seq) -> bool {
        !self.not_rewound.is_empty() && !self.not_rewound.iter().any(|range| range.contains(&seq))
    }

    /// Folds in what a rewind can take back.
    fn track_state(&mut self, seq: Seq, name: &str, key: &AgentKey, event: &Event) {
        match event {
            Event::AgentStarted { assignment, .. } => self.start_agent(key, name, assignment.as_deref()),
            Event::AgentFinished { status, .. } => {
                if let Some(worker) = self.agents.get_mut(key.as_str()) {
                    worker.status = *status;
                }
            }
            Event::TaskUpdated { task, status, on_board } => self.update_task(task, *status, *on_board),
            Event::Checkpointed(Checkpoint { text: Some(text), .. }) | Event::Planned { text, .. } => {
                let has_root_checkpoint = self.checkpoint.as_ref().is_some_and(|(_, author, _)| author.is_root());
                if key.is_root() || !has_root_checkpoint {
                    self.checkpoint = Some((seq, key.clone(), text.clone()));
                }
            }
            Event::ToolFinished { output, .. } => {
                for effect in &output.effects {
                    if let Effect::Todos { items } = effect
                        && let Some(worker) = self.agents.get_mut(key.as_str())
                    {
                        worker.todos.clone_from(items);
                    }
                }
            }
            _ => {}
        }
    }

    fn start_agent(&mut self, key: &AgentKey, name: &str, assignment: Option<&Assignment>) {
        let worker = self.agents.entry(key.to_string()).or_insert_with(|| Worker::new(key, assignment));
        worker.name = name.to_owned();
        worker.status = Status::Running;

        if self.agents.len() > MAX_AGENTS {
            // The first is the root, which always stays.
            let finished = self.agents.values().skip(1).position(|worker| worker.status != Status::Running);
            self.agents.shift_remove_index(finished.unwrap_or(0) + 1);
            self.omitted_agents += 1;
        }
    }

    /// Only a request or a call is work: what others do to an agent says nothing of how it spent the time.
    fn track_time(&mut self, key: &AgentKey, event: &Event, now: i64) {
        let ends_work = event.spend().is_some() || matches!(event, Event::ToolFinished { .. });
        if ends_work
            && let Some(worker) = self.agents.get_mut(key.as_str())
            && let Some(since) = self.busy_since.get(key)
        {
            worker.add_span(*since, now);
        }

        match event {
            Event::ToolStarted { recovery: Recovery::Await { .. }, .. }
            | Event::Asked { is_aside: false, .. }
            | Event::AgentFinished { .. } => {
                self.busy_since.swap_remove(key);
            }
            Event::Resumed => {
                for since in self.busy_since.values_mut() {
                    *since = now;
                }
            }
            _ if ends_work || matches!(event, Event::AgentStarted { .. } | Event::ToolStarted { .. }) => {
                self.busy_since.insert(key.clone(), now);
            }
            _ => {}
        }
    }

    fn count_spend(&mut self, key: &AgentKey, spend: &Spend) {
        self.usage += spend.usage;
        if spend.model.starts_with("script:") {
            self.scripted = true;
        }
        if let Some(worker) = self.agents.get_mut(key.as_str()) {
            worker.usage += spend.usage;
        }
    }

    fn count_step(&mut self, seq: Seq, key: &AgentKey, usage: Usage) {
        self.steps += 1;
        if let Some(worker) = self.agents.get_mut(key.as_str()) {
            worker.steps += 1;
        }
        self.plot(Point {
            step: self.steps,
            seq,
            prompt_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            cost: self.usage.cost,
        });
    }

    /// Adds a point, or merges it with the last if both fall among the steps that one point stands for.
    fn plot(&mut self, point: Point) {
        let halvings = self.halvings;
        let bucket = |step: u64| (step - 1) >> halvings;
        match self.points.last_mut() {
            Some(last) if bucket(last.step) == bucket(point.step) => {
                if last.prompt_tokens > point.prompt_tokens {
                    last.cost = point.cost;
                } else {
                    *last = point;
                }
            }
            _ => self.points.push(point),
        }

        if self.points.len() > MAX_POINTS {
            self.halvings += 1;
            for earlier in mem::take(&mut self.points) {
                self.plot(earlier);
            }
        }
    }

    fn update_task(&mut self, task: &PlannedTask, status: TaskStatus, on_board: bool) {
        let shortened = PlannedTask { task: text::brief(&task.task, MAX_TASK_CHARACTERS), ..task.clone() };
        let entry = (shortened, status, on_board);
        match self.tasks.iter_mut().find(|(known, _, board)| known.id == task.id && *board == on_board) {
            Some(known) => *known = entry,
            None => push_within(&mut self.tasks, entry, MAX_TASKS),
        }
    }
}

/// Adds `item`, and drops the oldest items beyond `most`.
fn push_within<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(most));
}
