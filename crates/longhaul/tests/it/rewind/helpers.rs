//! What the tests of rewinding share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use longhaul_testkit::Reply;
use serde_json::Value;

use crate::support::{Finished, Trial};

/// A piece of shell that makes the file `started`, and then waits for the file `go`.
pub(super) const GATE: &str = "echo > started; until [ -e go ]; do sleep 0.02; done";
/// Stands for a test suite: its line does not tell what it writes.
pub(super) const PROGRAM: &str = "sh -c :";
/// Values of `snapshots.short_command` under which the machine's speed does not matter.
pub(super) const ALL_SHORT: &str = "1h";
pub(super) const ALL_LONG: &str = "0s";

/// A trial in which every command counts as short.
pub(super) fn in_order(replies: impl IntoIterator<Item = Reply>) -> Trial {
    let trial = Trial::in_order(replies);
    set_short_command(&trial, ALL_SHORT);
    trial
}

pub(super) fn set_short_command(trial: &Trial, span: &str) {
    trial.configure(&format!("snapshots: {{short_command: {span}}}"));
}

pub(super) fn run_id(finished: &Finished) -> String {
    finished.last()["run"].as_str().unwrap().to_owned()
}

/// The event at which the call with this index started.
pub(super) fn start_of(finished: &Finished, call: usize) -> String {
    finished.of_type("tool_started")[call]["seq"].to_string()
}

/// A whole run, during which `user` works while a command waits at its [`GATE`]. Returns the start of the first call.
pub(super) fn run_beside_user(trial: &Trial, user: impl FnOnce()) -> String {
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    user();
    trial.write("go", "");
    start_of(&running.finish().ended("completed"), 0)
}

/// Rewinds to just before event `to`, and returns the report.
pub(super) fn rewind(trial: &Trial, to: &str) -> Value {
    trial.cli(&["rewind", "--to", to, "--json"]).exited(0).last()
}

/// Rewinds the last turn, and returns the report.
pub(super) fn rewind_turn(trial: &Trial) -> Value {
    trial.cli(&["rewind", "--json"]).exited(0).last()
}

/// Runs git as the user, with none of the machine's settings. `arguments` are split at spaces.
pub(super) fn git_in(workspace: &Path, arguments: &str) -> String {
    let mut command = Command::new("git");
    command.current_dir(workspace).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    command.args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]);
    let output = command.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

pub(super) fn files_with_extension(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = entries(folder);
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files
}

/// Every file below `folder` with its text, except those in `.git`.
pub(super) fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for path in entries(folder) {
        if !path.is_dir() {
            let text = std::fs::read_to_string(&path).unwrap();
            files.insert(path, text);
        } else if !path.ends_with(".git") {
            files.extend(tree(&path));
        }
    }
    files
}
