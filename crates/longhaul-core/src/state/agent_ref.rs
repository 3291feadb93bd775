//! One agent, borrowed from its run's state together with its definition.

use std::ptr;
use std::sync::LazyLock;
use std::time::Duration;

use super::{AgentState, Delegate, RESUME_CALL, RunState};
use crate::event::{AUDIT_TOOL, Assignment, Decision, Seq, Tie};
use crate::ids::{AgentKey, ROOT};
use crate::settings::Cadence;
use crate::system::{Agent, PROPOSE_PLAN, TOOLS, Toolset};
use crate::topology::Topology;

/// The definition of a topology's root, and of an agent that a reloaded system no longer has.
static NO_DEFINITION: LazyLock<Agent> = LazyLock::new(Agent::default);

#[derive(Clone, Copy)]
pub struct AgentRef<'a> {
    pub run: &'a RunState,
    pub key: &'a AgentKey,
    pub name: &'a str,
    pub state: &'a AgentState,
    pub definition: &'a Agent,
    /// `None` for the root.
    pub delegate: Option<&'a Delegate>,
}

impl RunState {
    pub fn root(&self) -> AgentRef<'_> {
        let name = self.setup.lead();
        let definition = match self.setup.system.agents.get(name) {
            Some(definition) if self.setup.topology().is_none() => definition,
            _ => &*NO_DEFINITION,
        };
        AgentRef { run: self, key: ROOT, name, state: &self.tree.root, definition, delegate: None }
    }

    pub fn agent(&self, key: &AgentKey) -> Option<AgentRef<'_>> {
        if key.is_root() {
            return Some(self.root());
        }
        let (key, delegate) = self.tree.delegates.get_key_value(key)?;
        let definition = delegate.assignment.definition.as_ref().or(self.setup.system.agents.get(&delegate.name));
        Some(AgentRef {
            run: self,
            key,
            name: &delegate.name,
            state: &delegate.state,
            definition: definition.unwrap_or(&*NO_DEFINITION),
            delegate: Some(delegate),
        })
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

    /// The topology that decides for this agent in the place of a model. Only the root can have one.
    pub fn topology(&self) -> Option<&'a Topology> {
        if self.is_root() { self.run.setup.topology() } else { None }
    }

    /// Whether the system has been reloaded, and no longer has an agent of this name.
    pub(crate) fn is_undefined(&self) -> bool {
        ptr::eq(self.definition, &*NO_DEFINITION) && self.topology().is_none()
    }

    pub fn cadence(&self) -> Cadence {
        self.definition.cadence.unwrap_or(self.run.setup.settings.context.cadence)
    }

    /// The steps between its checkpoints, if the user has fixed that.
    pub(crate) fn checkpoint_every(&self) -> Option<u64> {
        let steps = self.definition.checkpoint_every.or(self.run.setup.settings.context.checkpoint_every)?;
        Some(steps.get())
    }

    /// How long ago its model last replied, as of the latest record.
    pub(crate) fn time_since_reply(&self) -> Duration {
        let Some(replied_at) = self.state.replied_at else { return Duration::ZERO };
        // It is negative if the clock was set back.
        self.run.time.duration_since(replied_at).try_into().unwrap_or_default()
    }

    pub fn may_delegate(&self) -> bool {
        let depth = self.delegate.map_or(0, |delegate| delegate.depth);
        depth < self.run.setup.settings.max_depth.get()
    }

    pub fn verdict(&self) -> Option<bool> {
        match &self.state.decision {
            Some(Decision::Verdict { pass }) => Some(*pass),
            Some(Decision::Audit { points }) => Some(points.iter().all(|point| point.met)),
            _ => None,
        }
    }

    /// Whether its result is a decision, and not a piece of work.
    pub fn has_decided(&self) -> bool {
        self.state.decision.is_some()
    }

    /// The tool by which it must give a decision, if it must.
    pub(crate) fn owed_decision(&self) -> Option<&'a str> {
        self.assignment()?.owed_decision()
    }

    pub fn is_auditor(&self) -> bool {
        self.owed_decision() == Some(AUDIT_TOOL)
    }

    /// Whether it must have a plan approved by its lead before it changes anything.
    pub fn owes_plan(&self) -> bool {
        self.assignment().is_some_and(|assignment| assignment.plan_first) && !self.state.plan_approved
    }

    /// Whether the user has asked for a plan, and this is the agent that proposes it.
    pub fn plans_for_user(&self) -> bool {
        let is_planner = match self.assignment() {
            Some(assignment) => {
                assignment.tie == Tie::Step && assignment.added_tools.iter().any(|tool| tool == PROPOSE_PLAN)
            }
            None => self.topology().is_none(),
        };
        is_planner && self.run.setup.settings.plan
    }

    /// Whether it may change nothing, whatever the run may.
    pub fn is_read_only(&self) -> bool {
        self.owes_plan() || self.run.awaits_plan() || self.assignment().is_some_and(|assignment| assignment.read_only)
    }

    /// If it must see nothing of what others find: where the topmost isolated agent was started, among itself and those
    /// above it.
    pub fn isolated_since(&self) -> Option<Seq> {
        let topmost = self.run.tree.lineage(self.key).filter(|agent| agent.assignment.isolated).last()?;
        Some(topmost.since)
    }

    /// The task whose git worktree it works in.
    pub fn worktree(&self) -> Option<u64> {
        if let Some(task) = claimed_worktree(self.state) {
            return Some(task);
        }

        // A member outlasts the task that its lead held when it joined, so someone above must still hold that task.
        let inherited = self.assignment()?.worktree?;
        let tree = &self.run.tree;
        let mut above = tree.lineage(self.key).map(|delegate| &delegate.state).chain([&tree.root]);
        let is_held = above.any(|agent| claimed_worktree(agent) == Some(inherited));
        if is_held { Some(inherited) } else { None }
    }

    /// The groups of tools that it has loaded, oldest first.
    pub fn loaded_groups(&self) -> Vec<String> {
        self.state.loaded.keys().cloned().collect()
    }

    /// Its tools, once it has loaded these groups.
    pub fn toolset(&self, loaded_groups: &[String]) -> Toolset {
        let mut tools = Toolset::new(&self.run.setup.system, self.definition, loaded_groups, self.may_delegate());
        if let Some(assignment) = self.assignment() {
            tools.loaded.extend(assignment.added_tools.iter().cloned());
            if assignment.read_only {
                tools.loaded.retain(|tool| !TOOLS.edits_files(tool));
            }
        }
        if self.plans_for_user() {
            tools.loaded.insert(PROPOSE_PLAN.to_owned());
        }
        // The user may be back, and still have questions to answer from the time that they were away.
        if !self.is_auditor() && (self.run.setup.settings.unattended || self.state.aside.has_calls()) {
            tools.loaded.insert(RESUME_CALL.to_owned());
        }
        if self.skills().next().is_some() {
            tools.loaded.extend(["load_skill", "unload_skill"].map(String::from));
        }
        tools
    }

    /// The name and the description of each skill that it may load.
    pub fn skills(&self) -> impl Iterator<Item = (&'a String, &'a String)> + use<'a> {
        let definition = self.definition;
        self.run.setup.skills.iter().filter(move |(name, _)| definition.may_load(name))
    }

    /// Its forks and members that are at work.
    pub fn working_in_background(&self) -> impl Iterator<Item = (&'a AgentKey, &'a Delegate)> + use<'a> {
        let children = self.run.tree.children(self.key);
        children
            .filter(|(_, child)| child.state.is_at_work() && matches!(child.assignment.tie, Tie::Fork | Tie::Member))
    }

    /// An assignment for a child, which inherits this agent's restrictions and its worktree.
    pub fn assign(&self, tie: Tie, task: String) -> Assignment {
        Assignment {
            parent: self.key.clone(),
            tie,
            task,
            read_only: self.is_read_only(),
            isolated: self.assignment().is_some_and(|assignment| assignment.isolated),
            worktree: self.worktree(),
            ..Assignment::default()
        }
    }
}

/// The task that `agent` has claimed, if it has a worktree for it.
fn claimed_worktree(agent: &AgentState) -> Option<u64> {
    agent.claim.filter(|claim| claim.worktree).map(|claim| claim.task)
}
