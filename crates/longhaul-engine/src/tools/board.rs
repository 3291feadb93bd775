//! The workspace's task board, as agents use it.
//!
//! The board is outside the journal. Each change to it can be made twice without harm, so these calls recover by
//! being made again.

use std::sync::Arc;

use longhaul_core::event::{Claim, Effect, Event, PlannedTask, Recovery};
use longhaul_core::ids::{AgentKey, CallKey, label, split_label};
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_store::{Board, Holder, NewTask, Task};
use longhaul_tools::{Access, Failure, Jobs, Outcome, Worktree};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, check_length, edit_access, to_failure};
use crate::run::context::RunContext;

const MAX_TITLE_TOKENS: u64 = 200;
const MAX_LINE_CHARACTERS: usize = 200;
const MAX_RESULT_CHARACTERS: usize = 2_000;
/// Kept back for the line on how to get more.
const MARGIN_TOKENS: u64 = 60;

/// Git allows one change to a repository at a time.
static GIT: Mutex<()> = Mutex::const_new(());

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![
        ToolEntry::new("create_task", create),
        ToolEntry::new("list_tasks", list),
        ToolEntry::new("claim_task", claim),
        ToolEntry::new("complete_task", complete),
        ToolEntry::new("release_task", release),
    ]
}

/// The event that tells the journal how `task` stands on the board.
pub(crate) fn task_event(task: &Task) -> Event {
    let (agent, _) = split_label(task.holder.as_deref().unwrap_or_default());
    let after = task.after.iter().map(u64::to_string).collect();
    let planned = PlannedTask { id: task.id.to_string(), agent: agent.to_owned(), task: task.title.clone(), after };
    Event::TaskUpdated { task: planned, status: task.status, on_board: true }
}

/// One call on the board. It owns what it needs, because its work runs after the [`CallContext`] is gone.
struct BoardCall {
    board: Board,
    run_context: Arc<RunContext>,
    jobs: Jobs,
    /// The calling agent, as the board names it.
    holder: Holder,
    agent: AgentKey,
    key: CallKey,
}

impl BoardCall {
    fn new(call: &CallContext<'_>) -> Self {
        Self {
            board: call.services.store.board(call.run_context.workspace.root()),
            run_context: Arc::clone(call.run_context),
            jobs: call.run_context.config.jobs(call.services.jobs_folder(call.run)),
            holder: Holder { run: call.run.to_string(), agent: label(call.agent.name, call.agent.key) },
            agent: call.agent.key.clone(),
            key: call.key.clone(),
        }
    }

