//! Agents that call agents.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use longhaul_testkit::{Reply, Request, call, calls, error, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

const THREE_LEVELS: &str = "
agents:
  chief: {tools: [middle]}
  middle: {description: Runs the works., tools: [worker]}
  worker: {prompt: WORKER-PROMPT, tools: [shell, write_file, ask_user]}";

fn three_levels(mut worker: impl FnMut(usize, &Request) -> Reply + Send + 'static) -> Trial {
    with_system(THREE_LEVELS, move |agent, step, request| match (agent, step) {
        ("chief", 0) => task("middle", "Get it built."),
        ("middle", 0) => task("worker", "Build it."),
        ("worker", _) => worker(step, request),
        _ => say(&format!("{agent} got: {}", last(request))),
    })
}

#[test]
fn a_child_starts_fresh_sees_the_call_graph_and_hands_back_a_short_result_with_its_files() {
    let trial = three_levels(|step, _| match step {
        0 => write("out/a.txt", "PRIVATE-DETAIL"),
        1 => task("middle", "Do something else."),
        _ => say(&format!("START {} END", "word ".repeat(9000))),
    });
    let finished = trial.run(&[]);
    let worker = trial.steps_of("worker");
    let middle = trial.steps_of("middle");
    assert_has(
        &worker[0].text(),
        &[
            "WORKER-PROMPT",
            "Do the work.",
            "- chief:",
            "- middle: Get it built.",
            "[Your task, from middle]\nBuild it.",
        ],
    );
    assert_eq!(worker[0].tools(), ["shell", "write_file", "ask_user", "recall", "finish"]);
    assert_has(last(&worker[2]), &["There is no tool named middle"]);
    assert_has(&trial.steps_of("chief")[0].body["tools"].to_string(), &["Runs the works."]);
    assert_has(last(&middle[1]), &["(worker) completed", "START", "END", "ref=", "Files written: out/a.txt"]);
    assert!(last(&middle[1]).len() < 9000);
    assert!(!trial.shown("chief").contains("PRIVATE-DETAIL"));
    let started = finished.of_type("agent_started");
    assert_eq!([&started[2]["parent"], &started[2]["task"]], [&started[1]["instance"], &json!("Build it.")]);
    trial.cli(&["show"]).says("[worker ").says("Build it.");
    trial.cli(&["export"]).says("starts on");
}

#[test]
fn agents_called_in_one_reply_overlap_within_the_concurrency_limit() {
    for limit in [1, 3] {
        // No worker leaves before `limit` of them have arrived. The pause then gives one too many the time to arrive.
        let work = format!(
            "echo + >> log; until sed -n {limit}p log | grep -q .; do sleep 0.02; done; sleep 0.4; echo - >> log"
        );
        let system = "agents: {chief: {tools: [worker]}, worker: {tools: [shell]}}";
        let trial = with_system(system, move |agent, step, request| match (agent, step) {
            ("chief", 0) => calls((0..6).map(|part| ("worker", json!({"task": format!("Part {part}.")})))),
            ("worker", 0) => shell(&work),
            ("chief", _) => say("done"),
            _ => say(own_task(request)),
        });
        trial.run(&[&format!("concurrency={limit}")]);
        let log = trial.read("log");
        let mut running = 0;
        let mut most_running = 0;
        for line in log.lines() {
            running += if line == "+" { 1 } else { -1 };
            most_running = most_running.max(running);
        }
        assert_eq!((log.lines().count(), most_running), (12, limit));

        let results = trial.steps_of("chief")[1].results().join("");
        let position = |part: usize| results.find(&format!("Part {part}."));
        assert!((1..6).all(|part| position(part - 1) < position(part)), "{results}");
    }
}

#[test]
fn a_child_that_fails_loops_or_reaches_its_limit_is_reported_with_its_partial_work() {
    let endings = [
        ("", fail("NO-SUCH-PART"), "NO-SUCH-PART"),
        ("", shell("true"), "stuck in a loop"),
        ("limits: {requests: 3}, ", shell("true"), "own limit of 3 requests"),
        ("", error(400, "content_filter", "Flagged by the content filter"), "refused the content"),
    ];
    for (limits, ending, reason) in endings {
        let system = format!("agents: {{chief: {{tools: [worker]}}, worker: {{{limits}tools: [edit, shell]}}}}");
        let trial = with_system(&system, move |agent, step, request| match (agent, step) {
            ("chief", 0) => task("worker", "Build it."),
            ("chief", _) => say(last(request)),
            (_, 0) => write("half.txt", "half"),
            _ => ending.clone(),
        });
        let finished = trial.run(&[]);
        assert_has(&finished.result(), &["(worker) failed", reason, "Files written: half.txt"]);
        assert_eq!(finished.of_type("tool_finished").last().unwrap()["ok"], false);
    }
}

