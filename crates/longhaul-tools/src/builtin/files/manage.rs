//! `move_file`, `copy_file` and `delete_file`.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use longhaul_core::event::FileChange;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{change, disk, fingerprint, missing};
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
    location: WorkspacePath,
    hash: String,
    /// `None` for anything but a folder.
    contents: Option<Vec<(PathBuf, Metadata)>>,
}

impl Source {
    /// Fails if it is off limits, or is a folder that holds anything which is.
    fn load(workspace: &Workspace, location: WorkspacePath) -> Result<Self, Failure> {
        if location.name == "." {
            return Err(Failure("Not done: that is the workspace itself.".to_owned()));
        }
        missing::require(workspace, &location)?;

        let failed = |error: io::Error| location.failure(&error);
        let metadata = workspace.handle().symlink_metadata(&location.path).map_err(failed)?;
        let contents = if metadata.is_dir() {
            Some(fingerprint::contents(workspace.handle(), &location.path).map_err(failed)?)
        } else {
            None
        };
        for (inner, metadata) in contents.iter().flatten() {
            refuse_protected(workspace, &location.path.join(inner), metadata)?;
        }
        refuse_protected(workspace, &location.path, &metadata)?;

        let hash = fingerprint::of_path(workspace, &location)?.unwrap_or_default();
        Ok(Self { location, hash, contents })
    }

    fn describe(&self) -> String {
        match &self.contents {
            Some(contents) => {
                let files = contents.iter().filter(|(_, metadata)| !metadata.is_dir()).count();
                format!("{}/ ({})", self.location.name, text::count(files as u64, "file"))
            }
            None => self.location.name.clone(),
        }
    }

    fn removed(&self) -> FileChange {
        FileChange { path: self.location.name.clone(), before: Some(self.hash.clone()), after: None }
    }

    /// Checks that it may go to `to`. Returns that path, and the change that putting it there makes.
    fn destination(&self, workspace: &Workspace, to: &str) -> Result<(WorkspacePath, FileChange), Failure> {
        let target = workspace.entry(to)?;
        let exists = workspace.handle().symlink_metadata(&target.path).is_ok();
        let names_folder_for_file = to.ends_with('/') && self.contents.is_none();
        if exists || names_folder_for_file {
            return Err(Failure(format!(
                "Not done: {to} exists, or is a folder's name. Give the whole new path, or delete it first."
            )));
        }
        if target.path.starts_with(&self.location.path) {
            return Err(Failure(format!("Not done: {} lies inside {}.", target.name, self.location.name)));
        }
        let created = FileChange { path: target.name.clone(), before: None, after: Some(self.hash.clone()) };
        Ok((target, created))
    }

    fn copy_to(&self, handle: &Dir, destination: &Path) -> io::Result<()> {
        let mut pairs = vec![(self.location.path.clone(), destination.to_owned())];
        for (inner, _) in self.contents.iter().flatten() {
            pairs.push((self.location.path.join(inner), destination.join(inner)));
        }
        for (from, to) in &pairs {
            copy_one(handle, from, to)?;
        }

        // Folders get their modes last, because one may be read-only.
        for (from, to) in pairs.iter().rev() {
            let metadata = handle.symlink_metadata(from)?;
            if metadata.is_dir() {
                handle.set_permissions(to, metadata.permissions())?;
            }
        }
        Ok(())
    }
}

/// Fails if `path`, which starts at the workspace's root, is off limits by its name or its content.
fn refuse_protected(workspace: &Workspace, path: &Path, metadata: &Metadata) -> Result<(), Failure> {
    let absolute = workspace.root().join(path);
    let why = match workspace.protection(&absolute) {
        Some(why) => why,
        None if metadata.is_file() && workspace.holds_keys(path) => "it holds a key",
        None => return Ok(()),
    };
    Err(Failure(format!("Not done: {} is off limits to file tools: {why}.", workspace.found(&absolute).name)))
}

pub(super) fn move_file(MoveFile { from, to }: MoveFile, context: &Context<'_>) -> Result<Plan, Failure> {
    let workspace = context.workspace;
    let source = Source::load(workspace, workspace.entry(&from)?)?;
    let (to, created) = source.destination(workspace, &to)?;
    let what = format!("{} to {}", source.describe(), to.name);
    let changes = vec![source.removed(), created];
    let summary = format!("Moved {what}.");
    let preview = move || format!("Move {what}");
    let apply = move |handle: &Dir| disk::rename(handle, &source.location.path, &to.path);
    Ok(change::plan(workspace, changes, preview, summary, apply))
}

pub(super) fn copy_file(CopyFile { from, to }: CopyFile, context: &Context<'_>) -> Result<Plan, Failure> {
    let workspace = context.workspace;
    let source = Source::load(workspace, workspace.target(&from)?)?;
    let (to, created) = source.destination(workspace, &to)?;
    let what = format!("{} to {}", source.describe(), to.name);
    let summary = format!("Copied {what}.");
    let preview = move || format!("Copy {what}");
    let apply = move |handle: &Dir| disk::stage(handle, &to.path, |staged| source.copy_to(handle, staged));
    Ok(change::plan(workspace, vec![created], preview, summary, apply))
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
    plan_deletion(context, path)
}

pub(crate) fn plan_deletion(context: &Context<'_>, path: String) -> Result<Plan, Failure> {
    let workspace = context.workspace;
    let source = Source::load(workspace, workspace.entry(&path)?)?;
    let what = source.describe();
    let changes = vec![source.removed()];
    let summary = format!("Deleted {what}.");
    let preview = move || format!("Delete {what}");
    let apply = move |handle: &Dir| disk::remove(handle, &source.location.path);
    Ok(change::plan(workspace, changes, preview, summary, apply))
}
