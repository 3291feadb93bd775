//! The facts that a journal stores.
//!
//! This is the storage format: a change that older journals cannot be read under needs a migration in
//! `longhaul-store`. What users and programs see is in [`crate::public`].

mod calls;
mod consent;
mod delegation;
mod ending;
mod policy;
mod setup;

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::calls::{Answer, Connections, Effect, FileChange, Need, Output, Question, Recovery, Splice, Todo};
pub use self::consent::Consent;
pub use self::delegation::{
    AUDIT_TOOL, Addressed, Artifact, Assignment, Claim, Decision, MAX_AGENTS, MAX_UNREAD, NoteKind, PlannedTask, Point,
    Rework, TaskStatus, Tie, Wait,
};
pub use self::ending::{Ending, Status};
pub use self::policy::RECALL;
pub use self::setup::{EarlierRun, Setup};
use crate::assessment::Assessment;
use crate::ids::{AgentKey, split_label};
use crate::message::{Arguments, Purpose, Reply};
use crate::usage::Usage;

/// A position in a run's journal, from 1.
pub type Seq = u64;

/// One event in a journal, with its position, its time and its agent.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub seq: Seq,
    pub time: Timestamp,
    /// The [label](crate::ids::label) of the agent that the event concerns, or `None` for the run as a whole.
    pub agent: Option<String>,
    pub event: Event,
}

impl Record {
    /// The name and the key in its label. A record of the run as a whole has an empty name, and the root's key.
    pub(crate) fn agent_name_and_key(&self) -> (&str, AgentKey) {
        split_label(self.agent.as_deref().unwrap_or_default())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        workspace: PathBuf,
        task: String,
        setup: Box<Setup>,
        earlier_runs: Vec<EarlierRun>,
        /// In a fork, the events before this one are copies. Until it has this one, the fork is half copied.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        copied_before: Option<Seq>,
    },
    /// Settings, flags or instructions were different when the run was picked up again.
    Reconfigured {
        setup: Box<Setup>,
        changed: Vec<String>,
    },
    /// A process began to drive a turn that had stopped or been interrupted.
    Resumed,
    /// An agent began to work. Without an assignment, it is the root at the start of a turn, or a member that a
    /// message has woken.
    AgentStarted {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assignment: Option<Box<Assignment>>,
        /// What is in the folder, for an agent that has yet to take its first step.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        files: Option<String>,
    },
    /// A message is put in this agent's inbox. With a `ruling`, it is the lead's answer to its plan.
    Told {
        from: String,
        is_from_parent: bool,
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ruling: Option<bool>,
    },
    /// The agent's inbox goes into its prompt. The agent records this itself, so it never happens during a request.
    Heard {
        text: String,
    },
    /// An agent is shut down, and leaves the state for good.
    Dismissed,
    /// A note on the blackboard.
    Posted {
        kind: NoteKind,
        text: String,
    },
    /// An agent saved an artifact.
    Saved(Artifact),
    /// A task has changed. It is the topology's, or with `on_board` one on the workspace's task board.
    TaskUpdated {
        task: PlannedTask,
        status: TaskStatus,
        on_board: bool,
    },
    /// The topology has run to its end.
    Concluded {
        status: Status,
        result: String,
    },
    /// A message from the user. It opens a turn unless one is open.
    Said {
        text: String,
        /// The user's local time, as the model is shown it.
        sent: String,
    },
    /// The files that the user's messages have attached were read for the agent. The text is empty if none could be.
    Attached {
        output: Output,
    },
    /// A step's reply. Its calls are now requested.
    Replied {
        reply: Reply,
        spend: Spend,
    },
    /// A reply that was paid for but cannot be used.
    Discarded {
        purpose: Purpose,
        flaw: Flaw,
        text: String,
        spend: Spend,
    },
    /// A request made on a tool's behalf. What it brought is in the tool's result.
    Consulted {
        purpose: Purpose,
        spend: Spend,
        /// The hash of the prompt and the reply, so that a call that is made again does not pay for it again.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        answer: Option<(String, String)>,
    },
    /// A call or a topology waits for a person's answer.
    Asked {
        call: String,
        question: Question,
        /// Whether the call has its result already, so that the agent can go on while the question stays open.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_aside: bool,
    },
    Answered {
        call: String,
        answer: Answer,
        /// Where the question was first asked, if it was put aside. A provider may have used `call` again since.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        aside: Option<Seq>,
    },
    /// The user has approved this plan, and agents may now change things.
    PlanApproved {
        text: String,
    },
    ToolStarted {
        call: String,
        tool: String,
        arguments: Arguments,
        recovery: Recovery,
        /// The snapshot of the workspace just before the call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        snapshot: Option<i64>,
        /// Whether it is known to change nothing.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        only_reads: bool,
    },
    ToolFinished {
        call: String,
        tool: String,
        output: Output,
        /// The arguments of a call that was never started, and so has no `ToolStarted` to show them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        arguments: Option<Arguments>,
    },
    /// A background job ended, or came to a prompt, while no call was waiting on it.
    JobEnded {
        output: Output,
    },
    /// The runtime told the agent something.
    Reminded {
        about: Reminder,
        text: String,
    },
    /// The agent wrote a plan before it began to act.
    Planned {
        text: String,
        spend: Spend,
    },
    Checkpointed(Checkpoint),
    /// Every result and argument in the window was clipped to `room` tokens.
    Trimmed {
        room: u64,
    },
    /// The user took the window's entries from `from` on out of the prompt.
    Withdrawn {
        from: Seq,
    },
    /// The agents are again as they were just before event `to`. `saved` is the snapshot of the workspace before its
    /// files were restored.
    Rewound {
        to: Seq,
        saved: Option<i64>,
        /// The run that all the events before this were copied from.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        forked_from: Option<String>,
        /// When the commands ended whose results had not been recorded, by their jobs' ids.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        commands_ended: BTreeMap<String, Timestamp>,
    },
    /// The user's `until` command begins. The other fields are as in [`Event::ToolStarted`].
    CheckStarted {
        command: String,
        /// The id of its job.
        #[serde(default)]
        job: String,
        snapshot: Option<i64>,
        only_reads: bool,
    },
    /// The agent's result was checked, and is turned down if there is an `objection`.
    Reviewed {
        objection: Option<Output>,
        /// How the `until` command has ended, without its text.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        check: Option<Output>,
    },
    /// An auditor has checked `goal` after the result that was given at event `result`.
    Audited {
        goal: String,
        result: Seq,
        points: Vec<Point>,
    },
    /// The agent expects its turn to take this many more steps.
    Estimated {
        steps: u64,
        spend: Spend,
    },
    /// The agent is past its estimate, so a random number was drawn. It gives up if `draw` is under `p`.
    Drew {
        p: f64,
        draw: f64,
    },
    /// The report of an agent that gives up.
    Reported {
        text: String,
        spend: Spend,
    },
    /// The provider refused a prompt as too long. Under this window and ratio, that prompt no longer fits.
    Overflowed {
        model: String,
        window: u64,
        ratio: f64,
    },
    /// More is known of a model. `text` tells the user what follows from that.
    Assessed {
        model: String,
        assessment: Assessment,
        text: String,
    },
    /// A model failed, and a fallback model stands in for it.
    FellBack {
        from: String,
        to: String,
        reason: String,
    },
    /// A remark for people. The model never sees it.
    Notice {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<About>,
    },
    /// An agent ended its work. The root's result is not here, but in the ending of its turn.
    AgentFinished {
        status: Status,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        result: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<String>,
        /// Its verdict, if it gave one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        passed: Option<bool>,
    },
    TurnEnded(Ending),
    /// Stands in, when reading, for a stored record that is damaged. Never written.
    #[serde(skip)]
    Unreadable,
}

