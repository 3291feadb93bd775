//! Two servers, three workers and 50 runs, while one part after another fails.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use longhaul_testkit::{Provider, say};
use rustix::process::Signal;
use serde_json::json;

use super::*;
use crate::crew::until_exists;

const RUNS: usize = 50;
const ON_THE_FIRST: usize = 20;

#[derive(Default)]
struct Seen {
    /// By run: when it last asked for a step, and on which worker.
    latest: BTreeMap<usize, (Instant, String)>,
    requests: usize,
    may_end: bool,
}

/// Each run appends a new number to its file, step after step, until it is told to end.
struct Fleet {
    workers: Vec<Running>,
    servers: Vec<Served>,
    runs: Vec<String>,
    seen: Arc<Mutex<Seen>>,
    cluster: Cluster,
}

impl Fleet {
    fn start() -> Self {
        let seen = Arc::<Mutex<Seen>>::default();
        let shared = Arc::clone(&seen);
        let cluster = Cluster::new(Trial::new(Provider::new(move |request| {
            let (mut seen, text) = (shared.lock().unwrap(), request.text());
            if request.purpose() != "act" {
                return say("Work is under way.");
            }
            let run = text.split_once("Job <").and_then(|(_, rest)| rest.split_once('>')).unwrap().0.parse().unwrap();
            seen.latest.insert(run, (request.arrived, asker(request)));
            seen.requests += 1;
            if seen.may_end && !request.results().is_empty() {
                return say("done");
            }
            let pause = Duration::from_millis(1000 + 20 * run as u64);
            shell(&format!("echo {0} >> effects; sleep 1; echo ran {0}", seen.requests)).after(pause)
        })));
        let servers = vec![cluster.trial.serve(&[]), cluster.trial.serve(&[])];
        let workers = vec![cluster.worker("first", &["--slots", &ON_THE_FIRST.to_string()])];
        let mut fleet = Self { workers, servers, runs: Vec::new(), seen, cluster };
        (0..RUNS).for_each(|run| fleet.add(run % 2));
        eventually("the first worker to be full", || fleet.on("first").len() == ON_THE_FIRST);
        fleet.workers.extend(["second", "third"].map(|name| fleet.cluster.worker(name, &["--slots", "30"])));
        fleet.all_go_on();
        fleet
    }

    fn add(&mut self, server: usize) {
        let run = self.runs.len();
        self.cluster.trial.write(&format!("{run}/effects"), "");
        let body = json!({"task": format!("Job <{run}>"), "workspace": run.to_string()});
        self.runs.push(self.servers[server].start(body));
    }

    fn on(&self, worker: &str) -> BTreeSet<usize> {
        let seen = self.seen.lock().unwrap();
        seen.latest.iter().filter(|(_, (_, asker))| asker == worker).map(|(run, _)| *run).collect()
    }

    /// Waits until each run has asked for another step.
    fn all_go_on(&self) {
        let now = Instant::now();
        let fresh = || self.seen.lock().unwrap().latest.values().filter(|(asked, _)| *asked > now).count();
        eventually("every run to go on", || fresh() == self.runs.len());
    }

    /// Returns how many runs were taken over.
    fn end(&self) -> usize {
        self.seen.lock().unwrap().may_end = true;
        let (server, mut taken_over) = (self.servers.last().unwrap(), 0);
        for (number, run) in self.runs.iter().enumerate() {
            eventually("the run to end", || server.get(run).ok()["status"] != "running");
            assert_eq!(server.stopped(run, "completed")["result"], "done");
            let events = history(server, run);
            // A command that its worker was lost before it could start has an unknown outcome, and no effect.
            let outputs = events.iter().filter_map(|event| event["output"].as_str());
            let ran = outputs.filter(|output| !output.contains("unknown")).map(|output| output.lines().next().unwrap());
            let effects = self.cluster.trial.read(&format!("{number}/effects"));
            assert_eq!(Vec::from_iter(effects.lines().map(|line| format!("ran {line}"))), Vec::from_iter(ran), "{run}");
            taken_over += usize::from(events.iter().any(|event| event["about"] == "resumed"));
        }
        assert_eq!(self.cluster.trial.provider.refusals(), [""; 0]);
        taken_over
    }
}

#[test]
fn a_killed_workers_runs_go_on_elsewhere_within_15_seconds() {
    let mut fleet = Fleet::start();
    fleet.workers.remove(0).kill();
    let killed = Instant::now();
    eventually("the runs to move", || fleet.on("first").is_empty());
    let took = killed.elapsed();
    println!("All had asked for a step elsewhere after {took:.1?}.");
    assert!(took < Duration::from_secs(15), "{took:?}");
    assert_eq!(fleet.end(), ON_THE_FIRST);
}

