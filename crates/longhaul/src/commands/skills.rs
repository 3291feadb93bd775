//! `skills`, and the installing that it shares with `systems`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use longhaul_core::text;
use longhaul_engine::{Config, Install, Kind, Skill};
use serde_json::json;

use super::Place;
use crate::args::{PackageAction, SkillsAction};
use crate::view;

const DESCRIPTION_CHARACTERS: usize = 80;

pub(super) fn skills(place: &Place, action: Option<SkillsAction>) -> Result<ExitCode> {
    let config = place.config(&[])?;
    match action.unwrap_or(SkillsAction::List) {
        SkillsAction::List => list(place, &config),
        SkillsAction::Check { skill } => check(place, &config, skill),
        SkillsAction::Package(action) => package(place, &config, Kind::Skill, action),
    }
}

pub(super) fn package(place: &Place, config: &Config, kind: Kind, action: PackageAction) -> Result<ExitCode> {
    match action {
        PackageAction::Add { source, only, all, index, here, force } => {
            let only = only.or(all.then(|| "*".to_owned()));
            let installed = config.install(kind, &Install { source, only, index, here, replace: force })?;
            let lines = Vec::from_iter(installed.iter().map(|path| format!("Installed {}", path.display())));
            place.acknowledge(&lines.join("\n"), &json!({"installed": installed}))
        }
        PackageAction::Remove { name, here } => {
            let removed = config.uninstall(kind, &name, here)?;
            place.acknowledge(&format!("Removed {}", removed.display()), &json!({"removed": removed}))
        }
    }
}

fn list(place: &Place, config: &Config) -> Result<ExitCode> {
    let (skills, [home, workspace]) = (config.skills(), config.package_folders(Kind::Skill));
    if place.json {
        let skipped =
            Vec::from_iter(skills.skipped.iter().map(|(folder, reason)| json!({"folder": folder, "reason": reason})));
        view::print_json(&json!({"skills": Vec::from_iter(skills.found.values()), "skipped": skipped}))?;
        return Ok(ExitCode::SUCCESS);
    }
    let row = |skill: &Skill| {
        let is_in = |folder: &Path| {
            folder
                .canonicalize()
                .is_ok_and(|folder| skill.folder.canonicalize().is_ok_and(|own| own.starts_with(folder)))
        };
        let from = if is_in(&workspace) {
            "workspace"
        } else if is_in(&home) {
            "home"
        } else {
            "shared"
        };
        vec![skill.name.clone(), from.to_owned(), text::brief(&skill.description, DESCRIPTION_CHARACTERS)]
    };
    if skills.found.is_empty() {
        view::remark("There are no skills. `longhaul skills add SOURCE` installs one.");
    } else {
        view::print_table(&["NAME", "FROM", "DESCRIPTION"], skills.found.values().map(row).collect())?;
    }
    skills
        .skipped
        .iter()
        .for_each(|(folder, reason)| view::remark(&format!("Skipped {}: {reason}.", folder.display())));
    Ok(ExitCode::SUCCESS)
}

/// Fails for a skill that cannot be used, and only warns of one that departs from the specification.
fn check(place: &Place, config: &Config, named: Option<String>) -> Result<ExitCode> {
    let skills = config.skills();
    let checked = match named {
        Some(named) => {
            let folder = Path::new(named.trim_end_matches("SKILL.md"));
            vec![
                skills
                    .found
                    .get(&named)
                    .cloned()
                    .map_or_else(|| Skill::read(folder).map_err(|reason| (folder.to_owned(), reason)), Ok),
            ]
        }
        None => skills.found.into_values().map(Ok).chain(skills.skipped.into_iter().map(Err)).collect(),
    };
    if place.json {
        let object = |outcome: &Result<Skill, _>| {
            outcome
                .as_ref()
                .map_or_else(|(folder, reason)| json!({"folder": folder, "problem": reason}), |skill| json!(skill))
        };
        view::print_json(&Vec::from_iter(checked.iter().map(object)))?;
    }
    for outcome in checked.iter().filter(|_| !place.json) {
        view::print_text(&match outcome {
            Ok(skill) if skill.warnings.is_empty() => format!("{}: no problems", skill.name),
            Ok(skill) => format!("{}: usable, but {}", skill.name, skill.warnings.join("; ")),
            Err((folder, reason)) => format!("{}: not used, because {reason}", folder.display()),
        })?;
    }
    Ok(if checked.iter().all(Result::is_ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
