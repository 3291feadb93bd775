//! One agent within its run.

use std::sync::LazyLock;

use super::{AgentState, Delegate, RunState};
use crate::event::{Assignment, Tie};
use crate::ids::ROOT;
use crate::settings::Cadence;
use crate::system::{Agent, TOOLS, Toolset};
use crate::topology::Topology;

/// For a topology's root, and for an agent that a reloaded system no longer has.
static NOBODY: LazyLock<Agent> = LazyLock::new(Agent::default);

#[derive(Clone, Copy)]
pub struct AgentRef<'a> {
    pub run: &'a RunState,
    pub key: &'a str,
    pub name: &'a str,
    pub state: &'a AgentState,
    pub definition: &'a Agent,
    /// `None` for the root.
    pub delegate: Option<&'a Delegate>,
}

impl RunState {
    pub fn root(&self) -> AgentRef<'_> {
        let name = self.setup.lead();
        let definition = self.setup.system.agents.get(name).filter(|_| self.setup.topology().is_none());
        AgentRef {
            run: self,
            key: ROOT,
            name,
            state: &self.tree.root,
            definition: definition.unwrap_or(&NOBODY),
            delegate: None,
        }
    }

    pub fn agent(&self, key: &str) -> Option<AgentRef<'_>> {
        if key == ROOT {
            return Some(self.root());
        }
        let (key, delegate @ Delegate { name, assignment, state, .. }) = self.tree.delegates.get_key_value(key)?;
        let definition = assignment.definition.as_ref().or(self.setup.system.agents.get(name)).unwrap_or(&NOBODY);
        Some(AgentRef { run: self, key, name, state, definition, delegate: Some(delegate) })
    }
}

impl<'a> AgentRef<'a> {
    pub fn assignment(&self) -> Option<&'a Assignment> {
        Some(&self.delegate?.assignment)
    }

    pub fn is_root(&self) -> bool {
        self.delegate.is_none()
    }

    pub fn is_member(&self) -> bool {
        self.assignment().is_some_and(|assignment| assignment.tie == Tie::Member)
    }

    /// The topology that this seat plays instead of asking a model.
    pub fn topology(&self) -> Option<&'a Topology> {
        self.run.setup.topology().filter(|_| self.is_root())
    }

    pub(crate) fn is_undefined(&self) -> bool {
        std::ptr::eq(self.definition, &*NOBODY) && self.topology().is_none()
    }

    pub fn cadence(&self) -> Cadence {
        self.definition.cadence.unwrap_or(self.run.setup.settings.context.cadence)
    }

    pub(crate) fn checkpoint_every(&self) -> u64 {
        self.definition.checkpoint_every.unwrap_or(self.run.setup.settings.context.checkpoint_every).get()
    }

    pub fn may_delegate(&self) -> bool {
        self.delegate.map_or(0, |delegate| delegate.depth) < self.run.setup.settings.max_depth.get()
    }

    pub fn verdict(&self) -> Option<bool> {
        if let Some(crate::event::Decision::Verdict { pass }) = self.state.decision { Some(pass) } else { None }
    }

    /// Whether its result is a decision, and not a piece of work.
    pub fn has_decided(&self) -> bool {
        self.state.decision.is_some()
    }

    /// The tool by which it must give a decision, if it must.
    pub(crate) fn owed_decision(&self) -> Option<&'a str> {
        self.assignment()?.owed_decision()
    }

    pub fn owes_plan(&self) -> bool {
        self.assignment().is_some_and(|assignment| assignment.plan_first) && !self.state.plan_approved
    }

    /// Whether it may change nothing, whatever the run may.
    pub fn is_read_only(&self) -> bool {
        self.owes_plan() || self.assignment().is_some_and(|assignment| assignment.read_only)
    }

    /// Where the attempt began that it belongs to, if that must see nothing of what others find.
    pub fn isolated_since(&self) -> Option<crate::event::Seq> {
        self.run.tree.lineage(self.key).filter(|above| above.assignment.isolated).last().map(|top| top.since)
    }

    /// The task whose git worktree it works in.
    pub fn worktree(&self) -> Option<u64> {
        let (tree, held) =
            (&self.run.tree, |agent: &AgentState| agent.claim.filter(|claim| claim.worktree).map(|claim| claim.task));
        // A member outlasts the task that its lead held when it joined.
        let is_held = |task: &u64| {
            tree.lineage(self.key).map(|above| &above.state).chain([&tree.root]).any(|above| held(above) == Some(*task))
        };
        held(self.state).or_else(|| self.assignment()?.worktree.filter(is_held))
    }

    /// The groups of tools that it has loaded, oldest first.
    pub fn loaded_groups(&self) -> Vec<String> {
        self.state.loaded.keys().cloned().collect()
    }

    /// Its tools, once it has loaded these groups.
    pub fn toolset(&self, loaded_groups: &[String]) -> Toolset {
        let mut tools = Toolset::new(&self.run.setup.system, self.definition, loaded_groups, self.may_delegate());
        tools.loaded.extend(self.assignment().into_iter().flat_map(|assignment| assignment.added_tools.clone()));
        if self.assignment().is_some_and(|assignment| assignment.read_only) {
            tools.loaded.retain(|tool| !TOOLS.edits_files(tool));
        }
        if self.skills().next().is_some() {
            tools.loaded.extend(["load_skill", "unload_skill"].map(String::from));
        }
        tools
    }

    /// The name and the description of each skill that it may load.
    pub fn skills(&self) -> impl Iterator<Item = (&'a String, &'a String)> + use<'a> {
        let own = &self.definition.skills;
        self.run.setup.skills.iter().filter(move |(name, _)| own.iter().any(|given| given == "*" || given == *name))
    }

    /// The forks and members that it has at work, by key.
    pub fn working_in_background(&self) -> impl Iterator<Item = (&'a str, &'a Delegate)> + use<'a> {
        let children = self.run.tree.children(self.key);
        children
            .filter(|(_, child)| child.state.is_at_work() && matches!(child.assignment.tie, Tie::Fork | Tie::Member))
    }

    /// The start of an assignment for a child, which is bound as this agent is.
    pub fn assign(&self, tie: Tie, task: String) -> Assignment {
        let isolated = self.assignment().is_some_and(|assignment| assignment.isolated);
        let (parent, read_only, worktree) = (self.key.to_owned(), self.is_read_only(), self.worktree());
        Assignment { parent, tie, task, read_only, isolated, worktree, ..Assignment::default() }
    }
}
