//! Which folders an agent may turn to, and what holds for a run there.

use std::path::{Component, Path, PathBuf};

use longhaul_core::settings::{Approve, SandboxMode, Settings, bounds_a_run, flatten};
use longhaul_tools::{Failure, guarded_in};
use serde_json::{Value, json};

use crate::config::grants::Grants;
use crate::run::context::RunContext;

/// `path` without links. Its end need not exist.
fn resolved(path: &Path) -> Option<PathBuf> {
    let (start, real) = path.ancestors().find_map(|start| Some((start, dunce::canonicalize(start).ok()?)))?;
    let rest = path.strip_prefix(start).ok()?;
    let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then(|| rest.iter().fold(real, |whole, part| whole.join(part)))
}

/// The folder that `task_id` names, if the session's agents may turn to it.
pub(super) fn folder(run_context: &RunContext, task_id: &str) -> Result<PathBuf, Failure> {
    let (config, root, task_id) = (&run_context.config, run_context.workspace.root(), task_id.trim());
    let refuse = |reason: &str| Failure(format!("Not done: {task_id} {reason}."));
    let folder = resolved(&root.join(if task_id == "/" { "" } else { task_id }));
    if folder.as_deref() == Some(root) {
        return Ok(root.to_owned());
    } else if config.tenancy.is_some() {
        // The same words whether or not it exists.
        return Err(refuse("is not this workspace, and a server's member reaches no other"));
    }
    let folder = folder.ok_or_else(|| refuse("is not a folder's path"))?;
    let is_in_home = resolved(&config.home).is_some_and(|home| folder.starts_with(home));
    if is_in_home || run_context.workspace.protection(&folder).is_some() {
        return Err(refuse("is off limits"));
    } else if is_unasked(run_context) && !is_changeable(run_context, &folder) {
        return Err(refuse(
            "is not a folder that this run may change, and this run never asks. Choose one within the workspace; only \
             the user can add others, in sandbox.writable",
        ));
    }
    Ok(folder)
}

/// Where nobody approves, another run must not be a way to do what this one may not.
pub(super) fn is_unasked(run_context: &RunContext) -> bool {
    run_context.config.settings.approve == Approve::All
}

fn writable(run_context: &RunContext) -> Vec<PathBuf> {
    let expand = |path: &String| run_context.workspace.root().join(longhaul_tools::expand_home(path));
    run_context.config.settings.sandbox.writable.iter().map(expand).collect()
}

fn is_changeable(run_context: &RunContext, folder: &Path) -> bool {
    let is_within = |top: PathBuf| {
        let Ok(top) = dunce::canonicalize(top) else { return false };
        // A run below the top would not guard the top's git hooks and settings.
        let overlaps = |guarded: &PathBuf| guarded.starts_with(folder) || folder.starts_with(guarded);
        folder == top || (folder.starts_with(&top) && !guarded_in(&top).iter().any(overlaps))
    };
    run_context.config.settings.sandbox.mode == SandboxMode::Off
        || writable(run_context).into_iter().chain([run_context.workspace.root().to_owned()]).any(is_within)
}

/// The session's settings, with paths that mean the same from any folder.
fn portable(run_context: &RunContext) -> Settings {
    let (mut settings, text) =
        (run_context.config.settings.clone(), |path: PathBuf| path.to_string_lossy().into_owned());
    settings.sandbox.writable = writable(run_context).into_iter().map(text).collect();
    let readable = settings
        .sandbox
        .readable
        .iter()
        .map(|path| text(run_context.workspace.root().join(longhaul_tools::expand_home(path))));
    settings.sandbox.readable = readable.collect();
    // A pattern with a folder in it holds from the top of the workspace. Its last part holds at any depth.
    let anchored = settings.hidden.iter().filter(|pattern| !pattern.starts_with('~'));
    let anchored = anchored.filter_map(|pattern| Some(pattern.trim_end_matches('/').rsplit_once('/')?.1.to_owned()));
    settings.hidden.extend(Vec::from_iter(anchored));
    settings.hidden.extend(run_context.workspace.hidden_paths().into_iter().map(text));
    settings
}

/// The `KEY=VALUE` flags that put a run in another folder under the session's bounds.
pub(super) fn flags(run_context: &RunContext) -> Vec<String> {
    let flag = |(key, value): (String, Value)| match value {
        Value::String(text) => format!("{key}={text}"),
        other => format!("{key}={other}"),
    };
    let all = flatten(&json!(portable(run_context)));
    all.into_iter().filter(|(key, _)| bounds_a_run(key)).map(flag).collect()
}

/// Whether a run with the settings `theirs` can do no more than the session's own.
pub(super) fn covers(run_context: &RunContext, theirs: &Settings) -> bool {
    let (ours, within) =
        (portable(run_context), |some: &[String], all: &[String]| some.iter().all(|one| all.contains(one)));
    (theirs.sandbox == ours.sandbox
        && theirs.shell == ours.shell
        && theirs.mcp_servers == ours.without_secrets().mcp_servers)
        && !has_own_programs(&ours)
        && !has_own_programs(theirs)
        && (theirs.rules.built_in || !ours.rules.built_in)
        && (ours.allowed_tools.is_none() || theirs.allowed_tools == ours.allowed_tools)
        && within(&ours.rules.deny, &theirs.rules.deny)
        && within(&run_context.config.settings.hidden, &theirs.hidden)
        && within(&theirs.web.allow_private, &ours.web.allow_private)
}

/// Whether hooks or MCP servers rely on the workspace's protected files. They run outside the sandbox, and in another
/// folder would run what an agent has written there.
pub(super) fn has_own_programs(settings: &Settings) -> bool {
    settings.hooks != Default::default() || json!(settings.mcp_servers).to_string().contains(".longhaul")
}

/// Whether the user has allowed commands, hosts or tools in `folder` that are not allowed for the session.
pub(super) fn has_more_grants(run_context: &RunContext, folder: &Path) -> bool {
    let ours = &run_context.config.grants;
    Grants::load(&run_context.config.home, folder).ok().is_none_or(|theirs| {
        let lists = [
            (&theirs.commands, &ours.commands),
            (&theirs.unconfined, &ours.unconfined),
            (&theirs.prefixes, &ours.prefixes),
            (&theirs.outside, &ours.outside),
        ];
        (theirs.network && !ours.network) || lists.iter().any(|(some, all)| some.iter().any(|one| !all.contains(one)))
    })
}

/// Whether `other` would send its text where the session would not. A command could have written that folder's `.env`,
/// and the session's own workspace may have chosen its models.
pub(super) fn has_other_servers(run_context: &RunContext, other: &RunContext) -> bool {
    let servers = |run_context: &RunContext| {
        let Settings { model, models, providers, tiers, roles, subagent_model, fallback, mcp_servers, .. } =
            &run_context.setup.settings;
        json!([model, models, providers, tiers, roles, subagent_model, fallback, mcp_servers])
    };
    servers(run_context) != servers(other)
}
