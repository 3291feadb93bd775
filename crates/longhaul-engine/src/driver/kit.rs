//! What one agent works with. It is made anew when the settings, the agent's tools or its folder change.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use longhaul_core::message::ToolSpec;
use longhaul_core::prompt::Frame;
use longhaul_core::state::Seat;
use longhaul_core::system::{TOOLS, Toolset, is_mcp};
use longhaul_tools::{Browser, Failure, Sandbox, Workspace};
use parking_lot::Mutex;

use super::stage::Stage;
use crate::infiagent;
use crate::session::{Cast, Session};
use crate::tools::{Remote, Tool};

pub(super) struct Kit {
    pub(super) session: Arc<Session>,
    pub(super) toolset: Toolset,
    pub(super) frame: Frame,
    pub(super) cast: Cast,
    pub(super) remote: Remote,
    pub(super) browser: Browser,
    /// The folders of its loaded skills.
    pub(super) shelves: Vec<PathBuf>,
    /// The task whose worktree it works in, and that worktree.
    task: Option<u64>,
    worktree: Option<Result<(Workspace, Sandbox), Failure>>,
    groups_loaded: usize,
}

/// The same list as other agents have, if any has it: the schemas weigh as much as a whole prompt.
fn shared(tools: Arc<[ToolSpec]>) -> Arc<[ToolSpec]> {
    const MOST_LISTS: usize = 32;
    static IN_USE: Mutex<Vec<Weak<[ToolSpec]>>> = Mutex::new(Vec::new());
    let mut lists = IN_USE.lock();
    lists.retain(|list| list.strong_count() > 0);
    lists.iter().filter_map(Weak::upgrade).find(|list| *list == tools).unwrap_or_else(|| {
        lists.truncate(MOST_LISTS - 1);
        lists.push(Arc::downgrade(&tools));
        tools
    })
}

impl Kit {
    pub(super) fn new(stage: &Stage, seat: Seat<'_>) -> crate::Result<Self> {
        let (session, services, mut toolset) = (&stage.session, &stage.runtime.services, seat.toolset());
        let remote = Remote::new(&services.servers(&session.config), &mut toolset, &seat.agent.loaded);
        let (system, own_tools) = (&session.setup.system, &session.config.extensions.tools);
        let is_unnamed = |tool: &&String| {
            system.foreign.is_none() && !system.agents.values().any(|agent| agent.tools.contains(tool))
        };
        toolset
            .loaded
            .extend(own_tools.keys().filter(is_unnamed).filter(|_| session.setup.is_main(seat.name)).cloned());
        // A run that a program began may be taken up by one that lacks its tools.
        let exists = |tool: &str| {
            TOOLS.is_built_in(tool) || is_mcp(tool) || system.agents.contains_key(tool) || own_tools.contains_key(tool)
        };
        toolset.retain(|tool| {
            if system.foreign_tool(tool).is_none() || own_tools.contains_key(tool) || !infiagent::is_translated(tool) {
                return exists(tool) && session.permits(tool);
            }
            let translation = infiagent::translate(tool, &Default::default(), &session.workspace);
            translation.ok().is_none_or(|(ours, _)| infiagent::is_permitted(session, &ours))
        });
        let enter = |task: u64| {
            let workspace = session.workspace.worktree(task)?;
            Ok((workspace.clone(), session.config.sandbox(&workspace)))
        };
        let specs = toolset.loaded.iter().map(|name| Tool::spec_for(session, &remote, name));
        let mut frame = Frame::new(seat, &toolset, specs.collect());
        frame.tools = shared(frame.tools);
        Ok(Self {
            session: Arc::clone(session),
            frame,
            toolset,
            remote,
            browser: services.browser(stage.run(), seat.key),
            shelves: seat.agent.skills.values().map(|skill| skill.folder.clone()).collect(),
            cast: session.cast(seat.name, seat.definition)?,
            task: seat.worktree(),
            worktree: seat.worktree().map(enter),
            groups_loaded: seat.agent.loaded.len(),
        })
    }

    pub(super) fn suits(&self, session: &Arc<Session>, seat: Seat<'_>) -> bool {
        Arc::ptr_eq(&self.session, session)
            && self.remote.is_current()
            && self.shelves.iter().eq(seat.agent.skills.values().map(|skill| &skill.folder))
            && self.groups_loaded == seat.agent.loaded.len()
            && self.task == seat.worktree()
    }

    /// Where its file tools and commands work.
    pub(super) fn place(&self) -> Result<(&Workspace, &Sandbox), Failure> {
        match &self.worktree {
            None => Ok((&self.session.workspace, &self.session.sandbox)),
            Some(Ok((workspace, sandbox))) => Ok((workspace, sandbox)),
            Some(Err(failure)) => Err(failure.clone()),
        }
    }
}
