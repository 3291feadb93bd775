//! Routes that list and make workspaces, and trust their settings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::Query;
use longhaul_engine::admin::{Config, Grants};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Routes, WorkspaceQuery};
use crate::auth::{Admin, Caller};
use crate::error::{ApiError, DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

const MAX_FOLDERS: usize = 2000;

pub(super) fn routes() -> Routes {
    let trust = route!(
        get_with(get_trust, "See what a workspace asks for, and what is allowed in it")
            .put_with(grant_trust, "Put a workspace's own settings in force")
            .delete_with(revoke_trust, "Take back the trust, and every `always`")
    );
    Routes::new()
        .api_route(
            "/api/workspaces",
            route!(get_with(list_workspaces, "List workspaces").post_with(make_workspace, "Make a workspace")),
        )
        .api_route("/api/folders", route!(get_with(list_folders, "List the folders in one of the server's")))
        .api_route("/api/trust", trust)
}

#[derive(Serialize, JsonSchema)]
struct Workspace {
    path: PathBuf,
    name: String,
    default: bool,
}

fn describe_workspace(caller: &Caller, path: PathBuf) -> Workspace {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    Workspace { name, default: path == caller.workspaces.default(), path }
}

async fn list_workspaces(caller: Caller, Query(paging): Query<Paging>) -> JsonResult<Page<Workspace>> {
    let mut paths = vec![caller.workspaces.default()];
    paths.extend(caller.runtime.workspaces().await?);
    paths.extend(caller.workspaces.member_folders());

    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    let existing = paths.into_iter().filter(|path| path.is_dir());
    paging.page_of(existing.map(|path| describe_workspace(&caller, path)))
}

#[derive(Deserialize, JsonSchema)]
struct Folder {
    /// For a member, a plain name.
    #[serde(default)]
    path: String,
}

async fn make_workspace(caller: Caller, Json(Folder { path }): Json<Folder>) -> JsonResult<Workspace> {
    let folder = caller.workspaces.make(&path)?;
    Ok(Json(describe_workspace(&caller, folder)))
}

#[derive(Serialize, JsonSchema)]
struct Folders {
    path: PathBuf,
    parent: Option<PathBuf>,
    /// The first 2,000, without those that start with a dot.
    folders: Vec<String>,
}

async fn list_folders(Admin(caller): Admin, Query(Folder { path }): Query<Folder>) -> JsonResult<Folders> {
    let path = if path.is_empty() {
        // A default workspace that has been renamed is found in the folder above it.
        caller.workspaces.default().ancestors().find(|folder| folder.is_dir()).map(Path::to_owned).unwrap_or_default()
    } else {
        caller.workspaces.find(Some(&path))?
    };
    let entries = std::fs::read_dir(&path)
        .map_err(|error| ApiError::bad_request(format!("That folder cannot be read: {error}")))?;
    let mut folders: Vec<String> = entries
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.'))
        .collect();
    folders.sort_by_cached_key(|name| name.to_lowercase());
    folders.truncate(MAX_FOLDERS);
    Ok(Json(Folders { parent: path.parent().map(Path::to_owned), path, folders }))
}

#[derive(Serialize, JsonSchema)]
struct Trust {
    /// The workspace's own settings that are not in force.
    untrusted: Vec<String>,
    granted: Grants,
}

async fn get_trust(caller: Caller, Query(query): Query<WorkspaceQuery>) -> JsonResult<Trust> {
    let config = caller.config(query.workspace.as_deref())?;
    let mut granted = config.grants().clone();
    granted.trusted = granted.trusted.into_iter().map(|setting| config.mask(setting)).collect();
    Ok(Json(Trust { untrusted: masked_untrusted(&config), granted }))
}

fn masked_untrusted(config: &Config) -> Vec<String> {
    config.untrusted().iter().map(|setting| config.mask(setting.clone())).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Trusting {
    workspace: Option<String>,
    /// The `untrusted` list as it was seen, so that nothing is trusted unseen.
    settings: Vec<String>,
}

async fn grant_trust(Admin(caller): Admin, Json(trusting): Json<Trusting>) -> JsonResult<Done> {
    let config = caller.config(trusting.workspace.as_deref())?;
    if masked_untrusted(&config) != trusting.settings {
        return Err(ApiError::conflict("The workspace's settings have changed. Look at them again."));
    }
    config.trust()?;
    DONE
}

async fn revoke_trust(caller: Caller, Query(query): Query<WorkspaceQuery>) -> JsonResult<Done> {
    caller.config(query.workspace.as_deref())?.revoke()?;
    DONE
}
