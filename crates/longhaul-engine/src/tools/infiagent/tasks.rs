//! The tools by which a library's agent turns to InfiAgent's tasks. A task is a workspace, and stands for its latest run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longhaul_core::event::{InboxItem, Recovery, Status};
use longhaul_core::message::Arguments;
use longhaul_core::text::is_name;
use longhaul_store::{RunSummary, Selection};
use longhaul_tools::{Access, Failure, Outcome, arguments};
use serde::Deserialize;
use serde_json::Value;

use super::bounds;
use crate::infiagent::extras::{MESSAGE, RELOAD, SHOW, START};
use crate::infiagent::{find_library, system_named};
use crate::run::context::RunContext;
use crate::run::control::RunControl;
use crate::run::input::questions;
use crate::run::recorder::local_time;
use crate::run_id::new_run_id;
use crate::services::Services;
use crate::tools::{CallContext, CallResult, PlannedCall, TASK_TOKENS, worded};

/// Each has a budget of its own.
const MAX_IN_BACKGROUND: usize = 8;

/// The arguments of any of them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Order {
    workspace: String,
    /// The reason, the message or the task.
    text: String,
    resume: bool,
    system: Option<String>,
    agent: Option<String>,
    force: bool,
    config: Arguments,
    only_running: bool,
}

fn refusal(error: impl std::fmt::Display) -> Failure {
    Failure(error.to_string())
}

fn said(text: String) -> CallResult {
    Outcome::text(text).into()
}

/// The workspace that a call is about, and whose call it is.
struct Target {
    services: Services,
    control: Arc<dyn RunControl>,
    run_context: Arc<RunContext>,
    caller: String,
    folder: PathBuf,
}

pub(super) fn plan(given: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let order: Order = arguments::parse(given)?;
    let target = Target {
        services: call.services.clone(),
        control: Arc::clone(call.control),
        run_context: Arc::clone(call.run_context),
        caller: call.run.to_owned(),
        folder: bounds::folder(call.run_context, &order.workspace)?,
    };
    match call.tool {
        RELOAD => Ok(reload(target, &order.text)),
        MESSAGE => message(target, order, call),
        START => start(target, order, call),
        SHOW => Ok(show(target)),
        _ => Ok(list(target, order.only_running)),
    }
}

impl Target {
    fn is_own(&self) -> bool {
        self.folder == self.run_context.workspace.root()
    }

    /// `own` within the caller's workspace. For another, the user is asked.
    fn access(&self, own: Access, verb: &str, more: &str) -> Access {
        let elsewhere = format!("{verb} the latest run in {}{more}", self.folder.display());
        if self.is_own() { own } else { Access::Commitment(elsewhere) }
    }

    async fn latest(&self) -> Result<Option<RunSummary>, Failure> {
        let selection = Selection { workspace: Some(self.folder.clone()), ..Selection::default() };
        Ok(self.services.store.runs(selection, 1).await.map_err(refusal)?.pop())
    }

    async fn run(&self) -> Result<RunSummary, Failure> {
        if self.is_own() {
            return self.services.store.find(&self.caller).await.map_err(refusal);
        }
        self.latest().await?.ok_or_else(|| Failure(format!("{} has no run.", self.folder.display())))
    }

    /// The same, for a call that gives it something to do.
    async fn run_to_steer(&self) -> Result<RunSummary, Failure> {
        let run = self.run().await?;
        if !self.is_own() && bounds::is_unasked(&self.run_context) {
            let theirs = self.services.store.load(&run.id).await.map_err(refusal)?.state.setup.settings;
            if !bounds::covers(&self.run_context, &theirs) || bounds::has_more_grants(&self.run_context, &self.folder) {
                return Err(Failure(format!("Not done: run {} may do more than this one, which never asks.", run.id)));
            }
        }
        Ok(run)
    }

    /// Or runs that are left alone could multiply, or wake each other, without end.
    fn check_attended(&self) -> Result<(), Failure> {
        match self.services.background.contains(&self.caller) {
            true => Err(Failure("Not done: a run in the background cannot start or resume another.".to_owned())),
            false => Ok(()),
        }
    }

    fn check_room(&self) -> Result<(), Failure> {
        match self.services.background.ids().len() < MAX_IN_BACKGROUND {
            true => Ok(()),
            false => Err(Failure(format!("Not done: {MAX_IN_BACKGROUND} runs are in the background already."))),
        }
    }

    async fn resume(&self, run: &str, reload_system: bool) -> Result<(), Failure> {
        self.check_room()?;
        self.control.resume_in_background(run, reload_system).await.map_err(refusal)
    }

