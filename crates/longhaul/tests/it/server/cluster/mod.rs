//! Servers and workers on a real PostgreSQL and a real Temporal.

mod failures;
mod fleet;
mod heartbeats;
mod placement;
mod storage;
mod tls;

use std::time::Duration;

use longhaul_testkit::{Postgres, Request, Temporal};
use serde_json::Value;

use super::client::*;
use crate::support::*;

/// Each question to Temporal starts its command-line client, which is a large program.
const TEMPORAL_POLL_INTERVAL: Duration = Duration::from_secs(1);

struct Cluster {
    trial: Trial,
    postgres: Postgres,
    temporal: Temporal,
}

impl Trial {
    pub(super) fn on(mut self, postgres: &Postgres) -> Self {
        self.variables.push(("LONGHAUL_STORE_URL", postgres.url()));
        self
    }
}

impl Cluster {
    fn new(trial: Trial) -> Self {
        let (postgres, temporal) = std::thread::scope(|scope| {
            let temporal = scope.spawn(Temporal::new);
            let postgres = Postgres::new();
            (postgres, temporal.join().unwrap())
        });

        let mut trial = trial.on(&postgres);
        // The providers here tell runs apart by their tasks, so a prompt must not mention an earlier run's.
        trial.configure("context: {recent_runs: 0}");
        trial.variables.push(("LONGHAUL_TEMPORAL", temporal.url()));
        Self { trial, postgres, temporal }
    }

    /// The command that starts a worker. Its `name` is in its API key, so that the provider can tell which worker asks.
    fn command(&self, name: &str, flags: &[&str]) -> std::process::Command {
        let mut command = self.trial.command(BINARY);
        command.arg("worker").args(flags).env("OPENAI_API_KEY", format!("{KEY}-{name}"));
        command
    }

    /// Starts a worker, and waits until it is ready.
    fn launch(&self, command: &mut std::process::Command) -> Running {
        let mut worker = self.trial.launch(command);
        wait_for("the worker", || (worker.output() + &worker.remarks()).contains("Working on") || worker.has_exited());
        assert!(!worker.has_exited(), "{}", worker.remarks());
        worker
    }

    fn worker(&self, name: &str, flags: &[&str]) -> Running {
        self.launch(&mut self.command(name, flags))
    }

    fn has_workflows(&self, status: &str) -> bool {
        let answer = self.temporal.ask(&format!("workflow count --query ExecutionStatus='{status}'")).unwrap();
        // A count of 0 is left out.
        !answer["count"].is_null()
    }

    fn wait_until_idle(&self) {
        poll_every(TEMPORAL_POLL_INTERVAL, "the workflows to end", || !self.has_workflows("Running"));
    }

    /// The name of the worker that asked for each step.
    fn workers_by_step(&self) -> Vec<String> {
        self.trial.provider.steps().iter().map(worker_of).collect()
    }
}

fn worker_of(request: &Request) -> String {
    request.headers["authorization"].rsplit('-').next().unwrap().to_owned()
}

/// The events so far of a run that has stopped. None may be missing.
#[track_caller]
fn history(server: &Client, run: &str) -> Vec<Value> {
    let events: Vec<Value> = server.events(&format!("{run}/events?until_stopped=true")).collect();
    let last_seq = server.get(run).ok()["last_seq"].as_u64().unwrap();
    assert_eq!(seqs(&events), (1..=last_seq).collect::<Vec<_>>());
    events
}

/// Waits for a condition that starts a program or lists many runs.
#[track_caller]
fn eventually(what: &str, condition: impl FnMut() -> bool) {
    poll_every(Duration::from_millis(200), what, condition);
}
