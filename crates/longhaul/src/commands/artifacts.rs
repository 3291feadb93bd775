//! `artifacts`: what a run's agents stored for the user.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use longhaul_core::public::{Event, Kind};
use longhaul_core::text;
use longhaul_engine::Runtime;
use serde_json::json;

use crate::args::ArtifactFlags;
use crate::context::CliContext;
use crate::view::{self, humanize};

struct Artifact<'a> {
    id: &'a str,
    name: &'a str,
    bytes: u64,
    /// The event that saved it.
    event: &'a Event,
}

impl<'a> Artifact<'a> {
    fn from_event(event: &'a Event) -> Option<Self> {
        let Kind::Artifact { id, name, bytes, .. } = &event.kind else { return None };
        Some(Self { id, name, bytes: *bytes, event })
    }

    fn table_row(&self) -> Vec<String> {
        vec![
            self.id.to_owned(),
            self.name.to_owned(),
            self.bytes.to_string(),
            self.event.agent.clone().unwrap_or_default(),
            humanize::local_time(self.event.time),
        ]
    }
}

pub(super) async fn artifacts(cli: &CliContext, mut run: Option<String>, mut flags: ArtifactFlags) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    // No run's id has a dot in it, so such an argument is an artifact's name.
    if run.as_ref().is_some_and(|run| run.contains('.')) {
        flags.show = run.take();
    }
    let run = cli.find_run(&runtime, run.as_deref()).await?.id;
    let events = runtime.artifacts(&run).await?;
    let artifacts: Vec<Artifact<'_>> = events.iter().filter_map(Artifact::from_event).collect();

    if let Some(name_or_id) = &flags.show {
        show(&runtime, &artifacts, name_or_id).await?;
    } else if let Some(folder) = &flags.save {
        return save_all(cli, &runtime, &artifacts, folder, flags.force).await;
    } else if cli.json {
        view::print_json(&events)?;
    } else if artifacts.is_empty() {
        view::remark(&format!("Run {run} has no artifacts."));
    } else {
        let rows = artifacts.iter().map(Artifact::table_row).collect();
        view::print_table(&["ID", "NAME", "BYTES", "BY", "SAVED"], rows)?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn show(runtime: &Runtime, artifacts: &[Artifact<'_>], name_or_id: &str) -> Result<()> {
    let id = match artifacts.iter().find(|artifact| artifact.name == name_or_id) {
        Some(artifact) => artifact.id,
        None => name_or_id,
    };
    let (_, content) = runtime.artifact(id).await?;
    if io::stdout().is_terminal() {
        let (decoded, _) = text::decode(&content);
        view::print_text(&decoded)?;
    } else {
        io::stdout().write_all(&content)?;
    }
    Ok(())
}

async fn save_all(
    cli: &CliContext,
    runtime: &Runtime,
    artifacts: &[Artifact<'_>],
    folder: &Path,
    force: bool,
) -> Result<ExitCode> {
    let mut saved = Vec::new();
    let mut conflicts = Vec::new();
    for artifact in artifacts {
        let (name, content) = runtime.artifact(artifact.id).await?;
        let file = folder.join(&name);
        if !force && has_other_content(&file, &content) {
            conflicts.push(name);
            continue;
        }
        replace_file(folder, &file, &content).with_context(|| format!("Cannot write {}", file.display()))?;
        saved.push(file);
    }

    let done = format!("Saved {} in {}.", text::count(saved.len() as u64, "artifact"), folder.display());
    if !conflicts.is_empty() {
        bail!("{done} These are there already with other content, and --force replaces them: {}", conflicts.join(", "));
    }
    cli.acknowledge(&done, &json!({"saved": saved}))
}

fn has_other_content(file: &Path, content: &[u8]) -> bool {
    let exists = file.symlink_metadata().is_ok();
    exists && !std::fs::read(file).is_ok_and(|existing| existing == content)
}

/// Renames a new file into place, so that a link of that name is replaced and not written through.
fn replace_file(folder: &Path, file: &Path, content: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut staged = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    staged.write_all(content)?;
    staged.persist(file).map_err(|error| error.error)?;
    Ok(())
}