    /// The caller's settings and system in this folder, with `flags` on top.
    fn new_session(&self, flags: Vec<String>, keeps_system: bool) -> Result<RunContext, Failure> {
        let own = &*self.run_context;
        self.check_room()?;
        if !self.is_own() && bounds::has_own_programs(&own.config.settings) {
            return Err(Failure("Not done: this run's hooks or servers work only in its own workspace.".to_owned()));
        } else if bounds::is_unasked(own) && bounds::has_more_grants(own, &self.folder) {
            return Err(Failure("Not done: more is allowed in that folder than in this one.".to_owned()));
        }
        match self.folder.strip_prefix(own.workspace.root()) {
            _ if self.folder.is_dir() => {}
            // Through the workspace's handle, which no link can lead astray.
            Ok(within) => own.workspace.make_folder(&within.to_string_lossy())?,
            Err(_) => std::fs::create_dir_all(&self.folder).map_err(refusal)?,
        }
        let pinned = if self.is_own() { Vec::new() } else { bounds::flags(own) };
        let flags = [own.withheld_flags.clone(), pinned, flags].concat();
        let system = keeps_system.then(|| own.setup.system.clone());
        let run_context =
            RunContext::new(&self.services.home, &self.folder, own.setup.flags.clone(), &flags, None, system);
        let run_context = run_context.map_err(refusal)?;
        if run_context.workspace.root() != self.folder || bounds::has_other_servers(own, &run_context) {
            return Err(Failure(
                "Not done: that folder has moved, or its settings name other models or servers than this run's."
                    .to_owned(),
            ));
        }
        Ok(run_context)
    }
}

fn reload(target: Target, reason: &str) -> PlannedCall {
    let access = target.access(Access::Read, "Reload", &format!(", and resume it if it has stopped.\n{reason}"));
    let recovery = if target.is_own() { Recovery::Repeat } else { Recovery::Report };
    PlannedCall::new(access, recovery, async move {
        let run = target.run_to_steer().await?;
        let news = if run.status == Status::Running {
            target.control.request_reload(&run.id).await.map_err(refusal)?;
            "reads its settings, system and skills afresh before its next step"
        } else if run.status.is_final() {
            "is over, so there is nothing to reload"
        } else {
            target.check_attended()?;
            target.resume(&run.id, true).await?;
            "is reloaded, and goes on in the background"
        };
        Ok(said(format!("Run {} {news}.", run.id)))
    })
}

fn message(target: Target, order: Order, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (resumes, words) = (order.resume && !target.is_own(), worded("message", order.text, TASK_TOKENS)?);
    // It arrives where the user's words do, and must not pass for them.
    let text = format!("[From the agent {} of run {}, not from the user]\n{words}", call.agent.name, target.caller);
    if resumes {
        target.check_attended()?;
    }
    let then = if resumes { ", and resume it if it has stopped" } else { "" };
    let access = target.access(Access::Bookkeeping, "Send a message to", &format!("{then}:\n{words}"));
    // The inbox cannot tell a message that is sent twice.
    Ok(PlannedCall::new(access, Recovery::Report, async move {
        let run = target.run_to_steer().await?;
        if !target.is_own() && !questions(&target.services, &run.id).await.map_err(refusal)?.is_empty() {
            return Err(Failure(format!("Not done: run {} waits for a person's answer.", run.id)));
        }
        let text = target.run_context.message(&run.id, &text).await.map_err(refusal)?;
        // Not `send`, which would take it for the answer to a question that is meant for a person.
        let mail = InboxItem::Said { text, sent: local_time() };
        target.services.store.post(&run.id, &mail).await.map_err(refusal)?;
        if resumes {
            target.resume(&run.id, false).await?;
        }
        let when = if resumes || run.status == Status::Running { "before its next step" } else { "when it is resumed" };
        Ok(said(format!("Run {} gets the message {when}.", run.id)))
    }))
}

/// The part of InfiAgent's `config` that neither widens a run's rights nor names a program or a server.
fn configured(config: &Arguments, run_context: &RunContext) -> Result<Vec<String>, Failure> {
    let number = |key: &str| config.get(key).and_then(Value::as_u64).filter(|number| *number > 0);
    let is = |key: &str, value: bool| config.get(key).and_then(Value::as_bool) == Some(value);
    let steps = ["action_window_steps", "thinking_interval"];
    let others = ["max_turns", "fresh_enabled", "fresh_interval_sec", "auto_mode", "force_new", "direct_tools"];
    if let Some(key) = config.keys().find(|key| !steps.contains(&key.as_str()) && !others.contains(&key.as_str())) {
        return Err(Failure(format!("Not done: only the user can set `{key}`. Leave it out of `config`.")));
    }
    let most = run_context.config.settings.budget.requests.map_or(u64::MAX, |requests| requests.get());
    let flags = [
        steps.into_iter().filter_map(number).max().map(|steps| format!("context.checkpoint_every={steps}")),
        number("max_turns").map(|turns| format!("budget.requests={}", turns.min(most))),
        number("fresh_interval_sec")
            .filter(|_| is("fresh_enabled", true))
            .map(|every| format!("reload_every={every}s")),
        is("auto_mode", false).then(|| "approve=ask".to_owned()),
    ];
    Ok(flags.into_iter().flatten().collect())
}

