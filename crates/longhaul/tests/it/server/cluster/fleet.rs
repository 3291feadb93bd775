//! Two servers and three workers with many busy runs, for the tests of failures.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use longhaul_testkit::{Provider, Reply, say};
use serde_json::json;

use super::*;

#[derive(Clone, Copy)]
pub(super) struct Size {
    runs: usize,
    /// How many of them the first worker drives.
    pub(super) on_first: usize,
    /// How long each reply and each command takes. More runs go slower, so that they leave the processors some room.
    seconds: u64,
}

/// Enough for every worker to have runs, with some in a request and some in a command.
pub(super) const SMALL: Size = Size { runs: 6, on_first: 3, seconds: 2 };
/// A worker has more runs than connections to PostgreSQL.
pub(super) const LARGE: Size = Size { runs: 50, on_first: 20, seconds: 6 };

/// Each run appends a new number to its file, step after step, until [`Fleet::finish`].
pub(super) struct Fleet {
    pub(super) workers: Vec<Running>,
    pub(super) servers: Vec<Served>,
    /// The runs' paths in the API, by their numbers.
    pub(super) runs: Vec<String>,
    model: Arc<Mutex<Model>>,
    pub(super) cluster: Cluster,
}

/// The provider's script, and what it has seen.
#[derive(Default)]
struct Model {
    /// By the run's number.
    last_steps: BTreeMap<usize, Step>,
    requests: usize,
    may_end: bool,
}

struct Step {
    asked_at: Instant,
    worker: String,
}

impl Model {
    fn reply(&mut self, request: &Request, seconds: u64) -> Reply {
        if request.purpose() != "act" {
            return say("Work is under way.");
        }

        let run = run_number(request);
        self.last_steps.insert(run, Step { asked_at: request.arrived, worker: worker_of(request) });
        self.requests += 1;
        if self.may_end && !request.results().is_empty() {
            return say("done");
        }

        // Each run has a pace of its own, so that a failure finds them at different points.
        let pause = Duration::from_secs(seconds) + Duration::from_millis(run as u64 * 300 % 2000);
        let number = self.requests;
        shell(&format!("echo {number} >> effects; sleep {seconds}; echo ran {number}")).after(pause)
    }
}

fn run_number(request: &Request) -> usize {
    let text = request.text();
    let (_, rest) = text.split_once("Job <").unwrap();
    let (number, _) = rest.split_once('>').unwrap();
    number.parse().unwrap()
}

impl Fleet {
    /// Returns once every run is going, and the first worker is full.
    pub(super) fn start(size: Size) -> Self {
        let model = Arc::<Mutex<Model>>::default();
        let shared = Arc::clone(&model);
        let provider = Provider::new(move |request| shared.lock().unwrap().reply(request, size.seconds));
        let cluster = Cluster::new(Trial::new(provider));
        let servers = vec![cluster.trial.serve(&[]), cluster.trial.serve(&[])];
        let workers = vec![cluster.worker("first", &["--slots", &size.on_first.to_string()])];
        let mut fleet = Self { workers, servers, runs: Vec::new(), model, cluster };

        for run in 0..size.runs {
            fleet.add_run(run % 2);
        }
        wait_for("the first worker to be full", || fleet.runs_on("first") == size.on_first);

        for name in ["second", "third"] {
            let worker = fleet.cluster.worker(name, &["--slots", "30"]);
            fleet.workers.push(worker);
        }
        fleet.wait_for_progress();
        fleet
    }

    /// Starts one more run through the server with this index.
    pub(super) fn add_run(&mut self, server: usize) {
        let run = self.runs.len();
        self.cluster.trial.write(&format!("{run}/effects"), "");
        let body = json!({"task": format!("Job <{run}>"), "workspace": run.to_string()});
        self.runs.push(self.servers[server].start(body));
    }

    /// How many runs asked for their latest step on `worker`.
    pub(super) fn runs_on(&self, worker: &str) -> usize {
        let model = self.model.lock().unwrap();
        model.last_steps.values().filter(|step| step.worker == worker).count()
    }

    /// Waits until each run has asked for another step.
    pub(super) fn wait_for_progress(&self) {
        let now = Instant::now();
        wait_for("every run to go on", || {
            let model = self.model.lock().unwrap();
            model.last_steps.values().filter(|step| step.asked_at > now).count() == self.runs.len()
        });
    }

    /// Lets the runs end, and checks that each command took effect exactly once. Returns how many runs were taken over.
    pub(super) fn finish(&self) -> usize {
        self.model.lock().unwrap().may_end = true;
        let server = self.servers.last().unwrap();
        let mut taken_over = 0;
        for (number, run) in self.runs.iter().enumerate() {
            assert_eq!(server.stopped(run, "completed")["result"], "done");
            let events = history(server, run);

            // A command whose worker was lost before it could start has an unknown outcome, and no effect.
            let outputs = events.iter().filter_map(|event| event["output"].as_str());
            let known = outputs.filter(|output| !output.contains("unknown"));
            let reported: Vec<&str> = known.map(|output| output.lines().next().unwrap()).collect();
            let effects = self.cluster.trial.read(&format!("{number}/effects"));
            let ran: Vec<String> = effects.lines().map(|line| format!("ran {line}")).collect();
            assert_eq!(ran, reported, "{run}");

            if events.iter().any(|event| event["about"] == "resumed") {
                taken_over += 1;
            }
        }
        assert_eq!(self.cluster.trial.provider.refusals(), [""; 0]);
        taken_over
    }
}
