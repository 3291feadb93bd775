//! Rewinding a task that was done in a git worktree.

use longhaul_testkit::{Reply, call, say};
use serde_json::json;

use super::helpers::*;
use crate::support::*;
use crate::teams::repository;

fn claim() -> Reply {
    call("claim_task", json!({"id": 1}))
}

fn with_task(replies: impl IntoIterator<Item = Reply>) -> Trial {
    let trial = Trial::in_order(replies);
    trial.write("../team.yaml", "agents: {boss: {tools: [shell, tasks]}}");
    let system = json!(trial.root.path().join("team.yaml"));
    trial.configure(&format!("system: {system}\nsnapshots: {{short_command: {ALL_SHORT}}}"));
    repository(&trial, 1);
    trial
}

#[test]
fn a_completed_task_leaves_no_worktree_and_no_branch() {
    let complete = call("complete_task", json!({"result": "Changed."}));
    let trial = with_task([claim(), shell("echo task > shared.txt"), complete]);
    let at_start = tree(&trial.path(""));
    trial.run(&[]);
    assert_eq!(trial.read("shared.txt"), "task\n");

    rewind_turn(&trial);
    assert_eq!(tree(&trial.path("")), at_start);
    assert!(!trial.path(".worktrees").exists());
    assert_eq!(trial.git("log --all --format=%s"), "Start\n");
    assert_eq!(trial.git("worktree list").lines().count(), 1);
    assert!(!trial.git("branch").contains("task-1"));
}

#[test]
fn a_task_can_be_claimed_again_though_a_rebuilt_folder_was_left_in_its_worktree() {
    let release = call("release_task", json!({"reason": "Later."}));
    let trial = with_task([claim(), shell("mkdir -p node_modules/.bin"), release, say("done"), claim()]);
    trial.run(&[]);
    rewind_turn(&trial);
    assert_eq!(entries(&trial.path(".worktrees/task-1")), [trial.path(".worktrees/task-1/node_modules")]);

    trial.cli(&["send", "Again."]);
    assert_eq!(trial.read(".worktrees/task-1/shared.txt"), "base\n");
}

#[test]
fn the_board_follows_a_rewind_and_its_undoing_but_keeps_what_the_user_has_settled() {
    let complete = call("complete_task", json!({"result": "Changed."}));
    let trial = with_task([claim(), shell("echo task > shared.txt"), complete]);
    let finished = trial.run(&[]);
    let status = || trial.listing(&["tasks", "list", "--all"])[0]["status"].clone();
    assert_eq!(status(), "done");

    let undo = rewind(&trial, &start_of(&finished, 2))["undo"].to_string();
    assert_eq!(status(), "claimed");
    rewind(&trial, &start_of(&finished, 0));
    assert_eq!(status(), "open");
    rewind(&trial, &undo);
    assert_eq!(status(), "done");

    trial.cli(&["tasks", "done", "1"]).exited(0);
    rewind(&trial, &start_of(&finished, 0));
    assert_eq!(status(), "done");
}