/// The notices that programs tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum About {
    /// A process has taken up a stopped turn.
    Resumed,
    /// A worker has taken a turn from the queue.
    Placed,
    /// The machine has slept, or its clock has been set ahead.
    ClockJumped,
    /// A flag has been left out of the journal.
    KeyNotStored,
    NoSandbox,
    /// The agent has been given the files that a message lists.
    Attached,
}

/// What is left in a run's inbox for the process that drives the run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum InboxItem {
    Said {
        text: String,
        sent: String,
    },
    /// The answer to the question that was first asked at `to`.
    Answered {
        to: Seq,
        answer: Answer,
    },
    Cancel,
    Reload {
        flags: Vec<String>,
        #[serde(default)]
        with_system: bool,
    },
}

/// What one request used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub model: String,
    pub usage: Usage,
    /// Reported prompt tokens for each estimated one, when the report is believable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ratio: Option<f64>,
}

/// Why a reply cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    Empty,
    /// It ran into the output limit.
    CutOff,
    /// It called a tool where only text would do.
    NotText,
    /// The provider could not make a call of what the model wrote.
    MalformedCall,
    /// It has a call written out as text, where the server should have parsed one.
    CallAsText,
    /// It said the same over and over, and was stopped.
    Repetitive,
    /// It broke off or was refused part of the way. The model is not told, and only the cost counts.
    Broken,
}

/// Why the runtime told an agent something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reminder {
    /// Its open to-dos have not changed for many steps.
    StaleTodos,
    /// The agent tried to end its turn with open to-dos or live jobs.
    Unfinished,
    /// It keeps doing the same with the same result.
    Circling,
    /// It tried to end its turn without the decision that it owes.
    Undecided,
    /// It tried to end its turn with an answer that the journal does not bear out.
    Unsupported,
}

/// A summary that replaces the window's entries before `keep_from`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The agent's summary. `None` when it could not write one, and steps were dropped without it.
    pub text: Option<String>,
    pub spend: Option<Spend>,
    pub keep_from: Seq,
    /// The tokens that it may take in the prompt.
    pub room: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excerpts: Vec<Excerpt>,
    /// The call graph and the blackboard, as they stand.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub surroundings: String,
}

/// Lines of the working set, as the file had them at a checkpoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    /// Of the whole file.
    #[serde(default)]
    pub hash: String,
    /// The first and the last line, from 1, if `text` is exactly those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<(usize, usize)>,
    pub text: String,
}

impl Event {
    pub fn notice(text: impl Into<String>) -> Self {
        Self::Notice { text: text.into(), about: None }
    }

    /// Where the copied events end, if this is the first event of a fork.
    pub fn copied_before(&self) -> Option<Seq> {
        match self {
            Self::RunStarted { copied_before, .. } => *copied_before,
            _ => None,
        }
    }

    /// What the user wrote, if this event records a message or an answer in words.
    pub fn user_words(&self) -> Option<&str> {
        match self {
            Self::Said { text, .. }
            | Self::Answered { answer: Answer::Text { text } | Answer::No { reason: text }, .. } => Some(text),
            _ => None,
        }
    }
}
