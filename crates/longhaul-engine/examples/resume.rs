//! Leaves a run in the middle of a tool call, takes it up in another runtime, and gives it a second turn.
//!
//! `cargo run -p longhaul-engine --example resume`. A script plays the model, so this needs no key.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use longhaul_engine::events::Kind;
use longhaul_engine::{Continue, Runtime, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

const SCRIPT: &str = r#"
replies:
  - calls: [{tool: send_invoice, arguments: {}}]
  - say: "{{ last }}"
  - calls: [{tool: shell, arguments: {command: echo checked}}]
  - say: "{{ last }}"
"#;

static INVOICES: AtomicU32 = AtomicU32::new(0);

/// Email the invoice.
#[derive(Deserialize, JsonSchema)]
struct SendInvoice {}

fn open(home: &Path) -> longhaul_engine::Result<Runtime> {
    Runtime::open(home)?.with_tool(Tool::new("send_invoice", async |_: SendInvoice| {
        INVOICES.fetch_add(1, Ordering::Relaxed);
        std::future::pending::<Result<(), String>>().await
    }))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    longhaul_engine::supervise_if_asked();
    tokio::runtime::Runtime::new()?.block_on(run())
}

async fn run() -> Result<(), Box<dyn std::error::Error>> {
    let (home, workspace) = (tempfile::tempdir()?, tempfile::tempdir()?);
    std::fs::write(workspace.path().join("script.yaml"), SCRIPT)?;
    let settings = ["model.id=script:script.yaml", "approve=all"].map(String::from);

    let first = open(home.path())?;
    let mut drive = first.start(workspace.path(), "Send the invoice.", &settings).await?;
    while !matches!(drive.next().await?.ok_or("the run stopped early")?.kind, Kind::ToolStarted { .. }) {}
    // To the run, this is the same as the death of the process.
    first.halt().await;

    let (second, busy) = (open(home.path())?, "another process has the run");
    let resumed = second.resume(drive.run(), Continue::default()).await?.ok_or(busy)?.finish().await?;
    println!("{}", resumed.result);
    assert!(resumed.result.contains("unknown") && INVOICES.load(Ordering::Relaxed) <= 1);

    let next = second.send(drive.run(), "Check that it went out.").await?.ok_or(busy)?.finish().await?;
    second.close().await;
    println!("{}", next.result);
    assert!(next.result.starts_with("checked"));
    Ok(())
}
