//! `list_files`, and the listings that other tools use.

use ignore::DirEntry;
use longhaul_core::text::page::{Span, page};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::walk::{FOOTER_TOKENS, is_folder, walk};
use crate::outcome::blocking;
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Outcome, Plan, Workspace};

const MAX_LISTED: usize = 50_000;

/// List a folder, with sizes in bytes; or, with `glob`, the matching files at any depth.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListFiles {
    #[serde(default)]
    path: String,
    /// Like *.md or src/**/*.rs.
    glob: Option<String>,
    /// Include files that git ignores.
    #[serde(default)]
    ignored: bool,
    offset: Option<usize>,
}

pub(super) fn list_files(
    ListFiles { path, glob, ignored, offset }: ListFiles,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let glob = glob.filter(|glob| !glob.is_empty());
    // Without a glob, one folder is listed, with all that is in it.
    let include_ignored = ignored || glob.is_none();
    let depth = if glob.is_none() { Some(1) } else { None };
    let workspace = context.readable(&path);
    let entries = walk(workspace, context.cancel.clone(), &path, glob.as_deref(), include_ignored, depth)?;

    let room = context.room.saturating_sub(FOOTER_TOKENS);
    let span = Span { offset, ..Span::default() };
    Ok(Plan::read(blocking(move || Ok(Outcome::text(listing(entries, span, room))))))
}

/// What `list_files` shows of the folder at `path`.
pub(super) fn list_folder(
    workspace: &Workspace,
    cancel: &CancellationToken,
    path: &str,
    span: Span,
    room: u64,
) -> Result<String, Failure> {
    let entries = walk(workspace.clone(), cancel.clone(), path, None, true, Some(1))?;
    Ok(listing(entries, span, room))
}

fn listing(entries: impl Iterator<Item = (WorkspacePath, DirEntry)>, span: Span, room: u64) -> String {
    let lines: Vec<String> = entries.take(MAX_LISTED).map(|(path, entry)| entry_line(path.name, &entry)).collect();
    let mut listing = page(&lines.join("\n"), span, room);
    if lines.len() == MAX_LISTED {
        listing.push_str(&format!("[the listing stops at {MAX_LISTED}; narrow it]\n"));
    }
    listing
}

fn entry_line(name: String, entry: &DirEntry) -> String {
    match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => format!("{name}/"),
        Ok(metadata) if metadata.is_symlink() => format!("{name}\tlink"),
        Ok(metadata) => format!("{name}\t{}", metadata.len()),
        Err(_) => name,
    }
}

/// The names of up to `limit` files that match `glob`. Those that git ignores count only if no other matches.
pub fn matching_files(context: &Context<'_>, glob: &str, limit: usize) -> Result<Vec<String>, Failure> {
    let glob = glob.replace('\\', "/");
    for include_ignored in [false, true] {
        let entries = walk(context.workspace.clone(), context.cancel.clone(), "", Some(&glob), include_ignored, None)?;
        let files = entries.filter(|(_, entry)| !is_folder(entry));
        let names: Vec<String> = files.take(limit).map(|(file, _)| file.name).collect();
        if !names.is_empty() {
            return Ok(names);
        }
    }
    Ok(Vec::new())
}
