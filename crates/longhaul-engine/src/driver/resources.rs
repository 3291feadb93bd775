//! What one agent works with. It is made anew when the settings, the agent's tools or its folder change.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use longhaul_core::assessment::Style;
use longhaul_core::message::ToolSpec;
use longhaul_core::prompt::PromptPrefix;
use longhaul_core::state::AgentRef;
use longhaul_tools::{Browser, Failure, Sandbox, Workspace};
use parking_lot::Mutex;

use super::shared::SharedRun;
use crate::run::context::{AgentModels, RunContext};
use crate::tools::ToolRegistry;

pub(super) struct AgentResources {
    pub(super) run_context: Arc<RunContext>,
    pub(super) tools: ToolRegistry,
    pub(super) prefix: PromptPrefix,
    pub(super) models: AgentModels,
    /// The style of prompt that the acting model gets.
    pub(super) style: Style,
    pub(super) browser: Browser,
    /// The folders of its loaded skills.
    pub(super) skill_dirs: Vec<PathBuf>,
    /// The task whose worktree it works in, and that worktree.
    task: Option<u64>,
    worktree: Option<Result<(Workspace, Sandbox), Failure>>,
    /// How many groups of tools it had loaded when `tools` was made.
    groups_loaded: usize,
}

/// The same list as other agents have, if any has it: the schemas weigh as much as a whole prompt.
fn deduplicated(tools: Arc<[ToolSpec]>) -> Arc<[ToolSpec]> {
    const MAX_LISTS: usize = 32;
    static IN_USE: Mutex<Vec<Weak<[ToolSpec]>>> = Mutex::new(Vec::new());

    let mut lists = IN_USE.lock();
    lists.retain(|list| list.strong_count() > 0);
    if let Some(same) = lists.iter().filter_map(Weak::upgrade).find(|list| *list == tools) {
        return same;
    }
    lists.truncate(MAX_LISTS - 1);
    lists.push(Arc::downgrade(&tools));
    tools
}

fn open_worktree(run_context: &RunContext, task: u64) -> Result<(Workspace, Sandbox), Failure> {
    let workspace = run_context.workspace.worktree(task)?;
    let sandbox = run_context.config.sandbox(&workspace);
    Ok((workspace, sandbox))
}

impl AgentResources {
    pub(super) fn new(shared: &SharedRun, agent: AgentRef<'_>) -> crate::Result<Self> {
        let run_context = &shared.run_context;
        let models = run_context.models_of(agent.name, agent.definition)?;
        let style = shared.style(&models.acting);
        let (tools, prompt_tools) = ToolRegistry::new(&shared.services, run_context, agent, style);
        let mut prefix = PromptPrefix::new(agent, prompt_tools, style);
        prefix.tools = deduplicated(prefix.tools);

        Ok(Self {
            run_context: Arc::clone(run_context),
            prefix,
            tools,
            browser: shared.services.connections.browser(shared.run(), agent.key),
            skill_dirs: agent.state.skills.values().map(|skill| skill.folder.clone()).collect(),
            models,
            style,
            task: agent.worktree(),
            worktree: agent.worktree().map(|task| open_worktree(run_context, task)),
            groups_loaded: agent.state.loaded.len(),
        })
    }

    /// Whether nothing that this was made from has changed since.
    pub(super) fn is_current(&self, shared: &SharedRun, agent: AgentRef<'_>) -> bool {
        Arc::ptr_eq(&self.run_context, &shared.run_context)
            && self.style == shared.style(&self.models.acting)
            && self.tools.is_current()
            && self.skill_dirs.iter().eq(agent.state.skills.values().map(|skill| &skill.folder))
            && self.groups_loaded == agent.state.loaded.len()
            && self.task == agent.worktree()
    }

    /// Where its file tools and commands work.
    pub(super) fn workdir(&self) -> Result<(&Workspace, &Sandbox), Failure> {
        match &self.worktree {
            None => Ok((&self.run_context.workspace, &self.run_context.sandbox)),
            Some(Ok((workspace, sandbox))) => Ok((workspace, sandbox)),
            Some(Err(failure)) => Err(failure.clone()),
        }
    }
}
