//! Where a run stands, and the terms on which it would go on: what a status line needs before any event has come.

use std::collections::BTreeMap;
use std::path::Path;

use longhaul_core::event::{Seq, Todo};
use longhaul_core::ids::{ROOT, RunId};
use longhaul_core::settings::Approve;
use longhaul_core::state::RunState;
use longhaul_core::system::System;

use super::context::last_step;
use super::options;
use crate::run::context::RunContext;
use crate::{Result, Runtime};

#[derive(Debug)]
pub struct Standing {
    pub system: System,
    /// The description of each skill that the agent may load, by its name.
    pub skills: BTreeMap<String, String>,
    pub model: String,
    /// The model's context window, in tokens.
    pub window: u64,
    pub approve: Approve,
    pub goal: Option<String>,
    /// Whether the agent only reads until the user has approved its plan.
    pub awaits_plan: bool,
    /// The size of the root's last prompt.
    pub prompt_tokens: u64,
    pub todos: Vec<Todo>,
    /// The event of the user's last message.
    pub last_message: Option<Seq>,
}

/// How a run would begin in `workspace` with `flags`.
pub fn standing_of_new_run(runtime: &Runtime, workspace: &Path, flags: &[String]) -> Result<Standing> {
    terms_of(&RunContext::prepare(&runtime.services.home, workspace, flags)?, None)
}

/// Where run `id` stands, if it goes on with `flags`.
pub async fn standing(runtime: &Runtime, id: &str, flags: &[String]) -> Result<Standing> {
    let services = &runtime.services;
    let id = RunId::new(id);
    let (state, mut all_flags) = options::load(runtime, &id).await?;
    all_flags.extend_from_slice(flags);
    let run_context = RunContext::resume(&services.home, &state.workspace, &state.setup, false, &all_flags)?;
    let mut standing = terms_of(&run_context, Some(&state))?;

    let root = &state.tree.root;
    standing.awaits_plan &= !options::keeps_approved_plan(&state, &all_flags);
    standing.todos.clone_from(&root.todos);
    standing.last_message = root.window.said.last().map(|message| message.seq);
    if let Some(root) = state.agent(ROOT)
        && let Some(step) = last_step(&services.store, &id, root).await?
    {
        standing.prompt_tokens = step.input_tokens;
    }
    Ok(standing)
}

fn terms_of(run_context: &RunContext, state: Option<&RunState>) -> Result<Standing> {
    let setup = &run_context.setup;
    let lead = setup.system.agents.get(setup.lead());
    let model = match lead {
        Some(definition) => run_context.models_of(setup.lead(), definition)?.acting[0].clone(),
        None => run_context.config.acting_model()?,
    };
    let capacity = match state {
        Some(state) => state.assessment(&model.name).capacity(&model),
        None => model.capacity(),
    };
    let mut skills = setup.skills.clone();
    skills.retain(|name, _| lead.is_none_or(|definition| definition.may_load(name)));

    Ok(Standing {
        system: setup.system.clone(),
        skills,
        model: model.name,
        window: capacity.window,
        approve: setup.settings.approve,
        goal: setup.settings.goal.clone(),
        awaits_plan: setup.settings.plan,
        prompt_tokens: 0,
        todos: Vec::new(),
        last_message: None,
    })
}
