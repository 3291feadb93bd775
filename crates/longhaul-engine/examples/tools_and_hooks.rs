//! Gives an agent a typed tool and a hook, streams its run, and answers its request for approval.
//!
//! `cargo run -p longhaul-engine --example tools_and_hooks`. A script plays the model, so this needs no key.

use longhaul_engine::events::Kind;
use longhaul_engine::{HookPoint, Runtime, Status, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

const SCRIPT: &str = r#"
replies:
  - calls: [{tool: refund, arguments: {order: 7, cents: 90000}}]
  - calls: [{tool: refund, arguments: {order: 7, cents: 1250}}]
  - say: "{{ last }}"
"#;

/// Pay an order back to its customer.
#[derive(Deserialize, JsonSchema)]
struct Refund {
    order: u32,
    cents: u32,
}

async fn refund(Refund { order, cents }: Refund) -> Result<String, String> {
    Ok(format!("Order {order}: {cents} cents are on their way back."))
}

async fn limit_refunds(call: Value) -> Result<Value, String> {
    let is_too_much = call["tool"] == "refund" && call["arguments"]["cents"].as_u64() > Some(10_000);
    if is_too_much { Err("a refund is at most 10,000 cents".to_owned()) } else { Ok(Value::Null) }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    longhaul_engine::supervise_if_asked();
    tokio::runtime::Runtime::new()?.block_on(run())
}

async fn run() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let workspace = tempfile::tempdir()?;
    std::fs::write(workspace.path().join("script.yaml"), SCRIPT)?;
    let runtime = Runtime::open(home.path())?
        .with_tool(Tool::new("refund", refund).needs_approval(true))?
        .with_hook(HookPoint::PreToolUse, limit_refunds);

    let settings = ["model.id=script:script.yaml".to_owned()];
    let mut drive = runtime.start(workspace.path(), "Refund order 7.", &settings).await?;
    while let Some(event) = drive.next().await? {
        match event.kind {
            Kind::ToolFinished { output, .. } => println!("result: {output}"),
            Kind::Question { text, .. } => println!("question: {text}"),
            _ => {}
        }
    }

    let approved = runtime.answer(drive.run(), "yes").await?.ok_or("another process has the run")?;
    let ending = approved.finish().await?;
    runtime.close().await;
    println!("{}: {}", ending.status.name(), ending.result);
    assert_eq!(ending.status, Status::Completed);
    assert_eq!(ending.result, "Order 7: 1250 cents are on their way back.");
    Ok(())
}