    fn worktree(&self, task: u64) -> Worktree<'_> {
        Worktree { workspace: &self.run_context.workspace, sandbox: &self.run_context.sandbox, jobs: &self.jobs, task }
    }

    fn holds(&self, task: &Task) -> bool {
        task.run.as_ref() == Some(&self.holder.run) && task.holder.as_ref() == Some(&self.holder.agent)
    }

    /// A result that also records in the journal how `task` now stands.
    fn result_for(&self, task: &Task, outcome: Outcome) -> CallResult {
        CallResult { outcome, events: vec![(self.agent.clone(), task_event(task))], ..CallResult::default() }
    }

    async fn add(self, new_task: NewTask) -> Result<CallResult, Failure> {
        let origin = format!("{}:{}", self.holder.run, self.key);
        let added = self.board.add_once(new_task, Some(origin)).await.map_err(to_failure)?;
        let task = added.map_err(Failure)?;
        Ok(self.result_for(&task, Outcome::text(format!("Task {} is on the board.", task.id))))
    }

    async fn claim(self, id: Option<u64>) -> Result<CallResult, Failure> {
        let claimed = self.board.claim(id, self.holder.clone()).await.map_err(to_failure)?;
        let task = claimed.map_err(Failure)?;

        let mut reply = describe_in_full(&task);
        for earlier in &task.after {
            if let Ok(Task { id, title, result, .. }) = self.board.task(*earlier).await.map_err(to_failure)? {
                reply += &format!("\nIt follows task {id} ({}): {result}", text::brief(&title, MAX_LINE_CHARACTERS));
            }
        }
        if task.worktree {
            self.open_worktree(&task).await?;
            reply += "\nUntil you complete or release it, your workspace is its git worktree, which lacks whatever is \
                      uncommitted in the main folder. Do not commit: complete_task does that.";
        }

        let claim = Some(Claim { task: task.id, worktree: task.worktree });
        Ok(self.result_for(&task, Outcome::text(reply).with([Effect::Claimed { claim }])))
    }

    /// Makes the worktree of a task that was just claimed. If that fails, the task goes back on the board.
    async fn open_worktree(&self, task: &Task) -> Result<(), Failure> {
        let _git = GIT.lock().await;
        if let Err(Failure(problem)) = self.worktree(task.id).open(&self.key).await {
            self.end_claim(task.id, false, &task.result, String::new()).await?;
            return Err(Failure(format!(
                "Task {} stays on the board, because its worktree could not be made. {problem}",
                task.id
            )));
        }
        Ok(())
    }

    async fn merge_and_complete(self, id: u64, result: String, reply: String) -> Result<CallResult, Failure> {
        let found = self.board.task(id).await.map_err(to_failure)?;
        let task = match found {
            Ok(task) if self.holds(&task) => task,
            // Nothing is merged for a task that the agent no longer holds.
            _ => return self.end_claim(id, true, &result, reply).await,
        };

        let _git = GIT.lock().await;
        let worktree = self.worktree(id);
        let merge_output = worktree
            .merge(&self.key, &task.title)
            .await
            .map_err(|Failure(problem)| Failure(format!("Not merged, and the task is still yours.\n{problem}")))?;
        let reply = format!("{merge_output}{reply} Your workspace is the main folder again.");
        let ended = self.end_claim(id, true, &result, reply).await?;
        worktree.remove_if_merged(&merge_output);
        Ok(ended)
    }

    /// Marks the task as done or puts it back, with `note`. The agent's claim ends even if the board refuses.
    async fn end_claim(&self, id: u64, is_done: bool, note: &str, reply: String) -> Result<CallResult, Failure> {
        let note = text::brief(&self.run_context.config.mask(note.to_owned()), MAX_RESULT_CHARACTERS);
        let settled = self.board.settle(id, is_done, note, Some(self.holder.clone())).await.map_err(to_failure)?;

        let effects = [Effect::Claimed { claim: None }];
        match settled {
            Ok(task) => Ok(self.result_for(&task, Outcome::text(reply).with(effects))),
            Err(refusal) => Ok(Outcome::from(Failure(refusal)).with(effects).into()),
        }
    }
}

/// Add a task to the workspace's board, which outlasts this run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CreateTask {
    title: String,
    /// All that whoever claims it needs to know.
    #[serde(default)]
    details: String,
    /// The ids of tasks that must be done first.
    #[serde(default)]
    after: Vec<u64>,
    /// It is done in a git worktree of its own, and merged when complete.
    #[serde(default)]
    worktree: bool,
}

fn create(
    CreateTask { title, details, after, worktree }: CreateTask,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let config = &call.run_context.config;
    let title = config.mask(check_length("title", title, MAX_TITLE_TOKENS)?);
    let details = config.mask(details);
    let access = if worktree {
        Worktree::check(&call.run_context.workspace)?;
        edit_access(format!(
            "Whoever claims this task gets a new git branch, and a worktree under .worktrees/:\n{title}"
        ))
    } else {
        Access::Bookkeeping
    };

    let work = BoardCall::new(call).add(NewTask { title, details, after, worktree });
    Ok(PlannedCall::new(access, Recovery::Collect, work))
}

/// List the unfinished tasks on the workspace's board, or show one in full.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListTasks {
    id: Option<u64>,
    /// Include those that are done.
    #[serde(default)]
    all: bool,
    offset: Option<usize>,
}

