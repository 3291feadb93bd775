//! What can be wrong with a system that parses.

use std::collections::BTreeSet;

use super::{Agent, System, TOOLS, is_mcp};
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
        let hint = text::nearest(name, known).map(|nearest| format!("; the nearest is `{nearest}`"));
        Self::new(path, format!("there is no {what} `{name}`{}", hint.unwrap_or_default()))
    }
}

impl System {
    /// Everything wrong that can be seen without the settings. `own_tools` are those of the program that drives it.
    pub fn faults(&self, own_tools: &[&str]) -> Vec<Fault> {
        if !(1..=MAX_AGENTS).contains(&self.agents.len()) {
            return vec![Fault::new("agents", format!("a system has from 1 to {MAX_AGENTS} agents"))];
        }
        let mut faults = Vec::new();
        if self.name.contains('@') {
            faults.push(Fault::new("name", "a system's name cannot hold `@`"));
        }
        for (name, agent) in &self.agents {
            self.check_agent(name, agent, own_tools, &mut faults);
        }
        match &self.topology {
            Some(_) if !self.entry.is_empty() => faults.push(Fault::new(
                "entry",
                "a system has an `entry` or a `topology`, not both; `--agent NAME` talks to one agent of either",
            )),
            Some(topology) => faults.extend(topology.faults(self)),
            None => faults.extend(self.missing_agent("entry".to_owned(), &self.entry)),
        }
        let mut sound = BTreeSet::new();
        // Other runtimes allow cycles, which `max_depth` then bounds.
        faults.extend(
            self.agents
                .keys()
                .filter(|_| self.foreign.is_none())
                .find_map(|name| self.cycle(&mut vec![name], &mut sound)),
        );
        faults
    }

    pub(crate) fn missing_agent(&self, path: String, name: &str) -> Option<Fault> {
        (!self.agents.contains_key(name))
            .then(|| Fault::unknown(path, "agent", name, self.agents.keys().map(String::as_str)))
    }

    fn check_agent(&self, name: &str, agent: &Agent, own_tools: &[&str], faults: &mut Vec<Fault>) {
        let at = |rest: &str| format!("agents/{name}/{rest}");
        if !is_name(name) {
            let rule = format!("up to {MAX_NAME_BYTES} ASCII letters, digits, `_` and `-`, starting with a letter");
            faults.push(Fault::new(
                at(""),
                format!("`{name}` cannot be an agent's name, which is {rule}; its description can be in any language"),
            ));
        } else if TOOLS.is_built_in(name) || own_tools.contains(&name) || is_mcp(name) {
            faults.push(Fault::new(at(""), format!("`{name}` is a tool's name; give the agent another")));
        }
        let groups = || TOOLS.groups.keys().map(String::as_str);
        let known = || {
            TOOLS.names().chain(groups()).chain(self.agents.keys().map(String::as_str)).chain(own_tools.iter().copied())
        };
        let is_known =
            |tool: &str| is_mcp(tool) || self.foreign_tool(tool).is_some() || known().any(|name| name == tool);
        for (index, tool) in agent.tools.iter().enumerate().filter(|(_, tool)| !is_known(tool)) {
            faults.push(Fault::unknown(at(&format!("tools/{index}")), "tool, group or agent", tool, known()));
        }
        for (index, group) in agent.on_demand.iter().enumerate() {
            if !TOOLS.groups.contains_key(group) || self.agents.contains_key(group) {
                faults.push(Fault::unknown(at(&format!("on_demand/{index}")), "group of tools", group, groups()));
            }
        }
        if agent.model.is_some() && agent.roles.act.is_some() {
            faults.push(Fault::new(at("model"), "`model` and `roles.act` are the same thing; keep one"));
        }
        faults.extend(agent.judge.as_ref().and_then(|judge| self.missing_agent(at("judge"), judge)));
        let bad_name = agent.artifact.as_deref().and_then(|name| super::check_artifact_name(name).err());
        faults.extend(bad_name.map(|problem| Fault::new(at("artifact"), problem)));
    }

    /// A chain of calls and judges that leads from the end of `trail` back into it.
    fn cycle<'a>(&'a self, trail: &mut Vec<&'a str>, sound: &mut BTreeSet<&'a str>) -> Option<Fault> {
        let name = *trail.last()?;
        let agent = self.agents.get(name).filter(|_| !sound.contains(name))?;
        let calls = agent.tools.iter().enumerate().map(|(index, tool)| (format!("tools/{index}"), tool));
        for (place, next) in calls.chain(agent.judge.iter().map(|judge| ("judge".to_owned(), judge))) {
            if let Some(start) = trail.iter().position(|earlier| earlier == next) {
                let chain = trail[start..].join(" → ");
                return Some(Fault::new(
                    format!("agents/{name}/{place}"),
                    format!("agents call each other in a cycle: {chain} → {next}"),
                ));
            }
            trail.push(next);
            if let Some(fault) = self.cycle(trail, sound) {
                return Some(fault);
            }
            trail.pop();
        }
        sound.insert(name);
        None
    }
}