fn start(target: Target, order: Order, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let Order { text, system, agent, force, config, .. } = order;
    let (task, own) = (worded("task", text, TASK_TOKENS)?, &call.run_context.setup.system.name);
    target.check_attended()?;
    if let Some(name) = system.iter().chain(&agent).find(|name| *name != own && !is_name(name)) {
        return Err(Failure(format!("Not done: {name} is not the name of a system or an agent.")));
    }
    let system = system.filter(|name| name != own);
    let agent = agent.filter(|name| name != "alpha_agent").unwrap_or_default();
    let mut flags = configured(&config, call.run_context)?;
    let library = call.run_context.config.settings.system.as_deref().map(Path::new).filter(|path| path.is_absolute());
    let beside =
        |name: &str| Some(library?.with_file_name(name)).filter(|other| matches!(find_library(other), Ok(Some(_))));
    let named = |name: &str| beside(name).map_or_else(|| system_named(name), |other| other.display().to_string());
    flags.extend(system.as_ref().map(|name| format!("system={}", named(name))));
    flags.extend((!agent.is_empty()).then(|| format!("agent={agent}")));
    let preview = format!(
        "Start a run in {}, which it may change, with this run's settings and a budget of its own. {}\n{task}",
        target.folder.display(),
        flags.join(" ")
    );
    // These were about the caller's own task.
    let dropped = ["until=", "output_schema="].into_iter().chain(agent.is_empty().then_some("agent="));
    flags.extend(dropped.map(str::to_owned));
    // The same in every process, so that a crash cannot start it twice.
    let id =
        blake3::hash(format!("{}:{}", target.caller, call.key).as_bytes()).to_hex()[..new_run_id().len()].to_owned();
    let force = force || config.get("force_new").and_then(Value::as_bool) == Some(true);
    let keeps_system = system.is_none();
    Ok(PlannedCall::new(Access::Commitment(preview), Recovery::Collect, async move {
        let services = &target.services;
        let stored = services.store.find(&id).await.ok().map(|run| run.status);
        if stored == Some(Status::Interrupted) {
            target.resume(&id, false).await?;
        } else if stored.is_none() {
            let last = target.latest().await?;
            if let Some(last) = last.filter(|last| !force && !last.status.is_final()) {
                return Err(Failure(format!(
                    "Not done: run {} there is {}. Send it a message, or set `force_new`.",
                    last.id,
                    last.status.name()
                )));
            }
            let run_context = target.new_session(flags, keeps_system)?;
            target.control.start_in_background(&id, run_context, &task).await.map_err(refusal)?;
        }
        Ok(said(format!("Started run {id} in the background. Its task_id is {}", target.folder.display())))
    }))
}

fn show(target: Target) -> PlannedCall {
    PlannedCall::new(target.access(Access::Read, "Read the state of", "."), Recovery::Repeat, async move {
        let run = target.run().await?;
        let state = target.services.store.load(&run.id).await.map_err(refusal)?.state;
        let checkpoint = state.tree.root.last_checkpoint();
        Ok(said(format!(
            "A task's state is in no file, so here it is.\nRun {} is {}, after {} steps.\nTask: {}\nResult: {}\n\
             Checkpoint:\n{checkpoint}",
            run.id,
            run.status.name(),
            run.steps,
            run.task,
            run.result
        )))
    })
}

fn list(target: Target, only_running: bool) -> PlannedCall {
    let is_member = target.run_context.config.tenancy.is_some();
    let preview = "List all your workspaces that have runs, each with the status of its latest.";
    let access = if is_member { Access::Read } else { Access::Commitment(preview.to_owned()) };
    PlannedCall::new(access, Recovery::Repeat, async move {
        let mut lines = String::new();
        let folders = if is_member {
            vec![target.folder.clone()]
        } else {
            target.services.store.workspaces().await.map_err(refusal)?
        };
        for folder in folders {
            let selection = Selection { workspace: Some(folder), ..Selection::default() };
            let latest = target.services.store.runs(selection, 1).await.map_err(refusal)?.pop();
            if let Some(run) = latest.filter(|run| !only_running || run.status == Status::Running) {
                lines += &format!("{}: {}\n", run.workspace.display(), run.status.name());
            }
        }
        Ok(said(if lines.is_empty() { "There are none.".to_owned() } else { lines }))
    })
}
