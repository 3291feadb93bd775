//! The workspace's task board, as agents use it.
//!
//! The board is outside the journal. Each change to it can be made twice without harm, so these calls recover by
//! being made again.

use std::sync::Arc;

use longhaul_core::event::{Claim, Effect, Event, PlannedTask, Recovery};
use longhaul_core::ids::label;
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_store::{Board, Holder, NewTask, Task};
use longhaul_tools::{Access, Failure, Jobs, Outcome, Worktree};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, failure, worded};
use crate::run::context::RunContext;

const TITLE_TOKENS: u64 = 200;
const LINE_CHARACTERS: usize = 200;
const RESULT_CHARACTERS: usize = 2_000;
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

pub(crate) fn task_event(task: &Task) -> Event {
    let agent = task.holder.as_deref().map(|holder| longhaul_core::ids::split_label(holder).0).unwrap_or_default();
    let after = task.after.iter().map(u64::to_string).collect();
    let planned = PlannedTask { id: task.id.to_string(), agent: agent.to_owned(), task: task.title.clone(), after };
    Event::TaskUpdated { task: planned, status: task.status, on_board: true }
}

/// What a call's work needs, once the occasion is gone.
struct Desk {
    board: Board,
    run_context: Arc<RunContext>,
    jobs: Jobs,
    holder: Holder,
    agent: String,
    call: String,
}

impl Desk {
    fn new(&CallContext { services, run_context, run, agent, key, .. }: &CallContext<'_>) -> Self {
        Self {
            board: services.store.board(run_context.workspace.root()),
            run_context: Arc::clone(run_context),
            jobs: run_context.config.jobs(services.jobs_folder(run)),
            holder: Holder { run: run.to_owned(), agent: label(agent.name, agent.key) },
            agent: agent.key.to_owned(),
            call: key.to_owned(),
        }
    }

