//! Routes that list, read, install and remove skills.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use longhaul_engine::admin::PackageKind;
use longhaul_store::blocking;
use schemars::JsonSchema;
use serde::Serialize;

use super::files::ReplaceQuery;
use super::packages::{Installed, PackageSource, folder_name, install, uninstall};
use super::{NamePath, Routes, UPLOAD_LIMIT, WorkspaceQuery};
use crate::auth::{Admin, Caller};
use crate::error::{ApiError, Done, JsonResult};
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

#[derive(Serialize, JsonSchema)]
struct Skill {
    name: String,
    description: String,
    removable: bool,
    warnings: Vec<String>,
    /// Why it is skipped.
    problem: Option<String>,
}

async fn list_skills(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<Skill>> {
    let config = caller.config(query.workspace.as_deref())?;
    let skills = config.skills();
    let own_folder = config.own_packages(PackageKind::Skill);
    let found = skills.found.into_values().map(|skill| Skill {
        removable: skill.folder.starts_with(&own_folder),
        name: skill.name,
        description: config.mask(skill.description),
        warnings: skill.warnings,
        problem: None,
    });
    let skipped = skills.skipped.into_iter().map(|(folder, problem)| Skill {
        removable: folder.starts_with(&own_folder),
        name: folder_name(&folder),
        description: String::new(),
        warnings: Vec::new(),
        problem: Some(problem),
    });
    paging.page_of(found.chain(skipped))
}

#[derive(Serialize, JsonSchema)]
struct SkillDetail {
    name: String,
    description: String,
    /// Its instructions, rendered and sanitised.
    html: String,
}

async fn get_skill(
    caller: Caller,
    Path(NamePath { name }): Path<NamePath>,
    Query(query): Query<WorkspaceQuery>,
) -> JsonResult<SkillDetail> {
    let config = caller.config(query.workspace.as_deref())?;
    let skill =
        config.skills().found.remove(&name).ok_or_else(|| ApiError::not_found(format!("There is no skill {name}.")))?;
    Ok(Json(SkillDetail {
        name,
        description: config.mask(skill.description),
        html: markdown::render_without_images(&config.mask(skill.body)),
    }))
}

async fn install_skills(Admin(caller): Admin, Json(source): Json<PackageSource>) -> JsonResult<Installed> {
    blocking(move || install(&caller, PackageKind::Skill, source)).await
}

async fn upload_skills(
    caller: Caller,
    Query(ReplaceQuery { replace }): Query<ReplaceQuery>,
    body: Bytes,
) -> JsonResult<Installed> {
    blocking(move || install_zip(&caller, &body, replace)).await
}

fn install_zip(caller: &Caller, zip: &[u8], replace: bool) -> JsonResult<Installed> {
    let not_stored = |error| ApiError::unavailable(format!("The upload cannot be stored: {error}"));
    let scratch = tempfile::tempdir().map_err(not_stored)?;
    let path = scratch.path().join("skill.zip").to_string_lossy().into_owned();
    std::fs::write(&path, zip).map_err(not_stored)?;

    let package = PackageSource { source: path.clone(), only: None, replace };
    // The temporary path would mean nothing to the user.
    install(caller, PackageKind::Skill, package).map_err(|error| error.replace_in_message(&path, "the zip file"))
}

async fn delete_skill(caller: Caller, Path(NamePath { name }): Path<NamePath>) -> JsonResult<Done> {
    uninstall(&caller, PackageKind::Skill, &name)
}
