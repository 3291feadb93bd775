//! What one agent works with. It is made anew when the settings, the agent's tools or its folder change.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use longhaul_core::assessment::Style;
use longhaul_core::message::ToolSpec;
use longhaul_core::prompt::{Frame, FrameTools};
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
    /// How the acting model is spoken to.
    pub(super) style: Style,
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

/// An agent's tools once it has loaded `groups`, and the servers behind them.
fn tools_of(stage: &Stage, seat: Seat<'_>, groups: &[String], style: Style) -> (Toolset, Remote) {
    let session = &stage.session;
    let mut toolset = seat.toolset(groups);
    let remote = Remote::new(&stage.runtime.services.servers(&session.config), &mut toolset, groups, style);
    let system = &session.setup.system;
    let own_tools = &session.config.extensions.tools;
    if system.foreign.is_none() && session.setup.is_main(seat.name) {
        let is_unnamed = |tool: &&String| !system.agents.values().any(|agent| agent.tools.contains(tool));
        toolset.loaded.extend(own_tools.keys().filter(is_unnamed).cloned());
    }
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
    if style.small_prompt {
        toolset.defer(groups, style);
    }
    (toolset, remote)
}

impl Kit {
    pub(super) fn new(stage: &Stage, seat: Seat<'_>) -> crate::Result<Self> {
        let session = &stage.session;
        let cast = session.cast(seat.name, seat.definition)?;
        let style = stage.style(&cast.actors);
        let groups = seat.loaded_groups();

        // The tools are gathered group by group, so that each load only adds to the end of the list.
        let (initial, mut remote) = tools_of(stage, seat, &[], style);
        let specs = initial.loaded.iter().map(|name| Tool::spec_for(session, &remote, name)).collect();
        let mut toolset = initial.clone();
        let mut loaded = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            let before = toolset.loaded;
            (toolset, remote) = tools_of(stage, seat, &groups[..=index], style);
            let added = toolset.loaded.difference(&before).map(|name| Tool::spec_for(session, &remote, name));
            loaded.push((group.clone(), added.collect()));
            // `load_tools` stays after the last group.
            toolset.loaded.extend(before);
        }
        let enter = |task: u64| {
            let workspace = session.workspace.worktree(task)?;
            Ok((workspace.clone(), session.config.sandbox(&workspace)))
        };
        let mut frame = Frame::new(seat, FrameTools { initial, specs, loaded }, style);
        frame.tools = shared(frame.tools);
        Ok(Self {
            session: Arc::clone(session),
            frame,
            toolset,
            remote,
            browser: stage.runtime.services.browser(stage.run(), seat.key),
            shelves: seat.agent.skills.values().map(|skill| skill.folder.clone()).collect(),
            cast,
            style,
            task: seat.worktree(),
            worktree: seat.worktree().map(enter),
            groups_loaded: seat.agent.loaded.len(),
        })
    }

    pub(super) fn suits(&self, stage: &Stage, seat: Seat<'_>) -> bool {
        Arc::ptr_eq(&self.session, &stage.session)
            && self.style == stage.style(&self.cast.actors)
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
