//! A receipt as users and programs see it. Each `seq` is the event that bears its entry out.

use longhaul_core::event::{Seq, Status};
use longhaul_core::usage::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::history::rewind::LineCounts;

/// What a run has done in all its turns, by its journal and snapshots. Steps that were rewound are left out.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Receipt {
    pub run: String,
    /// The last event that it covers.
    pub seq: Seq,
    /// The user's first message.
    pub request: Option<UserRequest>,
    /// The user's last message, if that is another.
    pub latest_request: Option<UserRequest>,
    pub status: Status,
    /// The start of the last turn's result, or of why it stopped.
    pub result: String,
    /// The goal that the run has, or else the last that was audited.
    pub goal: Option<Goal>,
    /// By path.
    pub files: Vec<ChangedFile>,
    /// Whether more files changed than a receipt keeps.
    pub more_files: bool,
    /// The first call that may have changed files which no snapshot shows.
    pub unknown_changes: Option<Seq>,
    /// Whether the last turn has changed a file, or may have.
    pub changed_in_last_turn: bool,
    /// The last run of each command that tests, builds or lints, oldest first.
    pub checks: Vec<CheckResult>,
    pub left_undone: Vec<OpenTodo>,
    /// The latest, oldest first.
    pub refusals: Vec<Refusal>,
    /// How many older entries each of the three lists above has dropped.
    pub omitted: OmittedEntries,
    /// The questions that are open, oldest first.
    pub questions: Vec<UnansweredQuestion>,
    /// The hosts that commands reached through their proxy, and those of the pages that web tools were asked for.
    pub hosts: Vec<ReachedHost>,
    /// Whether there were more hosts than a receipt keeps.
    pub more_hosts: bool,
    pub turns: u64,
    pub steps: u64,
    /// Time spent driving the run. It includes steps that were rewound, as `usage` does.
    pub elapsed_ms: u64,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Goal {
    pub text: String,
    /// The event of its latest audit, if it has had one.
    pub audit: Option<Seq>,
    /// What the auditor found. Unlike the rest of a receipt, this is a model's judgement.
    pub points: Vec<AuditedPoint>,
    /// Whether the run has changed a file since that audit, or may have.
    pub files_changed_after: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AuditedPoint {
    pub text: String,
    pub met: bool,
    pub evidence: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct UnansweredQuestion {
    pub seq: Seq,
    /// Its start, on one line.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReachedHost {
    /// The first result that tells of it.
    pub seq: Seq,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OmittedEntries {
    pub checks: u64,
    pub left_undone: u64,
    pub refusals: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UserRequest {
    pub seq: Seq,
    /// Its start, on one line.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ChangedFile {
    /// The call that changed it last.
    pub seq: Seq,
    pub path: String,
    /// `added`, `deleted` or `changed`.
    pub change: &'static str,
    /// `null` if it is not text, may be secret, or is not in the snapshots.
    pub lines: Option<LineCounts>,
    /// Whether it is a test, or says what is checked.
    pub is_test: bool,
    /// Whether it changed only while a background job ran.
    pub during_job: bool,
    /// Whether it may as well be someone else's work, as after a job or a long command.
    pub is_uncertain: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckResult {
    /// Its result, or its start while it has none.
    pub seq: Seq,
    pub command: String,
    /// The folder of the task's worktree that it ran in.
    pub worktree: Option<String>,
    /// Whether it is the user's `until` command.
    pub is_until: bool,
    pub status: CheckStatus,
    /// That of the whole command line. It is the check's own if `status` is `passed` or `failed`.
    pub exit_code: Option<i32>,
    /// `null` if that is unknown.
    pub files_changed_after: Option<bool>,
    pub first_change_after: Option<LaterChange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckStatus {
    Passed,
    Failed,
    /// Its line has failed, perhaps at another command, as `a && b` may.
    LineFailed,
    /// Its line has succeeded, as it might have if the check had failed: `a | tail`, `a; b`, `a || true`.
    Hidden,
    /// It was stopped or killed, or could not start.
    Unfinished,
    Running,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LaterChange {
    /// The call that made it, or the event at which someone else's change was found.
    pub seq: Seq,
    pub path: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OpenTodo {
    pub seq: Seq,
    pub text: String,
    /// Whose it is, unless it is the top agent's.
    pub agent: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Refusal {
    /// The last time.
    pub seq: Seq,
    pub tool: String,
    /// The call's command, path or address, if the journal has that.
    pub subject: String,
    pub by: RefusedBy,
    pub times: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RefusedBy {
    User,
    Hook,
    /// A deny rule.
    Rule,
    /// The run or the agent is read-only, or there was nobody to ask.
    Mode,
    /// The path or the address is closed to agents.
    Bounds,
    /// The command ran, and the sandbox seems to have hindered it.
    Sandbox,
    /// The command ran, and asked for a host that is private or not allowed. That host is the `subject`.
    Proxy,
}
