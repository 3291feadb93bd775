//! Which worker has a run, and when none has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use longhaul_testkit::{Provider, call, error, say};
use serde_json::json;

use super::*;
use crate::many_agents::until_exists;

/// A command that notes its start in `log`, and then waits for the file `go`.
fn held_command() -> longhaul_testkit::Reply {
    shell(&format!("echo once >> log; {}; echo collected", until_exists("go")))
}

#[test]
fn a_parked_run_holds_no_slot_and_wakes_on_an_answer_a_message_or_a_timer() {
    let is_down = Arc::new(AtomicBool::new(true));
    let outage = Arc::clone(&is_down);
    let cluster = Cluster::new(Trial::new(Provider::new(move |request| match request.text() {
        text if text.contains("Outage") && outage.load(Ordering::SeqCst) => error(503, "", "Down"),
        text if text.contains("Question") && request.step() == 0 => write("a", "a"),
        _ => say("done"),
    })));
    let server = cluster.trial.serve(&[]);
    let _worker = cluster.worker("only", &["--slots", "1"]);
    let asking = server.start(json!({"task": "Question", "approve": "ask"}));
    server.stopped(&asking, "waiting");
    let settings = json!({"retry.wait": true, "retry.give_up_after": "1ms", "retry.max_delay": "2s"});
    let parked = server.start(json!({"task": "Outage", "settings": settings}));
    wait_for("the outage", || cluster.trial.provider.count() > 1);
    let other = server.start(json!({}));
    server.stopped(&other, "completed");

    server.post(&format!("{asking}/answer"), json!({"text": "yes"})).ok();
    server.stopped(&asking, "completed");
    server.post(&format!("{other}/send"), json!({"text": "More."})).ok();
    assert_eq!(server.stopped(&other, "completed")["steps"], 2);
    assert_eq!(server.get(&parked).ok()["status"], "running");
    is_down.store(false, Ordering::SeqCst);
    server.stopped(&parked, "completed");
}

#[test]
fn a_worker_drains_on_sigterm() {
    let cluster = Cluster::new(Trial::in_order([held_command()]));
    let trial = &cluster.trial;
    let first = cluster.worker("first", &[]);
    let client = trial.start(&[]);
    trial.wait_for_file("log");
    let _second = cluster.worker("second", &[]);
    first.terminate();
    wait_for("the drain", || first.remarks().contains("Draining"));
    trial.write("go", "");
    first.finish().exited(0);
    client.finish().ended("completed");
    assert_eq!(trial.read("log"), "once\n");
    assert_eq!(trial.provider.result(0), "collected\n[exit 0]");
    assert_eq!(cluster.workers_by_step(), ["first", "second"]);
}

#[test]
fn a_lost_hosts_command_is_collected_if_it_can_be_reached() {
    assert!(result_after_takeover_from("home").contains("collected"));
}

#[test]
fn a_lost_hosts_command_is_reported_as_unknown_if_it_cannot_be_reached() {
    assert!(result_after_takeover_from("far").contains("unknown"));
}

/// Kills a worker during a command, and has one whose home is the folder `home` take over. Checks that the command is
/// not run again, and returns what the model is told of it.
fn result_after_takeover_from(home: &str) -> String {
    let cluster = Cluster::new(Trial::in_order([held_command()]));
    let trial = &cluster.trial;
    let first = cluster.worker("first", &[]);
    let client = trial.start(&[]);
    trial.wait_for_file("log");
    first.kill();

    let _second = cluster.launch(cluster.command("second", &[]).env("LONGHAUL_HOME", trial.root.path().join(home)));
    wait_for("the takeover", || client.output().contains("Resumed."));
    trial.write("go", "");
    client.finish().ended("completed");
    assert_eq!(trial.read("log"), "once\n");
    trial.provider.result(0)
}

#[test]
fn a_run_on_a_worker_is_steered_and_cancelled_from_elsewhere() {
    let cluster = Cluster::new(Trial::in_order([held_command(), shell("echo $$ > pid; sleep 600")]));
    let trial = &cluster.trial;
    let _worker = cluster.worker("only", &[]);
    let client = trial.start(&["sandbox.mode=off"]);
    trial.wait_for_file("log");
    trial.cli(&["send", "改用中文。"]).exited(0);
    trial.write("go", "");
    trial.wait_for_file("pid");
    assert!(trial.provider.steps()[1].text().contains("改用中文。"));
    trial.cli(&["send", "Too late."]).exited(0);
    client.interrupt();
    client.finish().ended("cancelled");
    wait_for("the command to end", || !trial.is_alive("pid"));
    cluster.wait_until_idle();
    trial.cli(&["runs"]).says("cancelled");
}