#[test]
fn a_judge_must_pass_a_result_before_the_parent_gets_it() {
    for (good, outcome) in
        [("DRAFT-1", "completed.\nDRAFT-1"), ("NEVER", "failed.\ncritic did not pass the result: ADD-SOURCES")]
    {
        let system = "agents: {chief: {tools: [writer]}, writer: {judge: critic, limits: {reviews: 2}}, critic: {}}";
        let trial = with_system(system, move |agent, step, request| match (agent, step) {
            ("chief", 0) => task("writer", "Write it."),
            ("chief", _) => say(last(request)),
            ("writer", _) => say(&format!("DRAFT-{step}")),
            (_, 0) => say("It looks fine to me."),
            _ => verdict(request.text().contains(good), "ADD-SOURCES"),
        });
        assert_has(&trial.run(&[]).result(), &[outcome]);
        assert_has(&trial.shown("writer"), &["DRAFT-0", "ADD-SOURCES"]);
        assert_has(&trial.shown("critic"), &["Write it.", "DRAFT-1", "Call submit_verdict now"]);
        assert!(!trial.shown("chief").contains("DRAFT-0"));
        assert_eq!(trial.steps_of("writer").len(), 2);
    }
}

#[test]
fn a_task_that_an_ancestor_holds_is_not_handed_on() {
    let trial = with_system("agents: {chief: {tools: [agents]}}", |_, step, request| match step {
        0 => call(
            "spawn_agent",
            json!({"task": format!("Sum the table{}", ".".repeat(request.text().len() % 3)), "tools": ["agents"]}),
        ),
        _ => say(last(request)),
    });
    assert_has(&trial.run(&[]).result(), &["the very task that helper was given"]);
    assert_eq!(trial.provider.count(), 4);
}

#[test]
fn delegation_is_withheld_at_the_last_level() {
    let trial = with_system("agents: {chief: {tools: [agents]}}", |_, step, request| match step {
        0 => call("spawn_agent", json!({"task": format!("{} again", own_task(request)), "tools": ["agents"]})),
        _ => say(last(request)),
    });
    assert_has(&trial.run(&["max_depth=2"]).result(), &["deepest level"]);
    let offered: Vec<_> =
        trial.provider.steps().iter().take(3).map(|step| step.tools().contains(&"spawn_agent")).collect();
    assert_eq!((offered, trial.provider.count()), (vec![true, true, false], 6));
}

#[test]
fn a_tree_in_which_every_agent_starts_three_more_shares_one_budget() {
    let trial = with_system("agents: {chief: {tools: [agents]}}", |_, step, request| match step {
        0 => calls((0..3).map(|part| {
            ("spawn_agent", json!({"task": format!("{} {part}", own_task(request)), "tools": ["agents"]}))
        }))
        .after(Duration::from_millis(20)),
        _ => say("done"),
    });
    let stopped = trial.start(&["budget.requests=10", "max_depth=2"]).finish().ended("budget_exhausted");
    assert_eq!((trial.provider.count(), &stopped.last()["usage"]["requests"]), (10, &json!(10)));
    trial.resume(&["--set", "budget.requests="]).ended("completed");
    assert_eq!(trial.provider.count(), 2 * (1 + 3 + 9));
}

