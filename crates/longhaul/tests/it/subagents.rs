//! Agents that are made on the fly, and `for_each`.

use std::collections::BTreeSet;

use longhaul_core::system::TOOLS;
use longhaul_testkit::{Request, call, calls, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

const CHIEF: &str = "agents: {chief: {tools: [read, edit, shell, agents]}}";

#[test]
fn the_default_agent_loads_a_group_by_asking_for_it_or_by_calling_one_of_its_tools() {
    let trial = Trial::in_order([
        call("load_tools", json!({"group": "agents"})),
        call("list_tasks", json!({})),
        call("load_tools", json!({"group": "x"})),
    ]);
    trial.run(&[]);
    let has =
        |tool: &str| -> Vec<bool> { trial.provider.steps().iter().map(|step| step.tools().contains(&tool)).collect() };
    assert_eq!([has("for_each"), has("claim_task")], [[false, true, true, true], [false, false, true, true]]);
    assert_eq!(trial.provider.result(1), "No task is left.");
    assert_has(
        &trial.provider.result(2),
        &["yet to load are: documents, web, media, memory, team, blackboard, schedules"],
    );
}

#[test]
fn every_tool_that_a_system_can_name_exists() {
    let groups: Vec<_> = TOOLS.groups.keys().collect();
    let trial = with_system(&json!({"agents": {"chief": {"tools": groups}}}).to_string(), |_, _, _| say("done"));
    trial.run(&[]);
    let step = &trial.provider.steps()[0];
    let offered: BTreeSet<&str> = step.tools().into_iter().collect();
    let named: BTreeSet<&str> = TOOLS.names().collect();
    assert_eq!(offered, named);
}

#[test]
fn a_read_only_sub_agent_changes_nothing_and_none_gets_a_tool_that_its_maker_lacks() {
    let trial = with_system(CHIEF, |agent, step, request| match (agent, step) {
        ("chief", 0) => call("spawn_agent", json!({"task": "Look.", "tools": ["ask_user"]})),
        ("chief", 1) => call("spawn_agent", json!({"task": "Look.", "read_only": true, "role": "ROLE-TEXT"})),
        ("helper", 0) => {
            calls([("write_file", json!({"path": "a", "content": "x"})), ("shell", json!({"command": "touch b"}))])
        }
        _ => say(&request.results().join("\n")),
    });
    let result = trial.run(&[]).result();
    assert_has(&result, &["`ask_user` is not a tool of yours"]);
    assert_eq!(result.matches("you are a read-only agent").count(), 1);
    assert_has(&result, &["no tool named write_file"]);
    let helper = &trial.steps_of("helper")[0];
    assert!(helper.text().contains("ROLE-TEXT"));
    assert!(helper.tools().contains(&"grep"));
    assert!(!helper.tools().contains(&"spawn_agent"));
    assert!(!trial.path("a").exists());
    assert!(!trial.path("b").exists());
}

#[test]
fn forks_work_while_their_parent_does_and_are_collected_or_stopped() {
    let trial = with_system(CHIEF, |agent, step, request| match (agent, step, own_task(request)) {
        ("chief", 0, _) => {
            calls(["Endless", "Short"].map(|task| ("spawn_agent", json!({"task": task, "background": true}))))
        }
        ("chief", 1, _) => shell(&until_exists("began")),
        ("chief", 2, _) => call(
            "stop_agent",
            json!({"id": request.results()[0].trim_start_matches("Started agent ").trim_end_matches('.')}),
        ),
        ("chief", 3, _) => calls([("write_file", json!({"path": "go", "content": ""})), ("wait_agents", json!({}))]),
        ("chief", ..) => say(&request.results().join("\n")),
        (_, 0, "Endless") => calls([
            ("write_file", json!({"path": "part", "content": ""})),
            ("shell", json!({"command": "touch began; sleep 600"})),
        ]),
        (_, 0, _) => shell(&until_exists("go")),
        _ => say("SHORT-RESULT"),
    });
    assert_has(
        &trial.run(&[]).result(),
        &["stopped before it had finished", "Files written: part", "SHORT-RESULT", "No agent of yours is at work now"],
    );
    assert_eq!(trial.shown("chief").matches("SHORT-RESULT").count(), 1);
}

#[test]
fn memory_is_handed_on_from_the_parent_or_from_an_agent_that_has_finished() {
    let trial = with_system(CHIEF, |agent, step, request| match (agent, step, own_task(request)) {
        ("chief", 0, _) => read("mine.txt"),
        ("chief", 1, _) => task("spawn_agent", "First"),
        ("chief", 2, _) => call("spawn_agent", json!({"task": "Second", "memory": last(request).split(' ').nth(1)})),
        ("chief", 3, _) => call("spawn_agent", json!({"task": "Third", "memory": "mine"})),
        ("chief", 4, _) => call("spawn_agent", json!({"task": "Fourth", "memory": "nobody"})),
        ("helper", 0, "First") => read("theirs.txt"),
        ("helper", ..) => say("done"),
        _ => say(last(request)),
    });
    trial.write("mine.txt", "PARENT-FACT");
    trial.write("theirs.txt", "SIBLING-FACT");
    assert_has(&trial.run(&[]).result(), &["no agent nobody"]);
    let knows = |step: &Request| ["PARENT-FACT", "SIBLING-FACT"].map(|fact| step.text().contains(fact));
    let known: Vec<[bool; 2]> = trial.steps_of("helper").iter().map(knows).collect();
    assert_eq!(known, [[false, false], [false, true], [false, true], [true, false]]);
}

#[test]
fn for_each_covers_80_files_across_a_kill_and_does_only_the_rest() {
    let trial = with_system(CHIEF, |agent, step, request| match (agent, step, own_task(request)) {
        ("chief", 0, _) => call("for_each", json!({"task": "{item}", "glob": "papers/*.txt"})),
        ("chief", ..) => say(last(request)),
        (_, _, "papers/13.txt") => fail("UNREADABLE"),
        (_, 0, paper) => call("write_file", json!({"path": "log", "content": format!("{paper}\n"), "append": true})),
        (_, _, paper) => say(&format!("Summary of {paper}. {}", "word ".repeat(300))),
    });
    for number in 0..80 {
        trial.write(&format!("papers/{number:02}.txt"), "");
    }
    let running = trial.start(&[]);
    wait_for("half of them", || trial.read("log").lines().count() >= 40);
    running.kill();
    let resumed = trial.resume(&[]).ended("completed");
    assert_has(
        &resumed.result(),
        &["79 of 80 items completed.\n1 failed: papers/13.txt", "Summary of papers/79.txt", "ref="],
    );
    let readable: Vec<String> =
        (0..80).filter(|number| *number != 13).map(|number| format!("papers/{number:02}.txt")).collect();
    assert_eq!(trial.sorted_lines("log"), readable);
    assert!(trial.steps_of("helper").len() <= 159 + 4);
    assert!(resumed.of_type("agent_started").len() <= 42);
    assert_eq!(resumed.result().matches("Summary of").count(), 79);
    assert_eq!(trial.cli(&["show", "--json"]).most_at_once("helper"), 4);
}

#[test]
fn for_each_takes_a_list_a_file_s_lines_or_a_named_agent_and_refuses_what_gives_no_items() {
    let trial = with_system(
        "agents: {chief: {tools: [for_each, clerk]}, clerk: {}, other: {}}",
        |agent, step, request| match (agent, step) {
            ("chief", 0) => calls([
                ("for_each", json!({"task": "Check", "lines_of": "list.txt", "agent": "clerk"})),
                ("for_each", json!({"task": "Check", "glob": "*.pdf"})),
                ("for_each", json!({"task": "Check", "items": ["a"], "agent": "other"})),
                ("for_each", json!({"task": "Check", "items": ["a"], "glob": "*"})),
            ]),
            ("chief", _) => say(&request.results().join("\n")),
            _ => say(own_task(request)),
        },
    );
    trial.write("list.txt", "\u{feff}北京\r\n\r\n 上海 \r\n北京\r\n");
    assert_has(
        &trial.run(&[]).result(),
        &[
            "2 of 2 items",
            "Your item: 北京",
            "== 上海: completed",
            "that gives none",
            "may call are [clerk]",
            "exactly one of",
        ],
    );
}
