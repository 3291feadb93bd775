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

pub use self::calls::{Answer, Effect, FileChange, Need, Output, Question, Recovery, Todo};
pub use self::consent::Consent;
pub use self::delegation::{
    Addressed, Artifact, Assignment, Claim, Decision, MAX_AGENTS, MAX_UNREAD, NoteKind, PlannedTask, TaskStatus, Tie,
    Wait,
};
pub use self::ending::{Ending, Status};
pub use self::policy::RECALL;
pub use self::setup::{EarlierRun, Setup};
use crate::assessment::Assessment;
use crate::message::{Arguments, Purpose, Reply};
use crate::usage::Usage;

/// A position in a run's journal, from 1.
pub type Seq = u64;

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub seq: Seq,
    pub time: Timestamp,
    /// The [label](crate::ids::label) of the agent that the event concerns, or `None` for the run as a whole.
    pub agent: Option<String>,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        workspace: PathBuf,
        task: String,
        setup: Box<Setup>,
        earlier_runs: Vec<EarlierRun>,
    },
    /// Settings, flags or instructions were different when the run was picked up again.
    Reconfigured {
        setup: Box<Setup>,
        changed: Vec<String>,
    },
    /// A process began to drive a turn that had stopped or been interrupted.
    Resumed,
    /// Without an assignment, it is the root at the start of a turn, or a member that a message has woken.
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
    /// An agent's context is given up for good.
    Dismissed,
    /// A note on the blackboard.
    Posted {
        kind: NoteKind,
        text: String,
    },
    Saved(Artifact),
    /// A task of the topology has changed, or one `on_board` of the workspace.
    TaskUpdated {
        task: PlannedTask,
        status: TaskStatus,
        on_board: bool,
    },
    /// The topology has been played to its end.
    Concluded {
        status: Status,
        result: String,
    },
    /// The user's words. They open a turn unless one is open.
    Said {
        text: String,
        /// The user's local time, as the model is shown it.
        sent: String,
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
    Asked {
        call: String,
        question: Question,
    },
    Answered {
        call: String,
        answer: Answer,
    },
    ToolStarted {
        call: String,
        tool: String,
        arguments: Arguments,
        recovery: Recovery,
        /// The workspace just before it.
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
        /// Those of a call that was never started, and so has no `ToolStarted` to show them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        arguments: Option<Arguments>,
    },
    /// A background job ended while no call was waiting on it.
    JobEnded {
        output: Output,
    },
    /// The runtime told the agent something.
    Reminded {
        about: Reminder,
        text: String,
    },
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
    /// The agent is again as it was just before event `to`. `saved` is the workspace before its files were restored.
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
    /// The agent's result was checked, and is turned down if there is an `objection`.
    Reviewed {
        objection: Option<Output>,
    },
    /// The agent expects its turn to take this many more steps.
    Estimated {
        steps: u64,
        spend: Spend,
    },
    /// Past its estimate, the agent gives up if `draw` is under `p`.
    Drew {
        p: f64,
        draw: f64,
    },
    /// The account of an agent that gives up.
    Reported {
        text: String,
        spend: Spend,
    },
    /// The provider refused a prompt as too long, which taught this about the model.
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
    FellBack {
        from: String,
        to: String,
        reason: String,
    },
    /// For people. The model never sees it.
    Notice {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<About>,
    },
    /// The root's result is in the ending of its turn instead.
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
}

/// What outsiders leave in a run's inbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum InboxItem {
    Said {
        text: String,
        sent: String,
    },
    /// To the question that was first asked at `to`.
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reminder {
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

/// Replaces the window's entries before `keep_from`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The agent's account. `None` when none could be had, and steps were dropped without one.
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

/// The current text of a file that was just being edited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    pub text: String,
}

impl Event {
    pub fn notice(text: impl Into<String>) -> Self {
        Self::Notice { text: text.into(), about: None }
    }
}
