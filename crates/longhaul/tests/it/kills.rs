//! Runs of many agents, killed at every position of their journals.

use std::time::Duration;

use longhaul_testkit::{Reply, Request, call, calls, say};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::many_agents::*;
use crate::support::*;
use crate::teams::repository;
use crate::topologies::{plan, task_id};

/// The records that bring a run forward, as opposed to those that every resume adds.
const PROGRESS: &str = "FROM events WHERE body ->> 'type' NOT IN ('resumed', 'notice')";

/// Two effects that must happen once: a command's and a file tool's.
fn effects(mark: &str) -> Reply {
    calls([
        ("shell", json!({"command": format!("echo {mark} >> by-shell")})),
        ("write_file", json!({"path": "by-tool", "content": format!("{mark}\n"), "append": true})),
    ])
}

fn query_number(database: &Connection, sql: &str) -> i64 {
    database.query_row(sql, [], |row| row.get(0)).unwrap()
}

/// The `seq` of the last record that brought the run forward.
fn position(database: &Connection) -> i64 {
    query_number(database, &format!("SELECT coalesce(max(seq), 0) {PROGRESS}"))
}

/// Lets one more transaction bring the run past `reached`. The one after that hangs in an endless query.
fn allow_one_commit(database: &Connection, reached: i64) {
    let trigger = format!(
        "DROP TRIGGER IF EXISTS hold;
         CREATE TRIGGER hold BEFORE INSERT ON events
         WHEN EXISTS (SELECT 1 {PROGRESS} AND seq > {reached} AND seq <= (SELECT last_seq FROM runs))
         BEGIN
             SELECT count(*) FROM (WITH RECURSIVE ever(n) AS (SELECT 1 UNION ALL SELECT n FROM ever) SELECT n FROM ever);
         END"
);
    database.execute_batch(&trigger).unwrap();
}

/// Lets each process commit one transaction, holds it inside its next, and kills it with SIGKILL: by the toss of a
/// seeded coin, either at once or when it has done all that it can without that commit. Returns the number of kills.
fn kill_after_every_commit(trial: &Trial, database: &Connection) -> usize {
    let mut coin = fastrand::Rng::with_seed(4);
    let mut kills = 0;
    while query_number(database, "SELECT count(*) FROM runs WHERE status != 'running'") == 0 {
        let reached = position(database);
        allow_one_commit(database, reached);
        let mut running = if kills == 0 { trial.start(&[]) } else { trial.spawn(&["resume", "--json"]) };
        wait_for("a commit", || position(database) > reached);
        if coin.bool() {
            database.busy_timeout(Duration::from_millis(20)).unwrap();
            wait_for("the next commit to begin", || {
                running.has_exited() || database.execute_batch("BEGIN IMMEDIATE; ROLLBACK").is_err()
            });
            database.busy_timeout(MAX_WAIT).unwrap();
        }
        running.kill();
        kills += 1;
    }
    kills
}

/// Agents' ids come from journal positions, which every resume shifts.
fn without_ids(result: &str) -> String {
    result.chars().filter(|letter| !letter.is_ascii_digit()).collect()
}

/// Checks that a run that is killed at every position ends as an undisturbed one does, with each of `marks` written
/// once by each of the two [`effects`].
fn assert_survives_kills(make_trial: impl Fn() -> Trial, marks: &[&str]) {
    let undisturbed = make_trial();
    let expected = undisturbed.run(&[]).result();

    let trial = make_trial();
    // This creates the tables, which the trigger needs.
    trial.cli(&["runs"]).exited(0);
    let database = trial.database();
    let kills = kill_after_every_commit(&trial, &database);
    let result = trial.resume(&[]).ended("completed").result();

    assert_eq!(without_ids(&result), without_ids(&expected));
    assert_eq!([trial.sorted_lines("by-shell"), trial.sorted_lines("by-tool")], [marks; 2]);
    for kind in ["replied", "agent_started", "tool_started", "told", "saved"] {
        let count = format!("SELECT count(*) FROM events WHERE body ->> 'type' = '{kind}'");
        assert_eq!(query_number(&database, &count), query_number(&undisturbed.database(), &count), "{kind}");
    }
    assert!(kills >= 15, "{kills} kills");
    assert_eq!(trial.provider.refusals(), [""; 0]);
}

fn topology(agents: &[&str], topology: &str, script: fn(&str, usize, &Request) -> Reply) -> Trial {
    let definition = |name: &str| json!({"tools": ["shell", "edit"], "artifact": format!("{name}.md")});
    let agents: Value = agents.iter().map(|&name| (name, definition(name))).collect();
    with_system(&format!("agents: {agents}\ntopology: {topology}"), script)
}

#[test]
fn a_pipeline() {
    let shape = "{kind: pipeline, stages: [writer, critic], review: {by: critic, back_to: writer}}";
    let script = |agent: &str, step: usize, _: &Request| match (agent, step) {
        ("writer", 0) => effects("draft"),
        ("writer", 2) => effects("revision"),
        ("writer", _) => say(if step == 1 { "First" } else { "Second" }),
        _ => verdict(step == 1, "Again."),
    };
    assert_survives_kills(|| topology(&["writer", "critic"], shape, script), &["draft", "revision"]);
}