#[test]
fn children_and_their_commands_stop_with_their_parent_and_with_the_run() {
    let trial = with_system("agents: {chief: {tools: [agents, shell]}}", |agent, step, request| {
        match (agent, step, own_task(request)) {
            ("chief", 0, _) => {
                call("spawn_agent", json!({"task": "Outer", "background": true, "tools": ["agents", "shell"]}))
            }
            ("chief", 1, _) => shell("until [ -s pid ]; do sleep 0.02; done"),
            ("chief", ..) => say("done"),
            (_, _, "Outer") => task("spawn_agent", "Inner"),
            _ => shell("echo $$ > pid; sleep 600"),
        }
    });
    let finished = trial.run(&["sandbox.mode=off"]);
    assert_has(&trial.shown("chief"), &["is still at work"]);
    let statuses: Vec<_> = finished.of_type("agent_finished").iter().map(|event| event["status"].clone()).collect();
    assert_eq!(statuses, ["cancelled", "cancelled", "completed"]);
    assert!(!trial.is_alive("pid"));

    let trial = three_levels(|step, _| if step == 0 { shell("echo $$ > pid; sleep 600") } else { say("built") });
    let running = trial.start(&["sandbox.mode=off"]);
    trial.wait_for_file("pid");
    trial.cli(&["cancel"]).exited(0);
    running.finish().ended("cancelled");
    assert!(!trial.is_alive("pid"));
    assert_has(&trial.resume(&[]).ended("completed").result(), &["built"]);
}

#[test]
fn a_grandchild_s_approval_pauses_an_unattended_run_visibly_and_the_run_s_rules_bind_it() {
    let trial = three_levels(|step, request| match step {
        0 => write("a.txt", "one"),
        1 => shell("make deploy"),
        _ => say(&request.results().join("")),
    });
    let waiting = trial.start(&["approve=ask", "rules.deny=make"]).finish().ended("waiting");
    assert_eq!(waiting.of_type("question")[0]["agent"], "worker");
    trial.cli(&["questions"]).exited(0).says("[worker ").says("+one");
    assert_has(&trial.cli(&["answer", "yes", "--json"]).ended("completed").result(), &["deny rule `make`"]);
    assert_eq!(trial.read("a.txt"), "one");

    let trial = three_levels(|step, request| if step == 0 { write("a.txt", "one") } else { say(last(request)) });
    assert_has(&trial.run(&["approve=read-only"]).result(), &["read-only"]);
}

#[test]
fn questions_form_one_queue_and_can_be_answered_while_other_agents_work() {
    let trial = with_system(
        "agents: {chief: {tools: [worker]}, worker: {tools: [ask_user, shell]}}",
        |agent, step, request| match (agent, step, own_task(request)) {
            ("chief", 0, _) => calls(["Slow", "Colour", "Size"].map(|part| ("worker", json!({"task": part})))),
            ("worker", 0, "Slow") => shell(&until_exists("go")),
            ("worker", 0, part) => call("ask_user", json!({"question": format!("{part}?")})),
            ("worker", 1, "Size") => shell("touch go"),
            (_, _, part) => say(&format!("{part}={}", request.results().join(" "))),
        },
    );
    let running = trial.start(&[]);
    wait_for("the requests of all three workers", || trial.provider.count() >= 4);
    wait_for("both questions", || {
        trial.cli(&["questions", "--json"]).last().as_array().is_some_and(|open| open.len() == 2)
    });
    let open = trial.listing(&["questions"]);
    let size = open.as_array().unwrap().iter().find(|question| question["text"] == "Size?").unwrap()["seq"].to_string();
    trial.cli(&["answer", "--to", "1", "large"]).exited(1).says("is not a question");
    trial.cli(&["answer", "--to", &size, "large"]).exited(0).says("is live");
    running.finish().ended("waiting");
    trial.cli(&["answer", "--to", &size, "small"]).exited(1);
    assert_has(&trial.cli(&["answer", "blue", "--json"]).ended("completed").result(), &["Colour=blue", "Size=large"]);
}

#[test]
fn what_the_user_says_reaches_agents_at_every_depth() {
    let trial = three_levels(|step, _| match step {
        0 => shell(&format!("echo > busy; {}", until_exists("go"))),
        _ => say("built"),
    });
    let running = trial.start(&[]);
    trial.wait_for_file("busy");
    trial.cli(&["send", "USE-OAK"]).exited(0);
    wait_for("the message", || trial.cli(&["show"]).out.contains("USE-OAK"));
    trial.write("go", "");
    running.finish().ended("completed");
    assert!(["worker", "middle", "chief"].iter().all(|agent| trial.shown(agent).contains("USE-OAK")));
    assert_eq!(trial.provider.refusals(), [""; 0]);
}