#[test]
fn time_in_the_queue_is_free_and_time_in_an_outage_is_not() {
    let cluster = Cluster::new(Trial::new(Provider::new(|_| error(503, "", "Down"))));
    let client =
        cluster.trial.start(&["budget.time=4s", "retry.wait=true", "retry.give_up_after=1ms", "retry.max_delay=1s"]);
    // The notice comes after 5 seconds in the queue, which is more than the budget.
    wait_for("the notice of the wait", || client.output().contains("longhaul worker"));
    let _worker = cluster.worker("only", &[]);
    client.finish().ended("budget_exhausted");
    assert!(cluster.trial.provider.count() > 1);
}

#[test]
fn a_queue_takes_a_run_to_the_hosts_that_have_its_workspace() {
    let cluster = Cluster::new(Trial::in_order([]));
    let trial = &cluster.trial;
    trial.write("lab/data/a", "");
    trial.configure(&json!({"cluster": {"queues": {"lab": [trial.path("lab")]}}}).to_string());
    let server = trial.serve(&[]);
    let _common = cluster.worker("common", &[]);
    let special = server.start(json!({"workspace": "lab/data"}));
    server.stopped(&server.start(json!({})), "completed");
    assert_eq!(server.get(&special).ok()["status"], "running");
    let _lab = cluster.worker("lab", &["--queue", "lab"]);
    server.stopped(&special, "completed");
    assert_eq!(cluster.workers_by_step(), ["common", "lab"]);
}

#[test]
fn a_members_run_is_driven_charged_and_kept_apart() {
    let cluster = Cluster::new(Trial::in_order([write("a", "一")]));
    let here = cluster.trial.serve(&[]);
    let there = cluster.trial.serve(&[]);
    let worker = cluster.worker("only", &[]);
    let mei = here.member("mei");
    let run = mei.start(json!({"approve": "auto"}));
    there.log_in("mei", PASSWORD).stopped(&run, "completed");
    there.get(&run).refused(404);
    assert_eq!(mei.get("/api/files/content?path=a").text(), "一");
    poll("the charge", || there.items("/api/users")[1]["spent"]["tokens"].as_u64() > Some(0));

    // With no worker, these stay in the queue, and fill the member's limit.
    worker.kill();
    for _ in 0..20 {
        mei.start(json!({"approve": "auto"}));
    }
    there.log_in("mei", PASSWORD).post("/api/runs", json!({"task": "One more."})).refused(429);
}

#[test]
fn a_schedule_fires_once_across_the_cluster_and_histories_stay_short() {
    let cluster = Cluster::new(Trial::new(Provider::new(|request| match request.text() {
        text if text.contains("Endless") && request.purpose() == "act" => {
            call("calculate", json!({"expression": fastrand::u32(..).to_string()})).after(Duration::from_secs(1))
        }
        _ => say("done"),
    })));
    let trial = &cluster.trial;
    let servers = [trial.serve(&[]), trial.serve(&[])];
    let _workers = ["first", "second", "third"].map(|name| cluster.worker(name, &[]));
    let endless = servers[0].start(json!({"task": "Endless"}));
    wait_for("its first step", || trial.provider.count() > 0);
    for _ in 0..5 {
        servers[1].post(&format!("{endless}/send"), json!({"text": "Endless still."})).ok();
    }
    let began = Instant::now();
    trial.cli(&["schedule", "add", "Often.", "--every", "1s"]).exited(0);
    let soon = format!("{:.0}", jiff::Timestamp::now() + Duration::from_secs(10));
    trial.cli(&["schedule", "add", "Once.", "--at", &soon]).exited(0);

    let count = |task: &str| {
        let runs = servers[1].items("/api/runs?limit=500");
        runs.iter().filter(|run| run["task"].as_str().unwrap().contains(task)).count() as u64
    };
    eventually("both schedules to fire", || count("Once.") > 0 && count("Often.") >= 3);
    eventually("the long run's steps", || servers[1].get(&endless).ok()["steps"].as_u64() > Some(10));
    poll_every(TEMPORAL_POLL_INTERVAL, "a history to start afresh", || cluster.has_workflows("ContinuedAsNew"));

    assert_eq!(count("Once."), 1);
    // No time has fired twice. A slow machine can only make fewer fire.
    let fired = count("Often.");
    let times_due = began.elapsed().as_secs();
    assert!(fired <= times_due + 1, "{fired} runs for {times_due} times");

    let workflow = format!("workflow describe --workflow-id run-{}", endless.rsplit('/').next().unwrap());
    let length = cluster.temporal.ask(&workflow).unwrap()["workflowExecutionInfo"]["historyLength"].take();
    assert!(length.as_str().unwrap().parse::<u64>().unwrap() < 10, "{length}");
}
