//! Rewinding a repository, in which the user may have worked since.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

const COMMIT: &str = "touch made; git add made; git -c user.name=Run -c user.email=run@example.com commit -qm run";

fn git(trial: &Trial, arguments: &str) -> String {
    git_in(&trial.path(""), arguments)
}

/// Commits a file whose name, content and message are all `name`.
fn commit(trial: &Trial, name: &str) {
    trial.write(name, name);
    git(trial, "add -A");
    git(trial, &format!("commit -qm {name}"));
}

/// A repository with one commit, in which the run will do `command`.
fn repository(command: &str) -> Trial {
    let trial = in_order([shell(command)]);
    git(&trial, "init -q -b main");
    commit(&trial, "one");
    trial
}

/// Returns the event at which the command started.
fn run(trial: &Trial) -> String {
    start_of(&trial.run(&["sandbox.mode=off"]), 0)
}

fn rewind_and_check(trial: &Trial) {
    rewind_turn(trial);
    git(trial, "fsck");
}

fn log(trial: &Trial, branch: &str) -> String {
    git(trial, &format!("log --format=%s {branch} --"))
}

fn stash(trial: &Trial, name: &str) {
    trial.write("one", name);
    git(trial, &format!("stash push -qm {name}"));
}

fn stashes(trial: &Trial) -> String {
    git(trial, "stash list --format=%gs").replace("On main: ", "")
}

#[test]
fn packing_refs_hides_no_later_commit() {
    let trial = repository("git gc -q");
    run(&trial);
    commit(&trial, "mine");
    git(&trial, "gc -q");
    rewind_and_check(&trial);
    assert_eq!(log(&trial, "main"), "mine\none\n");
    assert_eq!(git(&trial, "branch"), "* main\n");
}

#[test]
fn a_packed_branch_comes_back_though_its_commits_were_pruned() {
    let trial = repository("git branch -D feature");
    git(&trial, "checkout -qb feature");
    commit(&trial, "two");
    git(&trial, "checkout -q main");
    git(&trial, "gc -q");
    run(&trial);
    commit(&trial, "mine");
    git(&trial, "reflog expire --expire=now --all");
    git(&trial, "gc -q --prune=now");
    rewind_and_check(&trial);
    assert_eq!([log(&trial, "main"), log(&trial, "feature")], ["mine\none\n", "two\none\n"]);
}

#[test]
fn a_packed_branch_that_was_moved_gets_a_second_name() {
    let trial = repository("git reset -q --hard HEAD~1");
    commit(&trial, "two");
    git(&trial, "gc -q");
    let start = run(&trial);
    commit(&trial, "mine");
    rewind_and_check(&trial);
    assert_eq!(log(&trial, "main"), "mine\none\n");
    assert_eq!(log(&trial, &format!("main.before-event-{start}")), "two\none\n");
}

#[test]
fn dropped_stashes_return_below_the_user_s_new_one() {
    for command in ["git stash drop 'stash@{1}'", "git stash drop", "git stash clear"] {
        let trial = repository(command);
        for name in ["a", "b", "c"] {
            stash(&trial, name);
        }
        run(&trial);
        stash(&trial, "mine");
        rewind_and_check(&trial);
        assert_eq!(stashes(&trial), "mine\nc\nb\na\n", "{command}");
        git(&trial, "stash pop -q stash@{2}");
        assert_eq!(trial.read("one"), "b", "{command}");
    }
}

#[test]
fn what_the_user_has_staged_stays() {
    let trial = repository(COMMIT);
    run(&trial);
    trial.write("one", "staged");
    git(&trial, "add one");
    trial.write("one", "later");
    rewind_and_check(&trial);
    assert_eq!([git(&trial, "show :one"), trial.read("one")], ["staged", "later"]);
}

#[test]
fn a_look_at_the_status_does_not_keep_the_run_s_commit() {
    let trial = repository(COMMIT);
    run(&trial);
    trial.write("one", "one");
    git(&trial, "status");
    rewind_and_check(&trial);
    assert_eq!(log(&trial, "main"), "one\n");
    assert_eq!(git(&trial, "status --short"), "");
}

#[test]
fn a_branch_may_be_named_like_one_of_git_s_own_files() {
    for branch in ["fix/logs", "fix/remotes", "index", "objects"] {
        let trial = repository(COMMIT);
        git(&trial, &format!("checkout -qb {branch}"));
        run(&trial);
        commit(&trial, "mine");
        rewind_and_check(&trial);
        assert_eq!(log(&trial, branch), "mine\nrun\none\n");
        assert_eq!(git(&trial, "diff --cached --name-only"), "", "{branch}");
    }
}

#[test]
fn commits_and_stashes_come_back() {
    let trial = in_order([shell("rm -r .git; git init -q")]);
    git(&trial, "init -q");
    commit(&trial, "one");
    trial.write("one", "stashed");
    git(&trial, "stash -q");
    let log = git(&trial, "log --all --oneline");
    trial.run(&["sandbox.mode=off"]);
    assert_eq!(trial.cli(&["diff"]).out.lines().count(), 1);
    assert_eq!(rewind_turn(&trial)["restored"], json!([".git"]));
    assert_eq!(git(&trial, "log --all --oneline"), log);
    git(&trial, "fsck");
}

#[test]
fn the_user_s_later_commit_stays_and_so_does_what_the_run_threw_away() {
    let trial = in_order([shell("git reset -q --hard HEAD~1")]);
    git(&trial, "init -q -b main");
    commit(&trial, "one");
    commit(&trial, "two");
    let start = start_of(&trial.run(&[]), 0);
    commit(&trial, "three");
    rewind(&trial, &start);
    assert_eq!(git(&trial, "log --format=%s"), "three\none\n");
    assert_eq!(git(&trial, &format!("log --format=%s main.before-event-{start}")), "two\none\n");
    assert_eq!([trial.read("two"), trial.read("three")], ["two", "three"]);
    git(&trial, "fsck");
}

#[test]
fn a_commit_that_the_user_makes_during_a_long_command_stays() {
    let trial = repository(&format!("git status; {GATE}; {PROGRAM}"));
    set_short_command(&trial, ALL_LONG);
    run_beside_user(&trial, || commit(&trial, "mine"));
    rewind_and_check(&trial);
    assert_eq!(log(&trial, "main"), "mine\none\n");
    assert_eq!([git(&trial, "show :mine"), trial.read("mine")], ["mine", "mine"]);
}

#[test]
fn a_commit_at_the_end_of_a_long_command_goes_back() {
    let trial = repository(&format!("{PROGRAM}; {COMMIT}"));
    set_short_command(&trial, ALL_LONG);
    run(&trial);
    assert_eq!(log(&trial, "main"), "run\none\n");
    rewind_and_check(&trial);
    assert_eq!(log(&trial, "main"), "one\n");
    assert_eq!(git(&trial, "status --short"), "");
}
