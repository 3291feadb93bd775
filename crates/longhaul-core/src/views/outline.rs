//! A run at a glance, in bounded space: who worked when, the tasks, and prompt size and cost by step.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use crate::event::{Effect, Event, PlannedTask, Record, Recovery, Seq, Status, TaskStatus, Tie, Todo};
use crate::ids::{ROOT, split_label};
use crate::text;
use crate::usage::Usage;

const MAX_AGENTS: usize = 300;
const MAX_SPANS: usize = 60;
const MAX_TASKS: usize = 500;
const MAX_POINTS: usize = 600;
const MAX_MARKS: usize = 200;
const TASK_CHARACTERS: usize = 300;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outline {
    /// By key. Past the limit, those that finished first are left out.
    pub agents: IndexMap<String, Worker>,
    pub omitted_agents: u64,
    /// Each with whether it is on the workspace's board.
    pub tasks: Vec<(PlannedTask, TaskStatus, bool)>,
    pub points: Vec<Point>,
    /// The steps after which the latest checkpoints were written.
    pub checkpoints: Vec<u64>,
    /// The latest of any agent, like `todos`.
    pub checkpoint: Option<(Seq, String)>,
    pub todos: Option<(Seq, Vec<Todo>)>,
    /// The latest rewinds: the event that records each, and the first that it undid.
    pub rewinds: Vec<(Seq, Seq)>,
    pub scripted: bool,
    pub degraded: bool,
    steps: u64,
    usage: Usage,
    /// Each point stands for 2 to the power of this many steps.
    halvings: u32,
    /// Since when each agent has been at work, unless it waits.
    busy_since: IndexMap<String, i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Worker {
    /// Empty for the top.
    pub instance: String,
    pub name: String,
    pub parent: Option<String>,
    pub kind: Option<Tie>,
    pub task: String,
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
    fn worked(&mut self, from: i64, to: i64) {
        match self.spans.last_mut() {
            Some(last) if last.1 >= from => last.1 = to.max(last.1),
            _ => self.spans.push((from, to.max(from))),
        }
        if self.spans.len() > MAX_SPANS {
            let gap = |index: &usize| self.spans[*index].0 - self.spans[index - 1].1;
            let closest = (1..self.spans.len()).min_by_key(gap).unwrap_or(1);
            self.spans[closest - 1].1 = self.spans.remove(closest).1;
        }
    }
}

impl Outline {
    fn plot(&mut self, point: Point) {
        let bucket = |point: &Point| (point.step - 1) >> self.halvings;
        match self.points.last_mut().filter(|last| bucket(last) == bucket(&point)) {
            Some(last) if last.prompt_tokens > point.prompt_tokens => last.cost = point.cost,
            Some(last) => *last = point,
            None => self.points.push(point),
        }
        if self.points.len() > MAX_POINTS {
            self.halvings += 1;
            std::mem::take(&mut self.points).into_iter().for_each(|point| self.plot(point));
        }
    }

    fn start(&mut self, key: &str, name: &str, event: &Event) {
        let Event::AgentStarted { assignment, .. } = event else { return };
        let worker = self.agents.entry(key.to_owned()).or_insert_with(|| Worker {
            instance: key.to_owned(),
            name: String::new(),
            parent: (key != ROOT).then(|| assignment.as_ref().map(|given| given.parent.clone()).unwrap_or_default()),
            kind: assignment.as_ref().map(|given| given.tie),
            task: assignment.as_ref().map(|given| text::brief(given.title(), TASK_CHARACTERS)).unwrap_or_default(),
            status: Status::Running,
            steps: 0,
            usage: Usage::default(),
            spans: Vec::new(),
        });
        (worker.name, worker.status) = (name.to_owned(), Status::Running);
        if self.agents.len() > MAX_AGENTS {
            let finished = self.agents.values().skip(1).position(|worker| worker.status != Status::Running);
            self.agents.shift_remove_index(finished.unwrap_or(0) + 1);
            self.omitted_agents += 1;
        }
    }

    /// Only a request or a call is work: what others do to an agent says nothing of how it spent the time.
    fn clock(&mut self, key: &str, event: &Event, now: i64) {
        let is_work = event.spend().is_some() || matches!(event, Event::ToolFinished { .. });
        if let Some((worker, since)) = self.agents.get_mut(key).zip(self.busy_since.get(key)).filter(|_| is_work) {
            worker.worked(*since, now);
        }
        match event {
            Event::ToolStarted { recovery: Recovery::Await { .. }, .. }
            | Event::Asked { .. }
            | Event::AgentFinished { .. } => drop(self.busy_since.swap_remove(key)),
            Event::Resumed => self.busy_since.values_mut().for_each(|since| *since = now),
            _ if is_work || matches!(event, Event::AgentStarted { .. } | Event::ToolStarted { .. }) => {
                self.busy_since.insert(key.to_owned(), now);
            }
            _ => {}
        }
    }
}

impl View for Outline {
    const NAME: &str = "outline";
    const VERSION: u32 = 1;

    fn apply(&mut self, Record { seq, time, agent, event }: &Record) {
        let (name, key) = split_label(agent.as_deref().unwrap_or_default());
        self.start(key, name, event);
        self.clock(key, event, time.as_millisecond());
        if let Some(spend) = event.spend() {
            self.usage += spend.usage;
            self.scripted |= spend.model.starts_with("script:");
            self.agents.get_mut(key).into_iter().for_each(|worker| worker.usage += spend.usage);
        }
        match event {
            Event::Replied { spend, .. } => {
                self.steps += 1;
                self.agents.get_mut(key).into_iter().for_each(|worker| worker.steps += 1);
                let Usage { input_tokens: prompt_tokens, cached_tokens, .. } = spend.usage;
                self.plot(Point { step: self.steps, seq: *seq, prompt_tokens, cached_tokens, cost: self.usage.cost });
            }
            Event::AgentFinished { status, .. } => {
                self.agents.get_mut(key).into_iter().for_each(|worker| worker.status = *status);
            }
            Event::TaskUpdated { task, status, on_board } => {
                let entry = (
                    PlannedTask { task: text::brief(&task.task, TASK_CHARACTERS), ..task.clone() },
                    *status,
                    *on_board,
                );
                match self.tasks.iter_mut().find(|(known, _, board)| known.id == task.id && board == on_board) {
                    Some(known) => *known = entry,
                    None => push_within(&mut self.tasks, entry, MAX_TASKS),
                }
            }
            Event::Checkpointed(checkpoint) => {
                push_within(&mut self.checkpoints, self.steps, MAX_MARKS);
                self.checkpoint = checkpoint.text.clone().map(|text| (*seq, text)).or(self.checkpoint.take());
            }
            Event::Planned { text, .. } => self.checkpoint = Some((*seq, text.clone())),
            Event::ToolFinished { output, .. } => {
                for effect in &output.effects {
                    if let Effect::Todos { items } = effect {
                        self.todos = Some((*seq, items.clone()));
                    }
                }
            }
            Event::FellBack { .. } => self.degraded = true,
            Event::Rewound { to, .. } => {
                push_within(&mut self.rewinds, (*seq, *to), MAX_MARKS);
                self.checkpoint.take_if(|(written, _)| *written >= *to);
                self.todos.take_if(|(written, _)| *written >= *to);
            }
            _ => {}
        }
    }
}

fn push_within<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(most));
}
