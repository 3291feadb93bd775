//! `move_file`, `copy_file` and `delete_file`.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use longhaul_core::event::FileChange;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{disk, fingerprint, missing};
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Plan, Workspace};

/// Move or rename a file or folder. `to` is its new path, and must not exist.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveFile {
    from: String,
    to: String,
}

/// Copy a file or folder. `to` is the copy's path, and must not exist.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CopyFile {
    from: String,
    to: String,
}

/// Delete a file, or a folder with all that is in it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteFile {
    path: String,
}

/// What is to be moved, copied or deleted.
struct Source {
    place: WorkspacePath,
    hash: String,
    /// `None` for anything but a folder.
    contents: Option<Vec<(PathBuf, Metadata)>>,
}

impl Source {
    /// What is off limits by itself is off limits as part of a folder too.
    fn load(workspace: &Workspace, place: WorkspacePath) -> Result<Self, Failure> {
        if place.name == "." {
            return Err(Failure("Not done: that is the workspace itself.".to_owned()));
        }
        missing::require(workspace, &place)?;
        let failed = |error: io::Error| place.failure(&error);
        let metadata = workspace.handle().symlink_metadata(&place.path).map_err(failed)?;
        let contents = metadata
            .is_dir()
            .then(|| fingerprint::contents(workspace.handle(), &place.path))
            .transpose()
            .map_err(failed)?;
        let inner = contents.iter().flatten().map(|(path, metadata)| (place.path.join(path), metadata));
        for (path, metadata) in inner.chain([(place.path.clone(), &metadata)]) {
            let whole = workspace.root().join(&path);
            let holds_key = || (metadata.is_file() && workspace.holds_keys(&path)).then_some("it holds a key");
            if let Some(why) = workspace.protection(&whole).or_else(holds_key) {
                return Err(Failure(format!(
                    "Not done: {} is off limits to file tools: {why}.",
                    workspace.found(&whole).name
                )));
            }
        }
        let hash = fingerprint::of_place(workspace, &place)?.unwrap_or_default();
        Ok(Self { place, hash, contents })
    }

    fn describe(&self) -> String {
        match &self.contents {
            Some(contents) => {
                let files = contents.iter().filter(|(_, metadata)| !metadata.is_dir()).count();
                format!("{}/ ({})", self.place.name, text::count(files as u64, "file"))
            }
            None => self.place.name.clone(),
        }
    }

    fn removed(&self) -> FileChange {
        FileChange { path: self.place.name.clone(), before: Some(self.hash.clone()), after: None }
    }

    /// Where it may go, and the change that putting it there is.
    fn destination(&self, workspace: &Workspace, to: &str) -> Result<(WorkspacePath, FileChange), Failure> {
        let place = workspace.entry(to)?;
        if workspace.handle().symlink_metadata(&place.path).is_ok() || to.ends_with('/') && self.contents.is_none() {
            return Err(Failure(format!(
                "Not done: {to} exists, or is a folder's name. Give the whole new path, or delete it first."
            )));
        } else if place.path.starts_with(&self.place.path) {
            return Err(Failure(format!("Not done: {} lies inside {}.", place.name, self.place.name)));
        }
        let change = FileChange { path: place.name.clone(), before: None, after: Some(self.hash.clone()) };
        Ok((place, change))
    }
}

pub(super) fn move_file(MoveFile { from, to }: MoveFile, context: &Context<'_>) -> Result<Plan, Failure> {
    let workspace = context.workspace;
    let source = Source::load(workspace, workspace.entry(&from)?)?;
    let (to, created) = source.destination(workspace, &to)?;
    let what = format!("{} to {}", source.describe(), to.name);
    let (changes, summary) = (vec![source.removed(), created], format!("Moved {what}."));
    Ok(fingerprint::change(
        workspace,
        changes,
        move || format!("Move {what}"),
        summary,
        move |handle| disk::rename(handle, &source.place.path, &to.path),
    ))
}

pub(super) fn copy_file(CopyFile { from, to }: CopyFile, context: &Context<'_>) -> Result<Plan, Failure> {
    let workspace = context.workspace;
    let source = Source::load(workspace, workspace.target(&from)?)?;
    let (to, created) = source.destination(workspace, &to)?;
    let what = format!("{} to {}", source.describe(), to.name);
    let summary = format!("Copied {what}.");
    Ok(fingerprint::change(
        workspace,
        vec![created],
        move || format!("Copy {what}"),
        summary,
        move |handle| {
            let from = &source.place.path;
            disk::stage(handle, &to.path, |staged| {
                let inner = source.contents.iter().flatten().map(|(inner, _)| (from.join(inner), staged.join(inner)));
                let pairs: Vec<_> = [(from.clone(), staged.to_owned())].into_iter().chain(inner).collect();
                pairs.iter().try_for_each(|(from, to)| copy_one(handle, from, to))?;
                // Folders get their modes last, because one may be read-only.
                pairs.iter().rev().try_for_each(|(from, to)| match handle.symlink_metadata(from)? {
                    folder if folder.is_dir() => handle.set_permissions(to, folder.permissions()),
                    _ => Ok(()),
                })
            })
        },
    ))
}

fn copy_one(handle: &Dir, from: &Path, to: &Path) -> io::Result<()> {
    let metadata = handle.symlink_metadata(from)?;
    #[cfg(unix)]
    if metadata.is_symlink() {
        return handle.symlink_contents(handle.read_link_contents(from)?, to);
    }
    if metadata.is_dir() {
        handle.create_dir(to)
    } else if metadata.is_file() {
        let mut copy = handle.create(to)?;
        copy.set_permissions(metadata.permissions())?;
        io::copy(&mut handle.open(from)?, &mut copy)?;
        copy.sync_all()
    } else {
        Err(io::Error::other(format!("{} is not an ordinary file", from.display())))
    }
}

pub(super) fn delete_file(DeleteFile { path }: DeleteFile, context: &Context<'_>) -> Result<Plan, Failure> {
    let source = Source::load(context.workspace, context.workspace.entry(&path)?)?;
    let what = source.describe();
    let (changes, summary) = (vec![source.removed()], format!("Deleted {what}."));
    let delete = move |handle: &Dir| disk::remove(handle, &source.place.path);
    Ok(fingerprint::change(context.workspace, changes, move || format!("Delete {what}"), summary, delete))
}

/// The plan of deleting `path`.
pub(crate) fn remove(context: &Context<'_>, path: String) -> Result<Plan, Failure> {
    delete_file(DeleteFile { path }, context)
}
