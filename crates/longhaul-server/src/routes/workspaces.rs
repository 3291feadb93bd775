//! Workspaces: listing and making them, and their trust.

use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::Query;
use longhaul_engine::Grants;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, Routes};
use crate::auth::{Admin, Caller};
use crate::error::{DONE, Done, Problem, Reply};
use crate::paging::{Page, Paging};

const MOST_FOLDERS: usize = 2000;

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

fn workspace(caller: &Caller, path: PathBuf) -> Workspace {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    Workspace { name, default: path == caller.workspaces.default(), path }
}

async fn list_workspaces(caller: Caller, Query(paging): Query<Paging>) -> Reply<Page<Workspace>> {
    let all = [vec![caller.workspaces.default()], caller.runtime.workspaces().await?, caller.workspaces.own()].concat();
    let mut seen = std::collections::HashSet::new();
    paging.of(all
        .into_iter()
        .filter(|path| seen.insert(path.clone()) && path.is_dir())
        .map(|path| workspace(&caller, path)))
}

#[derive(Deserialize, JsonSchema)]
struct Folder {
    /// For a member, a plain name.
    #[serde(default)]
    path: String,
}

async fn make_workspace(caller: Caller, Json(Folder { path }): Json<Folder>) -> Reply<Workspace> {
    Ok(Json(workspace(&caller, caller.workspaces.make(&path)?)))
}

#[derive(Serialize, JsonSchema)]
struct Folders {
    path: PathBuf,
    parent: Option<PathBuf>,
    /// The first 2,000, without those that start with a dot.
    folders: Vec<String>,
}

async fn list_folders(Admin(caller): Admin, Query(Folder { path }): Query<Folder>) -> Reply<Folders> {
    let path = caller.workspaces.find(Some(&path))?;
    let entries = std::fs::read_dir(&path)
        .map_err(|error| Problem::bad_request(format!("That folder cannot be read: {error}")))?;
    let names = entries
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut folders = Vec::from_iter(names.filter(|name| !name.starts_with('.')));
    folders.sort_by_cached_key(|name| name.to_lowercase());
    folders.truncate(MOST_FOLDERS);
    Ok(Json(Folders { parent: path.parent().map(Path::to_owned), path, folders }))
}

#[derive(Serialize, JsonSchema)]
struct Trust {
    /// The workspace's own settings that are not in force.
    untrusted: Vec<String>,
    granted: Grants,
}

async fn get_trust(caller: Caller, Query(place): Query<Place>) -> Reply<Trust> {
    let config = caller.config(place.workspace.as_deref())?;
    let (untrusted, mut granted) = (config.untrusted().to_vec(), config.grants().clone());
    granted.trusted = granted.trusted.into_iter().map(|setting| config.mask(setting)).collect();
    Ok(Json(Trust { untrusted: untrusted.into_iter().map(|setting| config.mask(setting)).collect(), granted }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Trusting {
    workspace: Option<String>,
    /// The `untrusted` list as it was seen, so that nothing is trusted unseen.
    settings: Vec<String>,
}

async fn grant_trust(Admin(caller): Admin, Json(trusting): Json<Trusting>) -> Reply<Done> {
    let config = caller.config(trusting.workspace.as_deref())?;
    if !config.untrusted().iter().map(|setting| config.mask(setting.clone())).eq(trusting.settings) {
        return Err(Problem::conflict("The workspace's settings have changed. Look at them again."));
    }
    config.trust()?;
    DONE
}

async fn revoke_trust(caller: Caller, Query(place): Query<Place>) -> Reply<Done> {
    caller.config(place.workspace.as_deref())?.revoke()?;
    DONE
}
