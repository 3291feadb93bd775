//! A workspace's files, within the bounds that its agents have.

use axum::Json;
use axum::body::Bytes;
use axum::extract::Query;
use longhaul_engine::Workspace;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presenting::{Content, Disposition, Download, Preview};
use super::{Place, Routes, UPLOAD_LIMIT};
use crate::app::blocking;
use crate::auth::Caller;
use crate::error::{DONE, Done, Outcome, Problem, Reply};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let content = route!(
        get_with(download_file, "Download a file")
            .put_with(upload_file, "Upload a file of at most 64 MB")
            .delete_with(delete_file, "Delete a file or an empty folder")
    );
    Routes::new()
        .api_route("/api/files", route!(get_with(list_files, "List a folder")))
        .api_route("/api/files/preview", route!(get_with(preview_file, "Preview a file")))
        .api_route("/api/files/content", content.layer(UPLOAD_LIMIT))
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct FilePath {
    /// From the top of the workspace.
    #[serde(default)]
    path: String,
}

/// Refuses a path that is out of bounds, and then one that is missing, so that nothing is told of what lies outside.
pub(super) fn existing(workspace: &Workspace, path: &str) -> Outcome<()> {
    let out_of_bounds =
        |_| Problem::forbidden(format!("{path} is outside the workspace, or is kept from agents and the console."));
    workspace
        .has(path)
        .map_err(out_of_bounds)?
        .then_some(())
        .ok_or_else(|| Problem::not_found(format!("{path} does not exist.")))
}

/// Does `work` on an existing path, where it may block.
async fn at<T: Send + 'static>(
    caller: Caller,
    place: Place,
    FilePath { path }: FilePath,
    work: impl FnOnce(&Workspace, &str) -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    blocking(move || {
        let workspace = caller.config(place.workspace.as_deref())?.open_workspace()?;
        existing(&workspace, &path).and_then(|()| work(&workspace, &path))
    })
    .await
}

#[derive(Serialize, JsonSchema)]
struct File {
    name: String,
    path: String,
    folder: bool,
    bytes: u64,
    modified: Option<String>,
}

async fn list_files(
    caller: Caller,
    Query(place): Query<Place>,
    Query(path): Query<FilePath>,
    Query(paging): Query<Paging>,
) -> Reply<Page<File>> {
    let entries = at(caller, place, path, |workspace, path| Ok(workspace.entries(path)?)).await?;
    paging.of(entries.into_iter().map(|entry| {
        let modified =
            entry.modified.and_then(|time| jiff::Timestamp::try_from(time).ok()).map(|time| format!("{time:.0}"));
        File { name: entry.name, path: entry.path, folder: entry.is_folder, bytes: entry.bytes, modified }
    }))
}

fn content(workspace: &Workspace, path: &str) -> Outcome<Content> {
    let (bytes, source) = workspace.content(path)?;
    Ok(Content { name: path.rsplit('/').next().unwrap_or(path).to_owned(), bytes, source })
}

async fn preview_file(caller: Caller, Query(place): Query<Place>, Query(path): Query<FilePath>) -> Reply<Preview> {
    let preview = |workspace: &Workspace, path: &str| {
        let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let (root, folder) =
            (encoded(&workspace.root().to_string_lossy()), path.rfind('/').map_or("", |end| &path[..=end]));
        let picture = |given: &str| {
            let file = format!("{folder}{}", percent_decode_str(given).decode_utf8_lossy());
            existing(workspace, &file).ok()?;
            Some(format!("/api/files/content?inline=true&workspace={root}&path={}", encoded(&file)))
        };
        content(workspace, path)?.preview(&picture)
    };
    at(caller, place, path, preview).await.map(Json)
}

async fn download_file(
    caller: Caller,
    Query(place): Query<Place>,
    Query(path): Query<FilePath>,
    Query(how): Query<Disposition>,
) -> Outcome<Download> {
    Ok(at(caller, place, path, content).await?.download(&how))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Replacing {
    /// Overwrite what has that name.
    #[serde(default)]
    pub(super) replace: bool,
}

async fn upload_file(
    caller: Caller,
    Query(place): Query<Place>,
    Query(FilePath { path }): Query<FilePath>,
    Query(Replacing { replace }): Query<Replacing>,
    body: Bytes,
) -> Reply<FilePath> {
    blocking(move || {
        let (workspace, _turn) = (caller.config(place.workspace.as_deref())?.open_workspace()?, caller.editing.lock());
        existing(&workspace, &path).or_else(|problem| if problem.status == 404 { Ok(()) } else { Err(problem) })?;
        Ok(Json(FilePath { path: workspace.receive(&path, &body, replace)? }))
    })
    .await
}

async fn delete_file(caller: Caller, Query(place): Query<Place>, Query(path): Query<FilePath>) -> Reply<Done> {
    at(caller, place, path, |workspace, path| Ok(workspace.discard(path)?)).await?;
    DONE
}
