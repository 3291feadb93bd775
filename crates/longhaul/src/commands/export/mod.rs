//! `export`: a run as a document, as its events, as a trace that holds none of its content, or as a script.

mod markdown;
mod trace;

use std::process::ExitCode;

use anyhow::Result;
use longhaul_core::public::Event;
use longhaul_core::system::System;

use crate::args::Format;
use crate::context::CliContext;
use crate::view;

use longhaul_engine::admin;

pub(super) async fn export(cli: &CliContext, run: Option<String>, format: Format) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let run = cli.find_run(&runtime, run.as_deref()).await?.id;
    if matches!(format, Format::Script) {
        let script = admin::replay_script(&runtime, &run).await?;
        view::print_line(script.trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }

    let system = admin::system(&runtime, &run).await.unwrap_or_default();
    let mut after = 0;
    loop {
        let page = runtime.events(&run, after).await?;
        let Some(last) = page.last() else { break };
        after = last.seq.unwrap_or(u64::MAX);
        for event in &page {
            print_event(cli, event, format, &system)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_event(cli: &CliContext, event: &Event, format: Format, system: &System) -> Result<()> {
    match format {
        Format::Markdown if !cli.json => match markdown::section(event) {
            Some(section) => view::print_text(&format!("{section}\n\n")),
            None => Ok(()),
        },
        Format::Markdown | Format::Jsonl | Format::Script => view::print_json(event),
        Format::Trace => view::print_json(&trace::redact(event, system)),
    }
}
