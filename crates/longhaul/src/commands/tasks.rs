//! `tasks`: the workspace's task board.

use std::process::ExitCode;

use anyhow::{Error, Result, ensure};
use longhaul_core::ids::split_label;
use longhaul_core::text;
use longhaul_engine::admin::Worktree;
use longhaul_engine::{NewTask, Task};
use serde_json::json;

use super::text_or_stdin;
use crate::args::TasksAction;
use crate::context::CliContext;
use crate::view;

const TITLE_CHARACTERS: usize = 70;

pub(super) async fn tasks(cli: &CliContext, action: Option<TasksAction>) -> Result<ExitCode> {
    let board = cli.runtime()?.board(&cli.workspace)?;
    match action.unwrap_or(TasksAction::List { all: false }) {
        TasksAction::List { all } => list(cli, &board.tasks(all).await?),
        TasksAction::Show { id } => {
            let task = board.task(id).await?.map_err(Error::msg)?;
            show(cli, &task)
        }
        TasksAction::Add { title, details, after, worktree } => {
            ensure!(
                !worktree || cli.workspace.join(".git").exists(),
                "--worktree needs the workspace to be the top of a git repository."
            );
            let config = cli.config(&[])?;
            let title = config.mask(title);
            let details = config.mask(text_or_stdin(details)?);
            let added = board.add(NewTask { title, details, after, worktree }).await?;
            report_change(cli, added, "is on the board")
        }
        TasksAction::Done { id } => report_change(cli, board.settle_by_hand(id, true).await?, "is done"),
        TasksAction::Reopen { id } => report_change(cli, board.settle_by_hand(id, false).await?, "is open"),
        TasksAction::Remove { id } => report_change(cli, board.remove(id).await?, "is removed"),
    }
}

/// `change` is the changed task, or why the board refused.
fn report_change(cli: &CliContext, change: Result<Task, String>, outcome: &str) -> Result<ExitCode> {
    let task = change.map_err(Error::msg)?;
    let mut text = format!("Task {} {outcome}.", task.id);
    if let Some(worktree) = describe_worktree(cli, &task) {
        text += &format!(" Whatever is not merged stays in {worktree}.");
    }
    cli.acknowledge(&text, &json!(task))
}

/// `None` if the task has no worktree on disk.
fn describe_worktree(cli: &CliContext, task: &Task) -> Option<String> {
    let folder = Worktree::folder(task.id);
    if !task.worktree || !cli.workspace.join(&folder).is_dir() {
        return None;
    }
    Some(format!("{folder}, on the branch {}", Worktree::branch(task.id)))
}

fn describe_holder(task: &Task) -> String {
    match (&task.holder, &task.run) {
        (Some(holder), Some(run)) => {
            let (name, _) = split_label(holder);
            format!("{name}, run {run}")
        }
        _ => String::new(),
    }
}

fn join_ids(ids: &[u64]) -> String {
    let ids: Vec<String> = ids.iter().map(u64::to_string).collect();
    ids.join(", ")
}

fn list(cli: &CliContext, tasks: &[Task]) -> Result<ExitCode> {
    if cli.json {
        view::print_json(&tasks)?;
    } else if tasks.is_empty() {
        view::remark("No task is left on this workspace's board. `longhaul tasks add TITLE` adds one.");
    } else {
        view::print_table(&["ID", "STATUS", "WAITS FOR", "WHO", "TITLE"], tasks.iter().map(task_row).collect())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn task_row(task: &Task) -> Vec<String> {
    vec![
        task.id.to_string(),
        task.standing().to_owned(),
        join_ids(&task.waits_for),
        describe_holder(task),
        text::brief(&task.title, TITLE_CHARACTERS),
    ]
}

fn show(cli: &CliContext, task: &Task) -> Result<ExitCode> {
    if cli.json {
        view::print_json(task)?;
        return Ok(ExitCode::SUCCESS);
    }

    let worktree = match describe_worktree(cli, task) {
        Some(worktree) => worktree,
        None if task.worktree => "a git worktree of its own".to_owned(),
        None => String::new(),
    };
    let fields = [
        ("Status", task.standing()),
        ("After", &join_ids(&task.after)),
        ("Who", &describe_holder(task)),
        ("Done in", &worktree),
        ("Details", &task.details),
        ("Result", &task.result),
    ];

    let mut text = format!("Task {}: {}", task.id, task.title);
    for (label, value) in fields {
        if !value.is_empty() {
            text += &format!("\n{label}: {value}");
        }
    }
    view::print_text(&text)?;
    Ok(ExitCode::SUCCESS)
}
