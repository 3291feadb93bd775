//! A system, drawn as the tree of who calls whom.

use std::collections::BTreeSet;

use longhaul_core::system::System;
use longhaul_core::text;

const DESCRIPTION_CHARACTERS: usize = 100;

pub(crate) fn system_tree(system: &System) -> String {
    let mut tree = Tree {
        system,
        drawn: BTreeSet::new(),
        text: format!("{}: {}", system.name, system.description).trim_end_matches([':', ' ']).to_owned(),
    };
    let mut tops = vec![system.entry.as_str()];
    if let Some(topology) = &system.topology {
        tree.text += &format!("\n{}", topology.outline());
        tops = topology.cast();
    }
    tree.branches("", Vec::from_iter(tops.into_iter().map(|name| (name, ""))));
    let others = Vec::from_iter(system.agents.keys().map(String::as_str).filter(|name| !tree.drawn.contains(name)));
    if !others.is_empty() {
        tree.text += "\nOnly by --agent NAME, or @NAME in the chat:";
        tree.branches("", Vec::from_iter(others.into_iter().map(|name| (name, ""))));
    }
    tree.text
}

struct Tree<'a> {
    system: &'a System,
    /// An agent that several call is drawn in full once.
    drawn: BTreeSet<&'a str>,
    text: String,
}

impl<'a> Tree<'a> {
    fn branches(&mut self, indent: &str, names: Vec<(&'a str, &str)>) {
        for (index, (name, role)) in names.iter().enumerate() {
            let (twig, trunk) = if index + 1 == names.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let (agent, inner) = (&self.system.agents[*name], format!("{indent}{trunk}"));
            self.text += &format!("\n{indent}{twig}{name}{role}");
            if !self.drawn.insert(name) {
                self.text += " (as above)";
                continue;
            }
            self.text.extend(agent.acting_model().map(|model| format!(" [{model}]")));
            self.text.extend(
                (!agent.description.is_empty())
                    .then(|| format!(": {}", text::brief(&agent.description, DESCRIPTION_CHARACTERS))),
            );
            let callees = self.system.callees(agent).map(|callee| (callee.as_str(), ""));
            let below = Vec::from_iter(callees.chain(agent.judge.as_deref().map(|judge| (judge, ", its judge"))));
            let tools =
                Vec::from_iter(agent.tools.iter().filter(|tool| !self.system.agents.contains_key(*tool)).cloned());
            let line = if below.is_empty() { "  " } else { "│ " };
            for (label, list) in [("tools", &tools), ("on demand", &agent.on_demand), ("skills", &agent.skills)] {
                self.text.extend((!list.is_empty()).then(|| format!("\n{inner}{line}{label}: {}", list.join(", "))));
            }
            self.branches(&inner, below);
        }
    }
}
