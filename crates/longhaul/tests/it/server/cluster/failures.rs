//! Runs go on, and no command runs twice, while one part of the cluster after another fails.

use std::fs::File;

use longhaul_testkit::Provider;
use rustix::process::Signal;
use serde_json::json;

use super::fleet::{Fleet, LARGE, SMALL};
use super::*;
use crate::many_agents::until_exists;

/// Longer than a reply or a command takes, so that every run needs the database meanwhile.
const POSTGRES_OUTAGE: Duration = Duration::from_secs(4);
/// Longer than the 6 seconds after which Temporal gives up an activity that has sent no heartbeat.
const TEMPORAL_OUTAGE: Duration = Duration::from_secs(7);

#[test]
fn a_killed_workers_runs_go_on_elsewhere() {
    let mut fleet = Fleet::start(LARGE);
    fleet.workers.remove(0).kill();
    wait_for("the runs to move", || fleet.runs_on("first") == 0);
    // On a busy machine a worker can miss its heartbeats, and lose runs too. Their commands still run exactly once.
    assert!(fleet.finish() >= LARGE.on_first);
}

#[test]
fn a_worker_that_thaws_too_late_stores_and_starts_nothing() {
    let fleet = Fleet::start(SMALL);
    let first = &fleet.workers[0];
    first.signal(Signal::STOP);
    // This is more than its socket holds, so that PostgreSQL is busy sending to it, and not idle.
    let flood = "SELECT pg_notify('longhaul', repeat('x', 7000) || n) FROM generate_series(1, 3000) n";
    fleet.cluster.postgres.query(flood);
    wait_for("the runs to move", || fleet.runs_on("first") == 0);

    first.signal(Signal::CONT);
    let losses = || first.remarks().matches("has taken run").count();
    poll("the thawed worker to give up", || losses() == SMALL.on_first);
    fleet.wait_for_progress();
    assert!(fleet.finish() >= SMALL.on_first);
}

#[test]
fn a_worker_that_froze_during_a_commit_leaves_its_successors_commands_alone() {
    let later = format!("echo early; echo > begun; {}; echo late | tee ended", until_exists("go"));
    let cluster = Cluster::new(Trial::in_order([shell("touch slow-to-commit"), shell(&later)]));
    let trial = &cluster.trial;
    let server = trial.serve(&[]);
    let first = cluster.worker("first", &[]);
    server.items("/api/runs");

    // The commit that starts the first command hangs until the sequence `gate` is advanced.
    cluster.postgres.query(
        "CREATE SEQUENCE public.gate;
         CREATE FUNCTION wait_for_gate() RETURNS trigger AS '
             BEGIN
                 WHILE NOT (SELECT is_called FROM public.gate) LOOP PERFORM pg_sleep(0.1); END LOOP;
                 RETURN NULL;
             END' LANGUAGE plpgsql;
         CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON longhaul.events INITIALLY DEFERRED FOR EACH ROW
         WHEN (NEW.body LIKE '%tool_started%slow-to-commit%') EXECUTE FUNCTION wait_for_gate()",
    );
    let run = server.start(json!({}));
    let sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually("the commit to begin", || cluster.postgres.query(sleepers) == "1");
    first.signal(Signal::STOP);
    cluster.postgres.query("SELECT nextval('public.gate')");

    // The second command ends while its worker is frozen too, so its result is not yet in the journal.
    let second = cluster.worker("second", &[]);
    trial.wait_for_file("begun");
    second.signal(Signal::STOP);
    trial.write("go", "");
    trial.wait_for_file("ended");
    poll("the command's supervisor to exit", || !has_supervisor(trial, &run));

    first.signal(Signal::CONT);
    poll("the thawed worker to give up", || first.remarks().contains("has taken run"));
    second.signal(Signal::CONT);
    server.stopped(&run, "completed");
    let result = trial.provider.result(1);
    assert!(result.contains("early\nlate"), "{result}");
}

/// Whether a supervisor of one of the run's commands is alive, which it shows by holding the job's lock file.
fn has_supervisor(trial: &Trial, run: &str) -> bool {
    let id = run.rsplit('/').next().unwrap();
    let jobs = std::fs::read_dir(trial.home().join("jobs").join(id)).unwrap();
    jobs.map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "lock"))
        .any(|path| File::open(path).is_ok_and(|file| file.try_lock_shared().is_err()))
}

#[test]
fn runs_and_streams_outlast_a_restart_of_postgres_and_then_of_temporal() {
    let mut fleet = Fleet::start(SMALL);
    let mut stream = fleet.servers[1].events(&format!("{}/events", fleet.runs[0]));

    fleet.cluster.postgres.stop();
    std::thread::sleep(POSTGRES_OUTAGE);
    fleet.cluster.postgres.start("");
    fleet.wait_for_progress();

    fleet.cluster.temporal.stop();
    std::thread::sleep(TEMPORAL_OUTAGE);
    fleet.wait_for_progress();
    fleet.cluster.temporal.start();
    fleet.add_run(0);
    fleet.wait_for_progress();

    fleet.finish();
    let streamed = stream.until("run_finished");
    let stored = history(&fleet.servers[0], &fleet.runs[0]);
    assert_eq!(seqs(&streamed), seqs(&stored));
    fleet.cluster.wait_until_idle();
}

#[test]
fn runs_start_though_their_server_is_killed_before_they_are_dispatched() {
    let mut fleet = Fleet::start(SMALL);
    let in_outbox = "SELECT count(*) FROM longhaul.outbox";
    eventually("the outbox to empty", || fleet.cluster.postgres.query(in_outbox) == "0");

    fleet.cluster.temporal.stop();
    for _ in 0..3 {
        fleet.add_run(0);
    }
    fleet.servers.remove(0).process.kill();
    assert_eq!(fleet.cluster.postgres.query(in_outbox), "3");

    fleet.cluster.temporal.start();
    fleet.wait_for_progress();
    fleet.finish();
}

#[test]
fn a_run_that_starts_on_one_server_is_watched_and_approved_on_the_other() {
    let fleet = Fleet::start(SMALL);
    let here = &fleet.servers[0];
    let there = &fleet.servers[1];
    let provider = Provider::in_order([write("报告.md", "一"), slowly(&["写", "好", "了"], Duration::from_secs(1))]);
    let run = here.start(json!({"approve": "ask", "settings": {"model.base_url": provider.url()}}));

    let mut stream = there.events(&format!("{run}/events"));
    let mut events = stream.until("run_finished");
    assert_eq!(there.items("/api/inbox").len(), 1);
    there.post(&format!("{run}/answer"), json!({"text": "yes"})).ok();
    events.extend(stream.until("run_finished"));

    let deltas = events.iter().filter(|event| event["type"] == "delta");
    let text: String = deltas.map(|delta| delta["text"].as_str().unwrap()).collect();
    assert_eq!(text, "写好了");
    assert_eq!(fleet.cluster.trial.read("报告.md"), "一");
    assert_eq!(seqs(&events), seqs(&history(here, &run)));
    assert_eq!(fleet.finish(), 0);
}