    fn worktree(&self, task: u64) -> Worktree<'_> {
        Worktree { workspace: &self.run_context.workspace, sandbox: &self.run_context.sandbox, jobs: &self.jobs, task }
    }

    fn done(&self, task: &Task, outcome: Outcome) -> CallResult {
        CallResult { outcome, events: vec![(self.agent.clone(), task_event(task))], ..CallResult::default() }
    }

    /// Ends the agent's claim, whatever the board says.
    async fn settle(&self, id: u64, is_done: bool, result: &str, text: String) -> Result<CallResult, Failure> {
        let result = text::brief(&self.run_context.config.mask(result.to_owned()), RESULT_CHARACTERS);
        let ended = [Effect::Claimed { claim: None }];
        Ok(match self.board.settle(id, is_done, result, Some(self.holder.clone())).await.map_err(failure)? {
            Ok(task) => self.done(&task, Outcome::text(text).with(ended)),
            Err(refusal) => Outcome::from(Failure(refusal)).with(ended).into(),
        })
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
    let (desk, config) = (Desk::new(call), &call.run_context.config);
    let (title, details) = (config.mask(worded("title", title, TITLE_TOKENS)?), config.mask(details));
    let access = if worktree {
        Worktree::check(&desk.run_context.workspace)?;
        let preview =
            format!("Whoever claims this task gets a new git branch, and a worktree under .worktrees/:\n{title}");
        Access::Edit(Box::new(|| preview))
    } else {
        Access::Bookkeeping
    };
    Ok(PlannedCall::new(access, Recovery::Collect, async move {
        let origin = Some(format!("{}:{}", desk.holder.run, desk.call));
        let task = desk
            .board
            .add_once(NewTask { title, details, after, worktree }, origin)
            .await
            .map_err(failure)?
            .map_err(Failure)?;
        Ok(desk.done(&task, Outcome::text(format!("Task {} is on the board.", task.id))))
    }))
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

fn line(task: &Task) -> String {
    let by = task.holder.as_ref().map(|holder| format!(" by {holder}")).unwrap_or_default();
    let waits = if task.waits_for.is_empty() { String::new() } else { format!(" by {:?}", task.waits_for) };
    format!("{}. [{}{by}{waits}] {}", task.id, task.standing(), text::brief(&task.title, LINE_CHARACTERS))
}

fn in_full(task: &Task) -> String {
    let result = if task.result.is_empty() { String::new() } else { format!("\nLast word on it: {}", task.result) };
    format!("{}\n{}{result}", line(task), task.details).trim_end().to_owned()
}

fn list(ListTasks { id, all, offset }: ListTasks, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (board, room) = (Desk::new(call).board, call.room.saturating_sub(MARGIN_TOKENS));
    Ok(PlannedCall::read(async move {
        let text = match id {
            Some(id) => in_full(&board.task(id).await.map_err(failure)?.map_err(Failure)?),
            None => Vec::from_iter(board.tasks(all).await.map_err(failure)?.iter().map(line)).join("\n"),
        };
        Ok(Outcome::text(if text.is_empty() {
            "No task is left.".to_owned()
        } else {
            page(&text, Span { offset, ..Span::default() }, room)
        }))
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
    let desk = Desk::new(call);
    Ok(PlannedCall::new(Access::Bookkeeping, Recovery::Collect, async move {
        let task = desk.board.claim(id, desk.holder.clone()).await.map_err(failure)?.map_err(Failure)?;
        let mut text = in_full(&task);
        for earlier in &task.after {
            if let Ok(Task { id, title, result, .. }) = desk.board.task(*earlier).await.map_err(failure)? {
                text += &format!("\nIt follows task {id} ({}): {result}", text::brief(&title, LINE_CHARACTERS));
            }
        }
        if task.worktree {
            let _turn = GIT.lock().await;
            if let Err(Failure(problem)) = desk.worktree(task.id).open(&desk.call).await {
                desk.settle(task.id, false, &task.result, String::new()).await?;
                return Err(Failure(format!(
                    "Task {} stays on the board, because its worktree could not be made. {problem}",
                    task.id
                )));
            }
            text += "\nUntil you complete or release it, your workspace is its git worktree, which lacks whatever is \
                     uncommitted in the main folder. Do not commit: complete_task does that.";
        }
        let claim = Some(Claim { task: task.id, worktree: task.worktree });
        Ok(desk.done(&task, Outcome::text(text).with([Effect::Claimed { claim }])))
    }))
}

fn held(call: &CallContext<'_>) -> Result<Claim, Failure> {
    let claim = call.agent.state.claim.ok_or_else(|| Failure("You hold no task. claim_task takes one.".to_owned()))?;
    let has_company = call.agent.working_in_background().next().is_some() || !call.agent.state.jobs.is_empty();
    if claim.worktree && has_company {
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
    let (Claim { task: id, worktree }, desk) = (held(call)?, Desk::new(call));
    let done = format!("Task {id} is done.");
    if !worktree {
        return Ok(PlannedCall::new(Access::Bookkeeping, Recovery::Collect, async move {
            desk.settle(id, true, &result, done).await
        }));
    }
    let preview = format!(
        "Commit the work in {}, and merge it into the branch that you have checked out:\n{result}",
        Worktree::folder(id)
    );
    Ok(PlannedCall::new(Access::Edit(Box::new(|| preview)), Recovery::Collect, async move {
        let is_own = |task: &Task| {
            (&task.run, &task.holder) == (&Some(desk.holder.run.clone()), &Some(desk.holder.agent.clone()))
        };
        let Some(task) = desk.board.task(id).await.map_err(failure)?.ok().filter(is_own) else {
            return desk.settle(id, true, &result, done).await;
        };
        let (_turn, worktree) = (GIT.lock().await, desk.worktree(id));
        let said = worktree
            .merge(&desk.call, &task.title)
            .await
            .map_err(|Failure(problem)| Failure(format!("Not merged, and the task is still yours.\n{problem}")))?;
        let settled =
            desk.settle(id, true, &result, format!("{said}{done} Your workspace is the main folder again.")).await?;
        worktree.remove_if_merged(&said);
        Ok(settled)
    }))
}

/// Put the task that you hold back on the board. Work in its worktree is kept for whoever claims it next.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReleaseTask {
    /// How far you came, and what is in the way.
    reason: String,
}

fn release(ReleaseTask { reason }: ReleaseTask, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (id, desk) = (held(call)?.task, Desk::new(call));
    let text = format!("Task {id} is back on the board.");
    Ok(PlannedCall::new(
        Access::Bookkeeping,
        Recovery::Collect,
        async move { desk.settle(id, false, &reason, text).await },
    ))
}
