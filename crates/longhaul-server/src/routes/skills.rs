//! Skills: listing, reading, installing and removing them.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use longhaul_engine::{Install, Kind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::Replacing;
use super::{Name, Place, Routes, UPLOAD_LIMIT};
use crate::app::blocking;
use crate::auth::{Admin, Caller};
use crate::error::{Done, Problem, Reply};
use crate::markdown;
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let all = route!(
        get_with(list_skills, "List the skills")
            .post_with(install_skills, "Install skills from a git repository or a folder")
            .put_with(upload_skills, "Install the skills in a zip file")
    );
    Routes::new().api_route("/api/skills", all.layer(UPLOAD_LIMIT)).api_route(
        "/api/skills/{name}",
        route!(get_with(get_skill, "Read a skill").delete_with(delete_skill, "Remove one of your skills")),
    )
}

fn last_part(path: &std::path::Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[derive(Serialize, JsonSchema)]
struct Skill {
    name: String,
    description: String,
    removable: bool,
    warnings: Vec<String>,
    /// Why it is skipped.
    problem: Option<String>,
}

async fn list_skills(caller: Caller, Query(place): Query<Place>, Query(paging): Query<Paging>) -> Reply<Page<Skill>> {
    let config = caller.config(place.workspace.as_deref())?;
    let (skills, own) = (config.skills(), config.own_packages(Kind::Skill));
    let found = skills.found.into_values().map(|skill| Skill {
        removable: skill.folder.starts_with(&own),
        name: skill.name,
        description: config.mask(skill.description),
        warnings: skill.warnings,
        problem: None,
    });
    let skipped = skills.skipped.into_iter().map(|(folder, problem)| Skill {
        removable: folder.starts_with(&own),
        name: last_part(&folder),
        description: String::new(),
        warnings: Vec::new(),
        problem: Some(problem),
    });
    paging.of(found.chain(skipped))
}

#[derive(Serialize, JsonSchema)]
struct SkillDetail {
    name: String,
    description: String,
    /// Its instructions, rendered and sanitised.
    html: String,
}

async fn get_skill(caller: Caller, Path(Name { name }): Path<Name>, Query(place): Query<Place>) -> Reply<SkillDetail> {
    let config = caller.config(place.workspace.as_deref())?;
    let skill =
        config.skills().found.remove(&name).ok_or_else(|| Problem::not_found(format!("There is no skill {name}.")))?;
    Ok(Json(SkillDetail {
        name,
        description: config.mask(skill.description),
        html: markdown::prose(&config.mask(skill.body)),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PackageSource {
    /// A git address, a folder or zip file on the server, or a name in the index.
    source: String,
    /// Which of those that it has. Defaults to all.
    only: Option<String>,
    #[serde(default)]
    replace: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Installed {
    installed: Vec<String>,
}

pub(super) fn install(
    caller: &Caller,
    kind: Kind,
    PackageSource { source, only, replace }: PackageSource,
) -> Reply<Installed> {
    // A bare word is a name in the index, which says by itself which one is meant.
    let only = only.or_else(|| source.contains(['/', '\\', ':']).then(|| "*".to_owned()));
    let order = Install { source, only, replace, here: !caller.is_admin(), ..Install::default() };
    let folders = caller.config(None)?.install(kind, &order)?;
    Ok(Json(Installed { installed: folders.iter().map(|folder| last_part(folder)).collect() }))
}

async fn install_skills(Admin(caller): Admin, Json(source): Json<PackageSource>) -> Reply<Installed> {
    blocking(move || install(&caller, Kind::Skill, source)).await
}

async fn upload_skills(
    caller: Caller,
    Query(Replacing { replace }): Query<Replacing>,
    body: Bytes,
) -> Reply<Installed> {
    blocking(move || {
        let no_room = |error| Problem::unavailable(format!("The upload cannot be stored: {error}"));
        let scratch = tempfile::tempdir().map_err(no_room)?;
        let source = scratch.path().join("skill.zip").to_string_lossy().into_owned();
        std::fs::write(&source, body).map_err(no_room)?;
        install(&caller, Kind::Skill, PackageSource { source: source.clone(), only: None, replace }).map_err(
            |mut problem| {
                problem.message = problem.message.replace(&source, "the zip file");
                problem
            },
        )
    })
    .await
}

async fn delete_skill(caller: Caller, Path(Name { name }): Path<Name>) -> Reply<Done> {
    super::systems::uninstall(&caller, Kind::Skill, &name)
}
