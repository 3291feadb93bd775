//! `backup` and `migrate`: copying the home to a folder, or its data to PostgreSQL.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use longhaul_core::text;
use serde_json::json;

use crate::context::CliContext;

pub(super) async fn backup(cli: &CliContext, folder: PathBuf) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let backup = runtime.back_up(&folder).await?;
    let mut text = format!(
        "Copied {} files, {:.1} MB, to {}. To restore, use that folder as LONGHAUL_HOME.",
        backup.files,
        backup.bytes as f64 / 1e6,
        folder.display()
    );
    if runtime.store().is_shared() {
        text += &format!(
            "\nThe runs and accounts are not in it, but in {}. Back that up with pg_dump.",
            runtime.store().location()
        );
    }
    cli.acknowledge(&text, &json!({"folder": folder, "files": backup.files, "bytes": backup.bytes}))
}

pub(super) async fn migrate(cli: &CliContext) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let rows = runtime.store().import().await?;
    let count = |table: &str, noun: &str| text::count(rows.get(table).copied().unwrap_or_default(), noun);
    let text = format!(
        "Copied {} with {}, {} and {} to {}, and read all {} rows back unchanged.\n\
         The SQLite files are still in the home, and are not used while `store.url` is set.",
        count("runs", "run"),
        count("events", "event"),
        count("schedules", "schedule"),
        count("users", "user"),
        runtime.store().location(),
        rows.values().sum::<u64>()
    );
    cli.acknowledge(&text, &json!({"verified": true, "rows": rows}))
}
