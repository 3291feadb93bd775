//! `tasks`: the workspace's task board.

use std::process::ExitCode;

use anyhow::{Error, Result};
use longhaul_core::text;
use longhaul_engine::{NewTask, Task, Worktree};
use serde_json::json;

use super::Place;
use crate::args::TasksAction;
use crate::view;

const TITLE_CHARACTERS: usize = 70;

pub(super) async fn tasks(place: &Place, action: Option<TasksAction>) -> Result<ExitCode> {
    let board = place.runtime()?.board(&place.workspace)?;
    let (changed, outcome) = match action.unwrap_or(TasksAction::List { all: false }) {
        TasksAction::List { all } => return list(place, &board.tasks(all).await?),
        TasksAction::Show { id } => return show(place, &board.task(id).await?.map_err(Error::msg)?),
        TasksAction::Add { title, details, after, worktree } => {
            anyhow::ensure!(
                !worktree || place.workspace.join(".git").exists(),
                "--worktree needs the workspace to be the top of a git repository."
            );
            let config = place.config(&[])?;
            let (title, details) = (config.mask(title), config.mask(super::or_standard_input(details)?));
            (board.add(NewTask { title, details, after, worktree }).await?, "is on the board")
        }
        TasksAction::Done { id } => (board.settle_by_hand(id, true).await?, "is done"),
        TasksAction::Reopen { id } => (board.settle_by_hand(id, false).await?, "is open"),
        TasksAction::Remove { id } => (board.remove(id).await?, "is removed"),
    };
    let task = changed.map_err(Error::msg)?;
    let left =
        worktree(place, &task).map(|folder| format!(" Whatever is not merged stays in {folder}.")).unwrap_or_default();
    place.acknowledge(&format!("Task {} {outcome}.{left}", task.id), &json!(task))
}

/// Where its worktree is, if that is there.
fn worktree(place: &Place, task: &Task) -> Option<String> {
    let folder = Worktree::folder(task.id);
    (task.worktree && place.workspace.join(&folder).is_dir())
        .then(|| format!("{folder}, on the branch {}", Worktree::branch(task.id)))
}

fn holder(task: &Task) -> String {
    let name = |holder: &str| longhaul_core::delegation::split_label(holder).0.to_owned();
    task.holder
        .as_deref()
        .zip(task.run.as_ref())
        .map(|(holder, run)| format!("{}, run {run}", name(holder)))
        .unwrap_or_default()
}

fn ids(ids: &[u64]) -> String {
    Vec::from_iter(ids.iter().map(u64::to_string)).join(", ")
}

fn list(place: &Place, tasks: &[Task]) -> Result<ExitCode> {
    let row = |task: &Task| {
        vec![
            task.id.to_string(),
            task.standing().to_owned(),
            ids(&task.waits_for),
            holder(task),
            text::brief(&task.title, TITLE_CHARACTERS),
        ]
    };
    if place.json {
        view::print_json(&tasks)?;
    } else if tasks.is_empty() {
        view::remark("No task is left on this workspace's board. `longhaul tasks add TITLE` adds one.");
    } else {
        view::print_table(&["ID", "STATUS", "WAITS FOR", "WHO", "TITLE"], tasks.iter().map(row).collect())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn show(place: &Place, task: &Task) -> Result<ExitCode> {
    if place.json {
        return view::print_json(task).map(|()| ExitCode::SUCCESS);
    }
    let worktree =
        worktree(place, task).or(task.worktree.then(|| "a git worktree of its own".to_owned())).unwrap_or_default();
    let facts = [
        ("Status", task.standing()),
        ("After", &ids(&task.after)),
        ("Who", &holder(task)),
        ("Done in", &worktree),
        ("Details", &task.details),
        ("Result", &task.result),
    ];
    let lines = String::from_iter(
        facts.iter().filter(|(_, fact)| !fact.is_empty()).map(|(label, fact)| format!("\n{label}: {fact}")),
    );
    view::print_text(&format!("Task {}: {}{lines}", task.id, task.title)).map(|()| ExitCode::SUCCESS)
}