#[test]
fn a_supervisor() {
    let script = |agent: &str, step: usize, request: &Request| {
        let is_first_attempt = !own_task(request).contains("earlier attempt");
        match (agent, step, task_id(request)) {
            ("lead", 0, _) => plan(&[("x", "a", &[]), ("y", "a", &[]), ("z", "a", &["x", "y"])]),
            ("lead", ..) => {
                let has_outputs =
                    ["x", "y", "z"].map(|id| request.text().contains(&format!("{id}-OUTPUT")).to_string());
                say(&has_outputs.concat())
            }
            (_, 0, id) if is_first_attempt => effects(id),
            (_, _, "y") if is_first_attempt => fail("Not yet."),
            (_, _, id) => say(&format!("{id}-OUTPUT")),
        }
    };
    assert_survives_kills(
        || topology(&["lead", "a"], "{kind: supervisor, lead: lead, workers: [a]}", script),
        &["x", "y", "z"],
    );
}

#[test]
fn a_debate() {
    let shape = "{kind: debate, debaters: [pro, anti], moderator: chair, judge: judge}";
    let script = |agent: &str, step: usize, request: &Request| match (agent, step) {
        ("chair", _) => verdict(step == 1, "Go on."),
        ("judge", _) => say(&"speech ".repeat(request.text().matches(", round ").count())),
        (_, 0) => effects(agent),
        _ => say("So I say."),
    };
    assert_survives_kills(|| topology(&["pro", "anti", "chair", "judge"], shape, script), &["anti", "pro"]);
}

#[test]
fn a_vote() {
    let script = |agent: &str, step: usize, _: &Request| {
        if step == 0 { effects(agent) } else { call("submit_vote", json!({"answer": agent})) }
    };
    assert_survives_kills(|| topology(&["a", "b"], "{kind: vote, voters: [a, b]}", script), &["a", "a", "b"]);
}

#[test]
fn a_blackboard() {
    let script = |agent: &str, step: usize, request: &Request| match (agent, step, task_id(request)) {
        ("lead", 0, _) => plan(&[("x", "", &[]), ("y", "", &[])]),
        ("lead", ..) => say(&"task ".repeat(request.text().matches("== task").count())),
        (_, 0, id) => effects(id),
        (_, 1, "x") => call("post_task", json!({"id": "z", "task": "Do z."})),
        (_, _, id) => say(id),
    };
    assert_survives_kills(
        || topology(&["lead", "a", "b"], "{kind: blackboard, lead: lead, workers: [a, b]}", script),
        &["x", "y", "z"],
    );
}

#[test]
fn a_fork_a_for_each_and_a_judged_child() {
    let system = "agents: {chief: {tools: [agents, shell, edit, clerk]}, clerk: {judge: critic, tools: [shell, edit]}, critic: {}}";
    let script = |agent: &str, step: usize, request: &Request| match (agent, step) {
        ("chief", 0) => calls([
            ("spawn_agent", json!({"task": "fork", "background": true})),
            ("for_each", json!({"task": "{item}", "items": ["one", "two"]})),
            ("clerk", json!({"task": "judged"})),
            ("wait_agents", json!({})),
        ]),
        ("chief", _) => say(&request.results().concat()),
        ("critic", _) => verdict(true, "Good."),
        (_, 0) => effects(own_task(request)),
        _ => say(own_task(request)),
    };
    assert_survives_kills(|| with_system(system, script), &["fork", "judged", "one", "two"]);
}

#[test]
fn a_team_with_a_plan_a_board_and_a_worktree() {
    let then_wait = |tool: &'static str, arguments| calls([(tool, arguments), ("wait_agents", json!({}))]);
    let script = move |agent: &str, step: usize, request: &Request| match (agent, step) {
        ("boss", 0) => call("create_task", json!({"title": "Change", "worktree": true})),
        ("boss", 1) => then_wait("add_member", json!({"name": "ann", "task": "Take a task.", "plan_first": true})),
        ("boss", 2) => then_wait("review_plan", json!({"member": "ann", "approve": true})),
        ("boss", 3) => then_wait("send_message", json!({"to": "ann", "text": "One more."})),
        ("boss", 4) => calls([("stop_agent", json!({"id": "ann"})), ("list_tasks", json!({"all": true}))]),
        ("ann", 0) => call("propose_plan", json!({"plan": "I will."})),
        ("ann", 1) => call("claim_task", json!({})),
        ("ann", 2) => effects("in-worktree"),
        ("ann", 3) => call("complete_task", json!({"result": "Changed."})),
        ("ann", 5) => effects("in-main"),
        _ => say(last(request)),
    };
    let make = || {
        let trial = with_system("agents: {boss: {tools: [team, tasks, shell, edit]}}", script);
        repository(&trial, 0);
        trial
    };
    assert_survives_kills(make, &["in-main", "in-worktree"]);
}
