//! Servers and workers on a real PostgreSQL and a real Temporal.

mod failures;
mod placement;
mod storage;
mod tls;

use std::time::Duration;

use longhaul_testkit::{Postgres, Request, Temporal};
use serde_json::Value;

use super::client::*;
use crate::support::*;

struct Cluster {
    trial: Trial,
    postgres: Postgres,
    temporal: Temporal,
}

impl Trial {
    fn on(mut self, postgres: &Postgres) -> Self {
        self.variables.push(("LONGHAUL_STORE_URL", postgres.url()));
        self
    }
}

impl Cluster {
    fn new(trial: Trial) -> Self {
        let (postgres, temporal) = (Postgres::new(), Temporal::new());
        let mut trial = trial.on(&postgres);
        // Providers here tell runs apart by their tasks, which later runs must then not be told of.
        trial.configure("context: {recent_runs: 0}");
        trial.variables.push(("LONGHAUL_TEMPORAL", temporal.url()));
        Self { trial, postgres, temporal }
    }

    /// Its `name` is in its key, so that the provider can tell who asks.
    fn command(&self, name: &str, flags: &[&str]) -> std::process::Command {
        let mut command = self.trial.command(BINARY);
        command.arg("worker").args(flags).env("OPENAI_API_KEY", format!("{KEY}-{name}"));
        command
    }

    fn launch(&self, command: &mut std::process::Command) -> Running {
        let mut worker = self.trial.launch(command);
        wait_for("the worker", || (worker.output() + &worker.remarks()).contains("Working on") || worker.has_exited());
        assert!(!worker.has_exited(), "{}", worker.remarks());
        worker
    }

    fn worker(&self, name: &str, flags: &[&str]) -> Running {
        self.launch(&mut self.command(name, flags))
    }

    fn wait_until_idle(&self) {
        let open = || self.temporal.ask("workflow count --query ExecutionStatus='Running'").unwrap();
        eventually("the workflows to end", || open()["count"].is_null());
    }

    /// Who asked for each step.
    fn askers(&self) -> Vec<String> {
        self.trial.provider.steps().iter().map(asker).collect()
    }
}

fn asker(request: &Request) -> String {
    request.headers["authorization"].rsplit('-').next().unwrap().to_owned()
}

/// The events so far of a run that has stopped. None may be missing.
#[track_caller]
fn history(server: &Client, run: &str) -> Vec<Value> {
    let events = Vec::from_iter(server.events(&format!("{run}/events?until_stopped=true")));
    assert_eq!(seqs(&events), Vec::from_iter(1..=server.get(run).ok()["last_seq"].as_u64().unwrap()));
    events
}

/// For conditions that are costly to look at.
#[track_caller]
fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || {
        condition() || {
            std::thread::sleep(Duration::from_millis(200));
            false
        }
    });
}
