//! How one agent's work is tied to another's. These types are stored in the journal.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::ids::AgentKey;
use crate::system::{Agent, is_default};

/// How many agents a run holds before it refuses forks and members, and calls agents only one at a time.
pub const MAX_AGENTS: usize = 100;

/// An agent with this many messages unread is sent no more, and stops waiting to read them.
pub const MAX_UNREAD: usize = 50;

/// The tool by which the auditor of a goal gives its findings.
pub const AUDIT_TOOL: &str = "submit_audit";

/// The tools by which an agent gives a decision that it owes.
const DECISION_TOOLS: [&str; 3] = ["submit_verdict", "submit_plan", AUDIT_TOOL];

/// An event, and the key of the agent that it concerns.
pub type Addressed = (AgentKey, Event);

/// What an agent other than the root is given to do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    pub parent: AgentKey,
    pub tie: Tie,
    /// Kept word for word, as the user's messages are.
    pub task: String,
    /// What other agents are shown of the task. If it is empty, they are shown the task's start.
    #[serde(skip_serializing_if = "is_default")]
    pub title: String,
    /// Its item, if a `for_each` started it.
    #[serde(skip_serializing_if = "is_default")]
    pub item: Option<String>,
    /// What it works from: other agents' results, or a memory that is handed on. A checkpoint replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub material: String,
    /// The definition of an agent that is made on the fly. Any other is defined by the system.
    #[serde(skip_serializing_if = "is_default")]
    pub definition: Option<Agent>,
    /// Tools beyond its own, such as the one by which it gives a decision.
    #[serde(skip_serializing_if = "is_default")]
    pub added_tools: Vec<String>,
    /// Whether its state is kept when it has finished, for a later step to continue.
    #[serde(skip_serializing_if = "is_default")]
    pub keeps: bool,
    /// The key of the step whose state it continues.
    #[serde(skip_serializing_if = "is_default")]
    pub continues: Option<AgentKey>,
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// It is read-only until its lead approves a plan.
    #[serde(skip_serializing_if = "is_default")]
    pub plan_first: bool,
    /// It is shown nothing of what others find.
    #[serde(skip_serializing_if = "is_default")]
    pub isolated: bool,
    /// The task whose git worktree it works in.
    #[serde(skip_serializing_if = "is_default")]
    pub worktree: Option<u64>,
}

impl Assignment {
    /// The event that starts the agent `name` on this assignment, under `key`.
    pub fn start(self, key: &AgentKey, name: &str) -> Addressed {
        let assignment = Some(Box::new(self));
        (key.clone(), Event::AgentStarted { name: name.to_owned(), assignment, files: None })
    }

    pub fn title(&self) -> &str {
        if self.title.is_empty() { &self.task } else { &self.title }
    }

    /// The tool by which it must give a decision, if it must.
    pub(crate) fn owed_decision(&self) -> Option<&str> {
        self.added_tools.iter().map(String::as_str).find(|tool| DECISION_TOOLS.contains(tool))
    }
}

/// How its result reaches its parent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tie {
    /// As the result of a call.
    #[default]
    Call,
    /// As one line of a `for_each`'s tally.
    Item,
    /// As a message, whenever it is done.
    Fork,
    /// As a message, each time that it falls idle.
    Member,
    /// As a step of the topology.
    Step,
    /// As a verdict on the parent's own result.
    Judge,
}

/// What an open call waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "for", rename_all = "snake_case")]
pub enum Wait {
    /// All that it does was recorded with its start, and this is its result.
    Nothing { result: String },
    /// The agent that it started.
    Child,
    /// One agent for each item, with `{item}` in the task filled in.
    Items { name: String, assignment: Box<Assignment>, items: Arc<[String]> },
    /// A message; or with `all`, the end of every fork's and member's work.
    News { all: bool },
    /// The lead's answer to a plan.
    Ruling,
}

/// What an agent decided by a tool call, for a topology or as a judge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Verdict { pass: bool },
    Plan { tasks: Vec<PlannedTask> },
    Vote { answer: String },
    Audit { points: Vec<Point> },
    SendBack { tasks: Vec<Rework> },
}

// The evidence comes before `met`, so that a model writes down what it saw before it judges.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Point {
    /// One thing that the goal demands.
    pub point: String,
    /// Where you looked, with the lines or output that you saw there, quoted exactly.
    pub evidence: String,
    pub met: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rework {
    /// The id of a task in your plan.
    pub id: String,
    /// What is wrong, and what to do about it. The worker starts fresh.
    pub feedback: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedTask {
    /// A short name, unique in the plan.
    pub id: String,
    /// The worker that does it.
    #[serde(default)]
    pub agent: String,
    /// What to do and what to hand back.
    pub task: String,
    /// The ids of the tasks whose results it needs.
    #[serde(default)]
    pub after: Vec<String>,
}

/// Where a task stands, in a topology or on the workspace's board.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskStatus {
    Open,
    Claimed,
    Done,
    Failed,
    /// A task that it needs has failed.
    Skipped,
}

impl TaskStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Claimed => "claimed",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        }
    }
}

/// An agent's hold on a task of the workspace's board.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub task: u64,
    pub worktree: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    Message,
    Fact,
    Decision,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    pub name: String,
    pub bytes: u64,
    /// Its content's hash, which names its blob.
    pub blob: String,
}

impl Artifact {
    pub fn new(name: &str, content: &[u8]) -> Self {
        Self { name: name.to_owned(), bytes: content.len() as u64, blob: blake3::hash(content).to_hex().to_string() }
    }
}
