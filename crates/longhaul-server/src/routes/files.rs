//! Routes for a workspace's files. They reach only the files that its agents can.

use std::path::Path;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Query;
use longhaul_engine::admin::Workspace;
use longhaul_store::blocking;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::content::{Content, Disposition, Download, Preview};
use super::{Routes, UPLOAD_LIMIT, WorkspaceQuery};
use crate::auth::Caller;
use crate::error::{ApiError, ApiResult, DONE, Done, JsonResult};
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
        .api_route("/api/files/folder", route!(post_with(make_folder, "Make a folder")))
        .api_route("/api/files/content", content.layer(UPLOAD_LIMIT))
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct FilePath {
    /// From the top of the workspace.
    #[serde(default)]
    path: String,
}

/// Refuses a path that is out of bounds or missing. The bounds come first, so that nothing is told of what lies outside.
pub(super) fn check_exists(workspace: &Workspace, path: &str) -> ApiResult<()> {
    if !is_taken(workspace, path)? {
        return Err(ApiError::not_found(format!("{path} does not exist.")));
    }
    Ok(())
}

/// Whether anything is at `path`. Refuses one that is out of bounds.
fn is_taken(workspace: &Workspace, path: &str) -> ApiResult<bool> {
    workspace.has(path).map_err(|_| {
        ApiError::forbidden(format!("{path} is outside the workspace, or is kept from agents and the console."))
    })
}

/// Checks that the path exists, and does `work` on it, on a thread where that may block.
async fn with_existing_path<T: Send + 'static>(
    caller: Caller,
    query: WorkspaceQuery,
    FilePath { path }: FilePath,
    work: impl FnOnce(&Workspace, &str) -> ApiResult<T> + Send + 'static,
) -> ApiResult<T> {
    blocking(move || {
        let workspace = caller.workspace_config(query.workspace.as_deref())?.open_workspace()?;
        check_exists(&workspace, &path)?;
        work(&workspace, &path)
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
    Query(query): Query<WorkspaceQuery>,
    Query(path): Query<FilePath>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<File>> {
    let entries = with_existing_path(caller, query, path, |workspace, path| Ok(workspace.entries(path)?)).await?;
    let files = entries.into_iter().map(|entry| File {
        name: entry.name,
        path: entry.path,
        folder: entry.is_folder,
        bytes: entry.bytes,
        modified: entry.modified.and_then(format_time),
    });
    paging.page_of(files)
}

fn format_time(time: std::time::SystemTime) -> Option<String> {
    let timestamp = jiff::Timestamp::try_from(time).ok()?;
    Some(format!("{timestamp:.0}"))
}

fn open_content(workspace: &Workspace, path: &str) -> ApiResult<Content> {
    let (bytes, source) = workspace.content(path)?;
    let name = path.rsplit('/').next().unwrap_or(path).to_owned();
    Ok(Content { name, bytes, source })
}

async fn preview_file(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(file): Query<FilePath>,
) -> JsonResult<Preview> {
    let path = file.path.clone();
    let (workspace, content) = with_existing_path(caller, query, file, open_with_workspace).await?;
    if content.is_office_file() {
        return content.preview_office_file(&workspace).await.map(Json);
    }
    blocking(move || content.preview(&|link| image_url(&workspace, &path, link))).await.map(Json)
}

fn open_with_workspace(workspace: &Workspace, path: &str) -> ApiResult<(Workspace, Content)> {
    Ok((workspace.clone(), open_content(workspace, path)?))
}

/// The address of the image that the Markdown file at `document` refers to as `link`, if the workspace has it.
fn image_url(workspace: &Workspace, document: &str, link: &str) -> Option<String> {
    let address = link.split(['?', '#']).next().unwrap_or_default();
    let named = percent_decode_str(address).decode_utf8_lossy();
    let folder = document.rfind('/').map_or("", |end| &document[..=end]);
    // As in a repository's pages, a slash at the start stands for the top, unless it starts the file's whole path.
    let file = match named.strip_prefix('/') {
        Some(_) if Path::new(&*named).starts_with(workspace.root()) => named.to_string(),
        Some(from_top) => from_top.to_owned(),
        None => format!("{folder}{named}"),
    };
    check_exists(workspace, &file).ok()?;

    let root = workspace.root().to_string_lossy();
    Some(format!(
        "/api/files/content?inline=true&workspace={}&path={}",
        utf8_percent_encode(&root, NON_ALPHANUMERIC),
        utf8_percent_encode(&file, NON_ALPHANUMERIC)
    ))
}

async fn download_file(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(path): Query<FilePath>,
    Query(disposition): Query<Disposition>,
) -> ApiResult<Download> {
    let content = with_existing_path(caller, query, path, open_content).await?;
    Ok(content.download(&disposition))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Replacing")]
pub(super) struct ReplaceQuery {
    /// Overwrite what has that name.
    #[serde(default)]
    pub(super) replace: bool,
}

async fn upload_file(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(FilePath { path }): Query<FilePath>,
    Query(ReplaceQuery { replace }): Query<ReplaceQuery>,
    body: Bytes,
) -> JsonResult<FilePath> {
    blocking(move || {
        let workspace = caller.workspace_config(query.workspace.as_deref())?.open_workspace()?;
        let _guard = caller.editing.lock();
        // The file need not exist, but it must be within the bounds.
        is_taken(&workspace, &path)?;
        let path = workspace.receive(&path, &body, replace)?;
        Ok(Json(FilePath { path }))
    })
    .await
}

async fn make_folder(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(FilePath { path }): Query<FilePath>,
) -> JsonResult<Done> {
    blocking(move || {
        let workspace = caller.workspace_config(query.workspace.as_deref())?.open_workspace()?;
        if is_taken(&workspace, &path)? {
            return Err(ApiError::conflict(format!("{path} exists already. Choose another name.")));
        }
        workspace.make_folder(&path)?;
        DONE
    })
    .await
}

async fn delete_file(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(path): Query<FilePath>,
) -> JsonResult<Done> {
    with_existing_path(caller, query, path, |workspace, path| Ok(workspace.discard(path)?)).await?;
    DONE
}
