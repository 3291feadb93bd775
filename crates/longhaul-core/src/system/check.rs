//! What can be wrong with a system that parses.

use std::collections::BTreeSet;

use super::{Agent, System, TOOLS, check_artifact_name, is_mcp};
use crate::text::{self, MAX_NAME_BYTES, is_name};

const MAX_AGENTS: usize = 200;

/// A problem, and the keys and indexes that lead to it in the file, joined by `/`.
#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub path: String,
    pub problem: String,
}

impl Fault {
    pub fn new(path: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { path: path.into(), problem: problem.into() }
    }

    /// `name` is not one of `known`, which are of the kind `what`.
    pub fn unknown<'a>(path: String, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let mut problem = format!("there is no {what} `{name}`");
        if let Some(nearest) = text::nearest(name, known) {
            problem += &format!("; the nearest is `{nearest}`");
        }
        Self::new(path, problem)
    }
}

impl System {
    /// Everything wrong that can be seen without the settings. `program_tools` are those that an embedding program adds.
    pub fn faults(&self, program_tools: &[&str]) -> Vec<Fault> {
        if !(1..=MAX_AGENTS).contains(&self.agents.len()) {
            return vec![Fault::new("agents", format!("a system has from 1 to {MAX_AGENTS} agents"))];
        }
        let mut faults = Vec::new();
        if self.name.contains('@') {
            faults.push(Fault::new("name", "a system's name cannot hold `@`"));
        }
        for (name, agent) in &self.agents {
            self.check_agent(name, agent, program_tools, &mut faults);
        }
        match &self.topology {
            Some(_) if !self.entry.is_empty() => faults.push(Fault::new(
                "entry",
                "a system has an `entry` or a `topology`, not both; `--agent NAME` talks to one agent of either",
            )),
            Some(topology) => faults.extend(topology.faults(self)),
            None => faults.extend(self.missing_agent("entry".to_owned(), &self.entry)),
        }
        // Other runtimes allow cycles, which `max_depth` then bounds.
        if self.foreign.is_none() {
            faults.extend(self.first_cycle());
        }
        faults
    }

    /// The fault at `path`, if the system has no agent called `name`.
    pub(crate) fn missing_agent(&self, path: String, name: &str) -> Option<Fault> {
        if self.agents.contains_key(name) {
            return None;
        }
        Some(Fault::unknown(path, "agent", name, self.agents.keys().map(String::as_str)))
    }

    fn check_agent(&self, name: &str, agent: &Agent, program_tools: &[&str], faults: &mut Vec<Fault>) {
        let path = format!("agents/{name}");
        if let Err(problem) = check_agent_name(name, program_tools) {
            faults.push(Fault::new(format!("{path}/"), problem));
        }

        let groups: Vec<&str> = TOOLS.groups.keys().map(String::as_str).collect();
        let mut known: Vec<&str> = TOOLS.names().collect();
        known.extend_from_slice(&groups);
        known.extend(self.agents.keys().map(String::as_str));
        known.extend_from_slice(program_tools);
        for (index, tool) in agent.tools.iter().enumerate() {
            if !is_mcp(tool) && self.foreign_tool(tool).is_none() && !known.contains(&tool.as_str()) {
                let path = format!("{path}/tools/{index}");
                faults.push(Fault::unknown(path, "tool, group or agent", tool, known.iter().copied()));
            }
        }
        for (index, group) in agent.on_demand.iter().enumerate() {
            if !TOOLS.groups.contains_key(group) || self.agents.contains_key(group) {
                let path = format!("{path}/on_demand/{index}");
                faults.push(Fault::unknown(path, "group of tools", group, groups.iter().copied()));
            }
        }

        if agent.model.is_some() && agent.roles.act.is_some() {
            faults.push(Fault::new(format!("{path}/model"), "`model` and `roles.act` are the same thing; keep one"));
        }
        if let Some(judge) = &agent.judge {
            faults.extend(self.missing_agent(format!("{path}/judge"), judge));
        }
        if let Some(artifact) = &agent.artifact
            && let Err(problem) = check_artifact_name(artifact)
        {
            faults.push(Fault::new(format!("{path}/artifact"), problem));
        }
    }

    fn first_cycle(&self) -> Option<Fault> {
        let mut cleared = BTreeSet::new();
        self.agents.keys().find_map(|name| self.find_cycle(&mut vec![name.as_str()], &mut cleared))
    }

    /// A chain of calls and judges that leads from the end of `trail` back into it. `cleared` collects the agents that
    /// lead to no cycle.
    fn find_cycle<'a>(&'a self, trail: &mut Vec<&'a str>, cleared: &mut BTreeSet<&'a str>) -> Option<Fault> {
        let name = *trail.last()?;
        if cleared.contains(name) {
            return None;
        }
        let agent = self.agents.get(name)?;
        let calls = agent.tools.iter().enumerate().map(|(index, tool)| (format!("tools/{index}"), tool));
        let judge = agent.judge.iter().map(|judge| ("judge".to_owned(), judge));

        for (key, next) in calls.chain(judge) {
            if let Some(start) = trail.iter().position(|earlier| earlier == next) {
                let problem = format!("agents call each other in a cycle: {} → {next}", trail[start..].join(" → "));
                return Some(Fault::new(format!("agents/{name}/{key}"), problem));
            }
            trail.push(next);
            if let Some(fault) = self.find_cycle(trail, cleared) {
                return Some(fault);
            }
            trail.pop();
        }
        cleared.insert(name);
        None
    }
}

fn check_agent_name(name: &str, program_tools: &[&str]) -> Result<(), String> {
    if !is_name(name) {
        let rule = format!("up to {MAX_NAME_BYTES} ASCII letters, digits, `_` and `-`, starting with a letter");
        return Err(format!(
            "`{name}` cannot be an agent's name, which is {rule}; its description can be in any language"
        ));
    }
    if TOOLS.is_built_in(name) || program_tools.contains(&name) || is_mcp(name) {
        return Err(format!("`{name}` is a tool's name; give the agent another"));
    }
    Ok(())
}