#[test]
fn an_outage_below_pauses_the_run_and_fails_nobody() {
    let mut is_down = true;
    let trial = three_levels(move |_, _| {
        if is_down {
            is_down = false;
            return error(402, "insufficient_quota", "No credit");
        }
        say("built")
    });
    trial.start(&[]).finish().ended("paused").says("worker: test");
    assert_has(&trial.resume(&[]).ended("completed").result(), &["(worker) completed"]);
}

#[test]
fn a_rewind_takes_back_all_agents_and_the_files_of_commands_that_overlapped() {
    let trial = with_system(
        "agents: {chief: {tools: [worker]}, worker: {tools: [shell, edit]}}",
        |agent, step, request| match (agent, step, own_task(request)) {
            ("chief", 0, _) => calls(["Slow", "Quick"].map(|part| ("worker", json!({"task": part})))),
            ("worker", 0, "Slow") => {
                shell(&format!("echo > began; {}; echo slow > slow.txt", until_exists("quick.txt")))
            }
            ("worker", 0, _) => shell(&until_exists("began")),
            ("worker", 1, "Quick") => write("quick.txt", "quick"),
            _ => say("done"),
        },
    );
    let before = trial.run(&[]).of_type("agent_started")[2]["seq"].as_u64().unwrap() + 1;
    trial.cli(&["rewind", "--to", &before.to_string()]).exited(0);
    assert_eq!([trial.read("slow.txt"), trial.read("quick.txt")], ["", ""]);
    trial.resume(&[]).ended("completed");
    assert_eq!([trial.read("slow.txt"), trial.read("quick.txt")], ["slow\n", "quick"]);
    assert_eq!(trial.steps_of("chief").len(), 3);
}

#[test]
fn an_agent_whose_start_is_damaged_is_reported_and_not_started_again() {
    let trial = three_levels(|step, _| if step == 0 { shell("echo once >> log") } else { say("built") });
    trial.start(&["budget.requests=3"]).finish().ended("budget_exhausted");
    let damage = "UPDATE events SET body = 'x' WHERE agent LIKE 'worker@%' AND body ->> 'type' = 'agent_started'";
    assert_eq!(trial.database().execute(damage, []), Ok(1));
    assert_has(&trial.resume(&["--set", "budget.requests="]).ended("completed").result(), &["outcome is unknown"]);
    assert_eq!(trial.read("log"), "once\n");
}

fn resident_kilobytes(process: u32) -> u64 {
    let output = std::process::Command::new("ps").args(["-o", "rss=", "-p", &process.to_string()]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
}

#[test]
fn a_parent_that_calls_1000_children_keeps_a_flat_prompt_and_flat_memory() {
    let process = Arc::new(Mutex::new(0));
    let sizes = Arc::new(Mutex::new(Vec::new()));
    let shared_process = Arc::clone(&process);
    let shared_sizes = Arc::clone(&sizes);
    let mut called = 0;
    let trial = with_system("agents: {chief: {tools: [worker]}, worker: {}}", move |agent, _, request| {
        if agent == "chief" {
            called += 1;
        }
        if agent == "worker" && [500, 1000].contains(&called) {
            let size = resident_kilobytes(*shared_process.lock().unwrap());
            shared_sizes.lock().unwrap().push(size);
        }
        match agent {
            "chief" if called <= 1000 => task("worker", &format!("Part {called:04}.")),
            _ => say(&format!("{} {}", own_task(request), "result ".repeat(30))),
        }
    });
    let running = trial.start(&[]);
    *process.lock().unwrap() = running.id();
    running.finish().ended("completed");
    for agent in ["chief", "worker"] {
        let tokens: Vec<u64> = trial.steps_of(agent).iter().map(Request::tokens).collect();
        let early = tokens[100..200].iter().max().unwrap();
        let late = tokens[900..].iter().max().unwrap();
        assert!(*late <= early + early / 50, "{agent}'s prompt grew from {early} to {late} tokens");
    }
    let stored: i64 = trial.database().query_row("SELECT length(state) FROM snapshots", [], |row| row.get(0)).unwrap();
    let kilobytes = sizes.lock().unwrap().clone();
    assert!(stored < 60_000, "{stored} bytes of state");
    assert!(kilobytes[1] < kilobytes[0] + 5_000, "{kilobytes:?} KB of memory");
}
