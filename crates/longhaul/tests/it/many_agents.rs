//! What the tests of many agents share.

use longhaul_testkit::{Provider, Reply, Request, call, say};
use serde_json::{Value, json};

use crate::support::*;

/// A trial of the system in `yaml`. `script` gets the agent's name and how many steps its prompt shows, so it keeps
/// no count of its own that a kill could upset.
pub(crate) fn with_system(
    yaml: &str,
    mut script: impl FnMut(&str, usize, &Request) -> Reply + Send + 'static,
) -> Trial {
    let trial = Trial::new(Provider::new(move |request| match request.purpose() {
        "act" => script(request.agent(), request.step(), request),
        _ => say("Work is under way."),
    }));
    trial.write("../team.yaml", yaml);
    trial.configure(&format!("system: {}", json!(trial.root.path().join("team.yaml"))));
    trial
}

pub(crate) fn task(agent: &str, task: &str) -> Reply {
    call(agent, json!({"task": task}))
}

pub(crate) fn verdict(pass: bool, reason: &str) -> Reply {
    call("submit_verdict", json!({"pass": pass, "reason": reason}))
}

pub(crate) fn fail(reason: &str) -> Reply {
    call("finish", json!({"status": "failed", "result": reason}))
}

/// A command that ends once the file `name` exists.
pub(crate) fn until_exists(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.02; done")
}

/// The last result in the prompt.
pub(crate) fn last(request: &Request) -> &str {
    request.results().last().copied().unwrap_or_default()
}

/// The agent's latest task.
pub(crate) fn own_task(request: &Request) -> &str {
    let found = request.messages.iter().rev().find_map(|message| message.text.rsplit_once("[Your task"));
    let Some((_, from_heading)) = found else { return "" };
    let Some((_, task)) = from_heading.split_once('\n') else { return "" };
    task.split("\n\n<runtime>").next().unwrap()
}

impl Trial {
    pub(crate) fn steps_of(&self, agent: &str) -> Vec<Request> {
        self.provider.steps().into_iter().filter(|request| request.agent() == agent).collect()
    }

    /// All that `agent` was shown in its last step.
    pub(crate) fn shown(&self, agent: &str) -> String {
        self.steps_of(agent).last().expect("a step").text()
    }

    pub(crate) fn sorted_lines(&self, name: &str) -> Vec<String> {
        let mut lines: Vec<String> = self.read(name).lines().map(str::to_owned).collect();
        lines.sort();
        lines
    }

    /// What a command that must succeed prints with `--json`.
    pub(crate) fn listing(&self, arguments: &[&str]) -> Value {
        self.cli(&[arguments, &["--json"]].concat()).exited(0).last()
    }

    pub(crate) fn git(&self, arguments: &str) -> String {
        let line = format!("git -c user.name=t -c user.email=t@localhost {arguments}");
        let output = self.command("sh").args(["-c", &line]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Finished {
    pub(crate) fn result(&self) -> String {
        self.last()["result"].as_str().unwrap().to_owned()
    }

    /// The most instances of `agent` that were at work at one time.
    pub(crate) fn most_at_once(&self, agent: &str) -> i32 {
        let mut at_work = 0;
        let mut most = 0;
        for event in self.events().iter().filter(|event| event["agent"] == agent) {
            if event["type"] == "agent_started" {
                at_work += 1;
            } else if event["type"] == "agent_finished" {
                at_work -= 1;
            }
            most = most.max(at_work);
        }
        most
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "no {piece:?} in:\n{text}");
    }
}