fn describe_in_one_line(task: &Task) -> String {
    let mut status = task.standing().to_owned();
    if let Some(holder) = &task.holder {
        status += &format!(" by {holder}");
    }
    if !task.waits_for.is_empty() {
        status += &format!(" by {:?}", task.waits_for);
    }
    format!("{}. [{status}] {}", task.id, text::brief(&task.title, MAX_LINE_CHARACTERS))
}

fn describe_in_full(task: &Task) -> String {
    let mut description = format!("{}\n{}", describe_in_one_line(task), task.details);
    if !task.result.is_empty() {
        description += &format!("\nLast word on it: {}", task.result);
    }
    description.trim_end().to_owned()
}

fn list(ListTasks { id, all, offset }: ListTasks, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let board = call.services.store.board(call.run_context.workspace.root());
    let room = call.room.saturating_sub(MARGIN_TOKENS);
    Ok(PlannedCall::read(async move {
        let listing = if let Some(id) = id {
            let found = board.task(id).await.map_err(to_failure)?;
            describe_in_full(&found.map_err(Failure)?)
        } else {
            let tasks = board.tasks(all).await.map_err(to_failure)?;
            let lines: Vec<String> = tasks.iter().map(describe_in_one_line).collect();
            lines.join("\n")
        };
        if listing.is_empty() {
            return Ok(Outcome::text("No task is left."));
        }
        Ok(Outcome::text(page(&listing, Span { offset, ..Span::default() }, room)))
    }))
}

/// Take a task from the board, so that nobody else does. You can hold one at a time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ClaimTask {
    /// Defaults to the oldest that is ready.
    id: Option<u64>,
}

fn claim(ClaimTask { id }: ClaimTask, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let work = BoardCall::new(call).claim(id);
    Ok(PlannedCall::new(Access::Bookkeeping, Recovery::Collect, work))
}

/// The agent's claim, if it has one and may end it now.
fn claim_to_end(call: &CallContext<'_>) -> Result<Claim, Failure> {
    let Some(claim) = call.agent.state.claim else {
        return Err(Failure("You hold no task. claim_task takes one.".to_owned()));
    };
    let has_background_work = call.agent.working_in_background().next().is_some() || !call.agent.state.jobs.is_empty();
    if claim.worktree && has_background_work {
        return Err(Failure(
            "Your jobs or agents may still be writing to the worktree. Wait for them, or stop them.".to_owned(),
        ));
    }
    Ok(claim)
}

/// Mark the task that you hold as done. If it has a worktree, that is committed and merged first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CompleteTask {
    /// What was done, for the tasks that follow.
    result: String,
}

fn complete(CompleteTask { result }: CompleteTask, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let Claim { task: id, worktree } = claim_to_end(call)?;
    let board_call = BoardCall::new(call);
    let reply = format!("Task {id} is done.");
    if !worktree {
        let work = async move { board_call.end_claim(id, true, &result, reply).await };
        return Ok(PlannedCall::new(Access::Bookkeeping, Recovery::Collect, work));
    }

    let preview = format!(
        "Commit the work in {}, and merge it into the branch that you have checked out:\n{result}",
        Worktree::folder(id)
    );
    let work = board_call.merge_and_complete(id, result, reply);
    Ok(PlannedCall::new(edit_access(preview), Recovery::Collect, work))
}

/// Put the task that you hold back on the board. Work in its worktree is kept for whoever claims it next.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReleaseTask {
    /// How far you came, and what is in the way.
    reason: String,
}

fn release(ReleaseTask { reason }: ReleaseTask, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let id = claim_to_end(call)?.task;
    let board_call = BoardCall::new(call);
    let reply = format!("Task {id} is back on the board.");
    let work = async move { board_call.end_claim(id, false, &reason, reply).await };
    Ok(PlannedCall::new(Access::Bookkeeping, Recovery::Collect, work))
}