#[test]
fn a_worker_that_thaws_too_late_stores_and_starts_nothing() {
    let fleet = Fleet::start();
    fleet.workers[0].signal(Signal::STOP);
    // More than its socket holds, so that PostgreSQL is busy sending to it, and not idle.
    fleet
        .cluster
        .postgres
        .query("SELECT pg_notify('longhaul', repeat('x', 7000) || n) FROM generate_series(1, 3000) n");
    eventually("the runs to move", || fleet.on("first").is_empty());
    fleet.workers[0].signal(Signal::CONT);
    let losses = || fleet.workers[0].remarks().matches("has taken run").count();
    eventually("the thawed worker to give up", || losses() == ON_THE_FIRST);
    fleet.all_go_on();
    assert_eq!(fleet.end(), ON_THE_FIRST);
}

#[test]
fn a_worker_that_froze_during_a_commit_leaves_its_successors_commands_alone() {
    let later = format!("echo early; echo > begun; {}; echo late | tee ended", until_exists("go"));
    let cluster = Cluster::new(Trial::in_order([shell("touch slow-to-commit"), shell(&later)]));
    let (server, first) = (cluster.trial.serve(&[]), cluster.worker("first", &[]));
    server.items("/api/runs");
    cluster.postgres.query(
        "CREATE FUNCTION dawdle() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(3); RETURN NULL; END' LANGUAGE plpgsql;
         CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON longhaul.events INITIALLY DEFERRED FOR EACH ROW
         WHEN (NEW.body LIKE '%tool_started%slow-to-commit%') EXECUTE FUNCTION dawdle()",
    );
    let run = server.start(json!({}));
    let sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually("the commit to begin", || cluster.postgres.query(sleepers) == "1");
    first.signal(Signal::STOP);
    let second = cluster.worker("second", &[]);
    cluster.trial.wait_for_file("begun");
    // The command ends, and its result is not yet in the journal.
    second.signal(Signal::STOP);
    cluster.trial.write("go", "");
    cluster.trial.wait_for_file("ended");
    std::thread::sleep(Duration::from_secs(1));
    first.signal(Signal::CONT);
    eventually("the thawed worker to give up", || first.remarks().contains("has taken run"));
    second.signal(Signal::CONT);
    server.stopped(&run, "completed");
    assert!(cluster.trial.provider.result(1).contains("early\nlate"), "{}", cluster.trial.provider.result(1));
}

#[test]
fn runs_and_streams_outlast_a_restart_of_postgres_and_then_of_temporal() {
    let mut fleet = Fleet::start();
    let mut stream = fleet.servers[1].events(&format!("{}/events", fleet.runs[0]));
    fleet.cluster.postgres.stop();
    std::thread::sleep(Duration::from_secs(3));
    fleet.cluster.postgres.start("");
    fleet.all_go_on();

    fleet.cluster.temporal.stop();
    std::thread::sleep(Duration::from_secs(8));
    fleet.all_go_on();
    fleet.cluster.temporal.start();
    fleet.add(0);
    fleet.all_go_on();
    fleet.end();
    assert_eq!(seqs(&stream.until("run_finished")), seqs(&history(&fleet.servers[0], &fleet.runs[0])));
    fleet.cluster.wait_until_idle();
}

#[test]
fn runs_start_though_their_server_is_killed_before_they_are_dispatched() {
    let mut fleet = Fleet::start();
    fleet.cluster.temporal.stop();
    (0..3).for_each(|_| fleet.add(0));
    fleet.servers.remove(0).process.kill();
    assert_eq!(fleet.cluster.postgres.query("SELECT count(*) FROM longhaul.outbox"), "3");
    fleet.cluster.temporal.start();
    fleet.all_go_on();
    fleet.end();
}

#[test]
fn a_run_that_starts_on_one_server_is_watched_and_approved_on_the_other() {
    let fleet = Fleet::start();
    let (trial, [here, there]) = (&fleet.cluster.trial, &fleet.servers[..]) else { unreachable!() };
    let provider = Provider::in_order([write("报告.md", "一"), slowly(&["写", "好", "了"], Duration::from_secs(1))]);
    let run = here.start(json!({"approve": "ask", "settings": {"model.base_url": provider.url()}}));
    let mut stream = there.events(&format!("{run}/events"));
    let mut events = stream.until("run_finished");
    assert_eq!(there.items("/api/inbox").len(), 1);
    there.post(&format!("{run}/answer"), json!({"text": "yes"})).ok();
    events.extend(stream.until("run_finished"));
    let deltas = events.iter().filter(|event| event["type"] == "delta").map(|delta| delta["text"].as_str().unwrap());
    assert_eq!([String::from_iter(deltas), trial.read("报告.md")], ["写好了", "一"]);
    assert_eq!(seqs(&events), seqs(&history(here, &run)));
    assert_eq!(fleet.end(), 0);
}
