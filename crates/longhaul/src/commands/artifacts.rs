//! `artifacts`: what a run's agents stored for the user.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use longhaul_core::public::{Event, Kind};
use longhaul_core::text;
use longhaul_engine::Runtime;
use serde_json::json;

use super::Place;
use crate::args::ArtifactFlags;
use crate::view::{self, figures};

pub(super) async fn artifacts(
    place: &Place,
    run: Option<String>,
    ArtifactFlags { show, save, force }: ArtifactFlags,
) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    // No run's id has a dot in it, so that is an artifact's name.
    let (run, show) = if run.as_ref().is_some_and(|run| run.contains('.')) { (None, run) } else { (run, show) };
    let run = runtime.find(&place.workspace, run.as_deref()).await?.id;
    let events = runtime.artifacts(&run).await?;
    let listed = Vec::from_iter(events.iter().filter_map(|event: &Event| match &event.kind {
        Kind::Artifact { id, name, bytes, .. } => Some((id.as_str(), name, bytes, event)),
        _ => None,
    }));
    if let Some(wanted) = show {
        let id = listed.iter().find(|(_, name, ..)| **name == wanted).map_or(wanted.as_str(), |(id, ..)| id);
        let (_, content) = runtime.artifact(id).await?;
        if std::io::stdout().is_terminal() {
            view::print_text(&text::decode(&content).0)?
        } else {
            std::io::stdout().write_all(&content)?
        }
    } else if let Some(folder) = save {
        return save_all(place, &runtime, Vec::from_iter(listed.iter().map(|(id, ..)| *id)), &folder, force).await;
    } else if place.json {
        view::print_json(&events)?;
    } else if listed.is_empty() {
        view::remark(&format!("Run {run} has no artifacts."));
    } else {
        let rows = listed.iter().map(|(id, name, bytes, event)| {
            vec![
                (*id).to_owned(),
                (*name).clone(),
                bytes.to_string(),
                event.agent.clone().unwrap_or_default(),
                figures::local_time(event.time),
            ]
        });
        view::print_table(&["ID", "NAME", "BYTES", "BY", "SAVED"], rows.collect())?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn save_all(place: &Place, runtime: &Runtime, ids: Vec<&str>, folder: &Path, force: bool) -> Result<ExitCode> {
    let (mut saved, mut kept) = (Vec::new(), Vec::new());
    for id in ids {
        let (name, content) = runtime.artifact(id).await?;
        let file = folder.join(&name);
        if !force && file.symlink_metadata().is_ok() && !std::fs::read(&file).is_ok_and(|own| own == content) {
            kept.push(name);
            continue;
        }
        // Renamed into place, so that a link of that name is replaced and not written through.
        let write = || {
            std::fs::create_dir_all(folder)?;
            let mut staged = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            staged.write_all(&content)?;
            staged.persist(&file).map_err(|error| error.error)
        };
        write().with_context(|| format!("Cannot write {}", file.display()))?;
        saved.push(file);
    }
    let done = format!("Saved {} in {}.", text::count(saved.len() as u64, "artifact"), folder.display());
    if !kept.is_empty() {
        bail!("{done} These are there already with other content, and --force replaces them: {}", kept.join(", "));
    }
    place.acknowledge(&done, &json!({"saved": saved}))
}
