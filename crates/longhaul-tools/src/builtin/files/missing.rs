//! Answering a path that does not exist with the nearest ones that do.

use std::io::ErrorKind;

use super::survey::{Found, Survey};
use crate::workspace::WorkspacePath;
use crate::{Failure, Workspace};

const MOST_ENTRIES: usize = 5000;
const MOST_NAMED: usize = 5;
/// The Jaro-Winkler similarity from which a name is worth mentioning.
const LEAST_LIKENESS: f64 = 0.85;

pub(super) struct Missing {
    pub(super) failure: Failure,
    /// The only file that has the same name, apart from letter case and folder.
    pub(super) namesake: Option<String>,
}

/// Fails if nothing is at `place`.
pub(super) fn require(workspace: &Workspace, place: &WorkspacePath) -> Result<(), Failure> {
    match check(workspace, place) {
        Some(missing) => Err(missing.failure),
        None => Ok(()),
    }
}

/// `None` if something is at `place`.
pub(super) fn check(workspace: &Workspace, place: &WorkspacePath) -> Option<Missing> {
    if workspace.handle().symlink_metadata(&place.path).err()?.kind() != ErrorKind::NotFound {
        return None;
    }
    let survey = Survey::take(workspace, MOST_ENTRIES);
    let list = |entries: &[&Found]| {
        let labels: Vec<String> = entries.iter().take(MOST_NAMED).map(|entry| entry.label(workspace)).collect();
        labels.join(", ")
    };
    let nearest = nearest(&survey, &place.name);
    let files: Vec<&Found> = survey.files().collect();
    let hint = if !nearest.is_empty() {
        format!(" Nearest: {}", list(&nearest))
    } else if files.is_empty() {
        String::new()
    } else if files.len() > MOST_NAMED || !survey.is_complete() {
        format!(" Some files that do: {}", list(&files))
    } else {
        format!(" Files that do: {}", list(&files))
    };
    let wanted = last_part(&place.name);
    let namesakes: Vec<&Found> = survey.files().filter(|file| last_part(&file.name) == wanted).collect();
    let namesake = match namesakes.as_slice() {
        [only] if survey.is_complete() => Some(only.name.clone()),
        _ => None,
    };
    Some(Missing { failure: Failure(format!("{} does not exist.{hint}", place.name)), namesake })
}

/// The entries whose names are like that of `path`, the likeliest first.
fn nearest<'a>(survey: &'a Survey, path: &str) -> Vec<&'a Found> {
    let wanted = last_part(path);
    let mut scored: Vec<(f64, &Found)> = Vec::new();
    for entry in &survey.entries {
        let name = last_part(&entry.name);
        let likeness = if name == wanted {
            // Above any name that is only similar. The folder decides among these.
            1.0 + strsim::sorensen_dice(&entry.name.to_lowercase(), &path.to_lowercase())
        } else if stem(&name) == stem(&wanted) {
            0.99
        } else {
            strsim::jaro_winkler(&name, &wanted)
        };
        if likeness >= LEAST_LIKENESS {
            scored.push((likeness, entry));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, entry)| entry).collect()
}

/// In lower case.
fn last_part(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase()
}

fn stem(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => name,
    }
}
