//! What one agent's work leaves to others: its memory, and its result as an artifact.

use longhaul_testkit::{call, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

#[test]
fn relayed_memory_has_no_step_that_a_rewind_has_undone() {
    let mut has_read = false;
    let trial = with_system("agents: {chief: {tools: [read, agents]}}", move |agent, step, request| {
        match (agent, step, own_task(request)) {
            ("chief", 0, _) => task("spawn_agent", "First"),
            ("chief", 1, _) => {
                call("spawn_agent", json!({"task": "Second", "memory": last(request).split(' ').nth(1)}))
            }
            ("helper", 0, "First") => read("kept.txt"),
            ("helper", 1, "First") if !has_read => {
                has_read = true;
                read("undone.txt")
            }
            _ => say("done"),
        }
    });
    trial.write("kept.txt", "KEPT-FACT");
    trial.write("undone.txt", "UNDONE-FACT");
    let knows = || {
        let prompt = trial.steps_of("helper").last().unwrap().text();
        ["KEPT-FACT", "UNDONE-FACT"].map(|fact| prompt.contains(fact))
    };
    let first_read = trial.run(&[]).of_type("tool_finished")[0]["seq"].as_u64().unwrap();
    assert_eq!(knows(), [true, true]);

    trial.cli(&["rewind", "--to", &(first_read + 1).to_string()]).exited(0);
    trial.resume(&[]).ended("completed");
    assert_eq!(knows(), [true, false]);
}

#[test]
fn a_result_that_is_too_large_for_an_artifact_is_not_saved_as_one() {
    let result: String = (0..2_200_000).map(|number| format!("{number:07} ")).collect();
    let length = result.trim().len();
    let trial = with_system("agents: {writer: {tools: [], artifact: report.md}}", move |_, _, _| say(&result));
    let finished = trial.run(&[]);
    assert!(finished.of_type("artifact").is_empty());
    assert!(finished.out.contains("not saved as report.md: a run has up to 1000 artifacts of up to 16 MB"));
    assert_eq!(finished.result().trim().len(), length);
}
