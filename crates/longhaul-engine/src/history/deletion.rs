//! Deleting a run, with all the copies of its text that lie outside the journal.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use longhaul_core::ids::RunId;
use longhaul_store::{Journal, Selection, StoreError, blocking};
use longhaul_tools::{Sandbox, document_cache};

use crate::Result;
use crate::config::sandbox_folder;
use crate::history::rewind::erase_snapshots;
use crate::history::typed::{ChatHistory, led_to};
use crate::services::Services;

/// Every step is safe to repeat, and the run's row goes last.
pub(crate) async fn delete(services: &Services, id: &RunId) -> Result<()> {
    let journal = services.store.claim(id).await?;
    let workspace = services.store.find(id).await?.workspace;
    services.jobs_of(id).stop_all().await;
    services.connections.close_browsers(id);

    // Files first: removing them needs no room, and makes some.
    remove_folder(services.jobs_folder(id)).await?;
    // The whole cache goes, since it does not record which run has read what.
    remove_folder(document_cache(&services.home.path)).await?;
    remove_sandbox_folder(services, &workspace, id).await?;
    erase_chat_history(services, &workspace, id).await?;

    erase_copy_left_behind(services, id).await?;
    erase_from_store(services, journal).await?;
    // The workspace's only other run may have been deleted at the same time.
    remove_sandbox_folder(services, &workspace, id).await
}

async fn erase_from_store(services: &Services, journal: Journal) -> Result<()> {
    let _released_reserve = services.store.release_reserve().await;
    // If an earlier attempt has begun to delete the rows, it has done these two steps, and they could not be done now.
    if !journal.is_half_deleted().await? {
        erase_snapshots(services, journal.id()).await?;
        services.store.release_claims(journal.id(), None).await?;
    }
    Ok(journal.delete().await?)
}

/// `migrate` copies the runs to PostgreSQL, and leaves SQLite's files in the home.
async fn erase_copy_left_behind(services: &Services, id: &RunId) -> Result<()> {
    let store = services.store.clone();
    let Some(former) = blocking(move || store.left_behind()).await? else { return Ok(()) };
    let journal = match former.claim(id).await {
        Err(StoreError::NoSuchRun(_)) => return Ok(()),
        claimed => claimed?,
    };
    erase_from_store(&Services::new(services.home.clone(), former), journal).await
}

/// A workspace's runs share the folder, so while there is any but run `id`, only its temporary files go.
async fn remove_sandbox_folder(services: &Services, workspace: &Path, id: &RunId) -> Result<()> {
    let selection = Selection { workspace: Some(workspace.to_owned()), ..Selection::default() };
    let runs = services.store.runs(selection, 2).await?;
    let folder = sandbox_folder(services.home.membership.as_deref(), workspace);
    // A crash leaves the copy of a document there, and nothing records which run it was for.
    remove_folder(Sandbox::conversions_folder(&folder)).await?;
    if runs.iter().any(|run| run.id != id.as_str()) {
        return remove_folder(Sandbox::temporary_folder(&folder, id)).await;
    }
    remove_folder(folder).await
}

/// Takes what the user said in run `id` out of the lines that the chat offers again.
async fn erase_chat_history(services: &Services, workspace: &Path, id: &RunId) -> Result<()> {
    let history = ChatHistory::of_home(&services.home.path);
    if !history.0.is_file() {
        return Ok(());
    }
    let said = all_user_words(services, id).await?;
    // The journal has the words with their keys masked. A workspace that is gone has no settings to name any.
    let secrets = services.home.config(workspace, &[]).map(|config| config.secrets).unwrap_or_default();
    let is_unrelated = move |entry: &String| {
        let entry = secrets.mask(entry.clone());
        !said.iter().any(|message| led_to(&entry, message))
    };
    let erase =
        move || history.change(|entries| entries.retain(is_unrelated)).map_err(|error| unusable(&history.0, &error));
    blocking(erase).await?;
    Ok(())
}

async fn all_user_words(services: &Services, id: &RunId) -> Result<HashSet<String>> {
    let mut said = HashSet::new();
    let mut after = 0;
    loop {
        let page = services.store.read(id, after).await?;
        let Some(last) = page.last() else { return Ok(said) };
        after = last.seq;
        for record in &page {
            if let Some(text) = record.event.user_words() {
                said.insert(text.trim().to_owned());
            }
        }
    }
}

async fn remove_folder(folder: PathBuf) -> Result<()> {
    blocking(move || {
        let mut outcome = std::fs::remove_dir_all(&folder);
        if outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
            // Go, for one, makes the folders of its cache read-only.
            make_writable(&folder);
            outcome = std::fs::remove_dir_all(&folder);
        }
        match outcome {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unusable(&folder, &error).into()),
            _ => Ok(()),
        }
    })
    .await
}

/// Opens up `top` and the folders below it, and follows no link.
#[cfg(unix)]
fn make_writable(top: &Path) {
    use std::os::unix::fs::PermissionsExt;

    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let _ = std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o700));
            pending.extend(crate::disk::paths_in(&path));
        }
    }
}

/// On Windows, `remove_dir_all` removes what is read-only too.
#[cfg(not(unix))]
fn make_writable(_: &Path) {}

fn unusable(path: &Path, error: &io::Error) -> StoreError {
    StoreError::Unusable { path: path.to_owned(), problem: error.to_string() }
}
