//! Loading a skill's instructions into the prompt, and taking them out again.

use std::path::{Path, PathBuf};

use longhaul_core::event::Effect;
use longhaul_core::text;
use longhaul_tools::{Failure, Outcome, Skill};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallContext, PlannedCall, ToolEntry};
use crate::config::packages;
use crate::run::context::RunContext;

const MAX_LOADED: usize = 8;
const FILES_LISTED: usize = 30;
/// Kept back for the heading and the list of files.
const MARGIN_TOKENS: u64 = 400;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new("load_skill", load), ToolEntry::new("unload_skill", unload)]
}

/// Get a skill's instructions. They stay in view until you unload it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LoadSkill {
    name: String,
}

fn load(
    LoadSkill { name }: LoadSkill,
    &CallContext { agent, run_context, room, .. }: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let own = || agent.skills().filter_map(|(name, _)| run_context.skills.found.get(name));
    let Some(skill) = own().find(|skill| skill.name.eq_ignore_ascii_case(name.trim())) else {
        let nearest = text::nearest(&name, own().map(|skill| skill.name.as_str())).unwrap_or_default();
        return Err(Failure(format!("You have no skill {name}. The nearest is {nearest}.")));
    };
    if agent.state.skills.len() >= MAX_LOADED && !agent.state.skills.contains_key(&skill.name) {
        return Err(Failure(format!("{MAX_LOADED} skills are loaded. Unload one first.")));
    }
    let unreadable = |problem: String| Failure(format!("The skill {} cannot be loaded: {problem}", skill.name));
    let folder = readable_folder(run_context, skill).map_err(unreadable)?;
    let body = text::head(&skill.body, room.saturating_sub(MARGIN_TOKENS));
    let rest = if body.len() < skill.body.len() { "\n[It goes on; read_file has the rest, in SKILL.md.]" } else { "" };
    let files =
        packages::files(&folder).filter(|file| !file.as_os_str().eq_ignore_ascii_case(longhaul_tools::SKILL_FILE));
    let files = Vec::from_iter(files.take(FILES_LISTED).map(|file| file.to_string_lossy().replace('\\', "/")));
    let files =
        if files.is_empty() { String::new() } else { format!(" It holds {}.", text::brief(&files.join(", "), 900)) };
    let text = format!(
        "== skill {} ==\nPaths in it are relative to its folder, {}, which you can read and run scripts from by full path.{files}\n\n{}{rest}",
        skill.name,
        folder.display(),
        run_context.config.mask(body.to_owned())
    );
    let outcome = Outcome::text(text.clone()).with([Effect::SkillLoaded { name: skill.name.clone(), folder, text }]);
    Ok(PlannedCall::read(async { Ok(outcome) }))
}

/// The skill's own folder; or a copy, where that lies in what agents must not see, as Longhaul's home does.
fn readable_folder(run_context: &RunContext, skill: &Skill) -> Result<PathBuf, String> {
    let home = dunce::canonicalize(run_context.config.outermost_home()).unwrap_or_default();
    let is_own = |place: &PathBuf| dunce::canonicalize(place).is_ok_and(|place| skill.folder.starts_with(place));
    match run_context
        .workspace
        .protection(&skill.folder)
        .or(skill.folder.starts_with(home).then_some("it is Longhaul's own data"))
    {
        None => Ok(skill.folder.clone()),
        Some(_) if run_context.config.package_folders(packages::Kind::Skill).iter().any(is_own) => {
            copy(skill, &run_context.config.skill_copies()).map_err(|error| error.to_string())
        }
        Some(reason) => Err(format!("its folder is off limits: {reason}")),
    }
}

/// Named by what it holds, so that a changed skill gets a new one, and no run sees its copy change.
fn copy(skill: &Skill, copies: &Path) -> std::io::Result<PathBuf> {
    let mut stamp = blake3::Hasher::new();
    for file in packages::files(&skill.folder) {
        let (path, metadata) = (skill.folder.join(&file), skill.folder.join(&file).metadata()?);
        stamp.update(format!("{path:?} {} {:?}", metadata.len(), metadata.modified()?).as_bytes());
    }
    let copy = copies.join(&stamp.finalize().to_hex()[..12]).join(Path::new(&skill.name));
    if !copy.is_dir() {
        packages::copy_folder(&skill.folder, &copy)?;
    }
    dunce::canonicalize(copy)
}

/// Let a skill's instructions go at the next checkpoint.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UnloadSkill {
    name: String,
}

fn unload(UnloadSkill { name }: UnloadSkill, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    if !call.agent.state.skills.contains_key(&name) {
        return Err(Failure(format!("No skill {name} is loaded.")));
    }
    Ok(PlannedCall::read(async { Ok(Outcome::text("Unloaded.").with([Effect::SkillUnloaded { name }])) }))
}
