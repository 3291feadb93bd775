//! A system, drawn as the tree of who calls whom.

use std::collections::BTreeSet;

use longhaul_core::system::System;
use longhaul_core::text;

const DESCRIPTION_CHARACTERS: usize = 100;

pub(crate) fn system_tree(system: &System) -> String {
    let title = format!("{}: {}", system.name, system.description);
    let mut tree = Tree { system, drawn: BTreeSet::new(), text: title.trim_end_matches([':', ' ']).to_owned() };

    let mut roots = vec![system.entry.as_str()];
    if let Some(topology) = &system.topology {
        tree.text += &format!("\n{}", topology.outline());
        roots = topology.agents();
    }
    let roots: Vec<Node<'_>> = roots.into_iter().map(Node::agent).collect();
    tree.draw_all("", &roots);

    let uncalled: Vec<Node<'_>> =
        system.agents.keys().map(String::as_str).filter(|name| !tree.drawn.contains(name)).map(Node::agent).collect();
    if !uncalled.is_empty() {
        tree.text += "\nOnly by --agent NAME, or @NAME in the chat:";
        tree.draw_all("", &uncalled);
    }
    tree.text
}

struct Node<'a> {
    name: &'a str,
    /// Follows the name.
    suffix: &'static str,
}

impl<'a> Node<'a> {
    fn agent(name: &'a str) -> Self {
        Self { name, suffix: "" }
    }
}

struct Tree<'a> {
    system: &'a System,
    /// An agent that several others call is drawn in full only once.
    drawn: BTreeSet<&'a str>,
    text: String,
}

impl<'a> Tree<'a> {
    fn draw_all(&mut self, indent: &str, nodes: &[Node<'a>]) {
        for (index, node) in nodes.iter().enumerate() {
            let is_last = index + 1 == nodes.len();
            let connector = if is_last { "└─ " } else { "├─ " };
            self.text += &format!("\n{indent}{connector}{}{}", node.name, node.suffix);

            let is_new = self.drawn.insert(node.name);
            if is_new {
                let continuation = if is_last { "   " } else { "│  " };
                self.draw_details(&format!("{indent}{continuation}"), node.name);
            } else {
                self.text += " (as above)";
            }
        }
    }

    /// Draws what follows an agent's name: its model, description and tools, and the agents that it calls.
    fn draw_details(&mut self, indent: &str, name: &str) {
        let system = self.system;
        let agent = &system.agents[name];
        if let Some(model) = agent.acting_model() {
            self.text += &format!(" [{model}]");
        }
        if !agent.description.is_empty() {
            self.text += &format!(": {}", text::brief(&agent.description, DESCRIPTION_CHARACTERS));
        }

        let mut children: Vec<Node<'a>> = system.callees(agent).map(String::as_str).map(Node::agent).collect();
        if let Some(judge) = agent.judge.as_deref() {
            children.push(Node { name: judge, suffix: ", its judge" });
        }

        let tools: Vec<String> =
            agent.tools.iter().filter(|tool| !system.agents.contains_key(*tool)).cloned().collect();
        let margin = if children.is_empty() { "  " } else { "│ " };
        for (label, list) in [("tools", &tools), ("on demand", &agent.on_demand), ("skills", &agent.skills)] {
            if !list.is_empty() {
                self.text += &format!("\n{indent}{margin}{label}: {}", list.join(", "));
            }
        }
        self.draw_all(indent, &children);
    }
}
