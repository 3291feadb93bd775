//! Leaves a run in the middle of a tool call, resumes it in another runtime, and gives it a second turn.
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

const BUSY: &str = "another process has the run";

static INVOICES: AtomicU32 = AtomicU32::new(0);

/// Email the invoice.
#[derive(Deserialize, JsonSchema)]
struct SendInvoice {}

fn open(home: &Path) -> longhaul_engine::Result<Runtime> {
    let send_invoice = Tool::new("send_invoice", async |_: SendInvoice| {
        INVOICES.fetch_add(1, Ordering::Relaxed);
        std::future::pending::<Result<(), String>>().await
    });
    Runtime::open(home)?.with_tool(send_invoice)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    longhaul_engine::supervise_if_asked();
    tokio::runtime::Runtime::new()?.block_on(run())
}

async fn run() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let workspace = tempfile::tempdir()?;
    std::fs::write(workspace.path().join("script.yaml"), SCRIPT)?;
    let settings = ["model.id=script:script.yaml", "approve=all"].map(String::from);

    let first = open(home.path())?;
    let mut drive = first.start(workspace.path(), "Send the invoice.", &settings).await?;
    loop {
        let event = drive.next().await?.ok_or("the run stopped early")?;
        if matches!(event.kind, Kind::ToolStarted { .. }) {
            break;
        }
    }
    // To the run, this is the same as the death of the process.
    first.halt().await;

    let second = open(home.path())?;
    let resumed = second.resume(drive.run(), Continue::default()).await?.ok_or(BUSY)?;
    let ending = resumed.finish().await?;
    println!("{}", ending.result);
    assert!(ending.result.contains("unknown"));
    assert!(INVOICES.load(Ordering::Relaxed) <= 1);

    let next_turn = second.send(drive.run(), "Check that it went out.").await?.ok_or(BUSY)?;
    let ending = next_turn.finish().await?;
    second.close().await;
    println!("{}", ending.result);
    assert!(ending.result.starts_with("checked"));
    Ok(())
}
