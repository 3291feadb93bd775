//! Listing, finding, reading and searching runs.

use std::path::Path;

use longhaul_engine::events::Kind;
use longhaul_engine::{Continue, Error, Runtime, Status, StoreError, Tool, ToolCall};
use serde_json::json;

use crate::support::{Fixture, SAY_DONE, error_of};

/// Runs `task` to its end, and returns the run's id.
async fn run_task(fixture: &Fixture, runtime: &Runtime, workspace: &Path, task: &str) -> String {
    let drive = runtime.start(workspace, task, &fixture.flags(&[])).await.unwrap();
    let run = drive.run().to_owned();
    assert_eq!(drive.finish().await.unwrap().status, Status::Completed);
    run
}

async fn listed_tasks(runtime: &Runtime, workspace: Option<&Path>, most: u64) -> Vec<String> {
    let runs = runtime.runs(workspace, most).await.unwrap();
    runs.into_iter().map(|run| run.task).collect()
}

/// Too long for one result.
fn ledger() -> String {
    let lines: Vec<String> = (1..=8_000).map(|number| format!("entry {number}")).collect();
    lines.join("\n")
}

async fn print_ledger(_: ToolCall) -> Result<String, String> {
    Ok(ledger())
}

#[tokio::test]
async fn runs_and_workspaces_are_listed_newest_first() {
    let fixture = Fixture::new(SAY_DONE);
    let other = fixture.other_workspace();
    let runtime = fixture.open();
    run_task(&fixture, &runtime, &fixture.workspace, "one").await;
    run_task(&fixture, &runtime, &fixture.workspace, "two").await;
    run_task(&fixture, &runtime, &other, "three").await;

    assert_eq!(listed_tasks(&runtime, None, 10).await, ["three", "two", "one"]);
    assert_eq!(listed_tasks(&runtime, None, 2).await, ["three", "two"]);
    assert_eq!(listed_tasks(&runtime, Some(&fixture.workspace), 10).await, ["two", "one"]);
    assert_eq!(runtime.workspaces().await.unwrap(), [other, fixture.workspace.clone()]);
}

#[tokio::test]
async fn find_gives_a_run_by_the_start_of_its_id_or_else_the_latest() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let error = error_of(runtime.find(&fixture.workspace, None).await);
    assert!(matches!(&error, Error::Input(text) if text.contains("no runs yet")), "{error}");

    let older = run_task(&fixture, &runtime, &fixture.workspace, "one").await;
    let newer = run_task(&fixture, &runtime, &fixture.workspace, "two").await;

    assert_eq!(runtime.find(&fixture.workspace, None).await.unwrap().id, newer);
    let found = runtime.find(&fixture.workspace, Some(&older[..8])).await.unwrap();
    assert_eq!(found.id, older);
    assert_eq!(found.workspace, fixture.workspace);
    assert_eq!(found.task, "one");
    assert_eq!(found.status, Status::Completed);
    assert_eq!(found.result, "done");
    assert_eq!(found.steps, 1);
}

#[tokio::test]
async fn events_are_numbered_from_one_and_read_from_any_point() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;
    let last = runtime.find(&fixture.workspace, None).await.unwrap().last_seq;

    let events = runtime.events(&run, 0).await.unwrap();

    let numbers: Vec<u64> = events.iter().map(|event| event.seq.unwrap()).collect();
    let expected: Vec<u64> = (1..=last).collect();
    assert_eq!(numbers, expected);
    assert_eq!(runtime.events(&run, 3).await.unwrap(), &events[3..]);
    assert!(runtime.events(&run, last).await.unwrap().is_empty());
}

#[tokio::test]
async fn text_gives_the_whole_of_a_clipped_result() {
    let fixture = Fixture::new("replies: [{calls: [{tool: ledger}]}, {say: done}]");
    let tool = Tool::from_schema("ledger", "Print the ledger.", json!({"type": "object"}), print_ledger);
    let runtime = fixture.open().with_tool(tool).unwrap();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    let events = runtime.events(&run, 0).await.unwrap();
    let clipped = events.iter().find(|event| matches!(event.kind, Kind::ToolFinished { clipped: true, .. })).unwrap();

    assert_eq!(runtime.text(&run, clipped.seq.unwrap()).await.unwrap(), Some(ledger()));
    assert_eq!(runtime.text(&run, 1_000).await.unwrap(), None);
}

#[tokio::test]
async fn search_finds_words_in_the_runs_of_one_workspace() {
    let fixture = Fixture::new(SAY_DONE);
    let other = fixture.other_workspace();
    let runtime = fixture.open();
    let run = run_task(&fixture, &runtime, &fixture.workspace, "Think of a heron.").await;
    run_task(&fixture, &runtime, &other, "Think of another heron.").await;

    let hits = runtime.search(&fixture.workspace, "HERON", 10).await.unwrap();

    assert_eq!(hits.len(), 1, "{hits:?}");
    assert_eq!(hits[0].run, run);
    assert_eq!(hits[0].source, "user");
    assert_eq!(hits[0].lines, ["Think of a heron."]);
    assert_eq!(runtime.text(&run, hits[0].seq).await.unwrap().unwrap(), "Think of a heron.");
    assert!(runtime.search(&fixture.workspace, "walrus", 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn checkpoint_is_empty_until_the_first_is_written() {
    let script = "
checkpoint: Two sums are known.
replies:
  - calls: [{tool: calculate, arguments: {expression: 1 + 1}}]
  - calls: [{tool: calculate, arguments: {expression: 6 * 7}}]
  - say: done
";
    let fixture = Fixture::new(script);
    let runtime = fixture.open();

    let without = fixture.run_to(Status::Completed, &runtime, &[]).await;
    assert_eq!(runtime.checkpoint(&without).await.unwrap(), "");

    let with = fixture.run_to(Status::Completed, &runtime, &["context.checkpoint_every=2"]).await;
    assert_eq!(runtime.checkpoint(&with).await.unwrap(), "Two sums are known.");
}

#[tokio::test]
async fn every_method_reports_a_missing_run_alike() {
    const MISSING: &str = "0123456789ab";
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();

    let errors = [
        ("find", error_of(runtime.find(&fixture.workspace, Some(MISSING)).await)),
        ("events", error_of(runtime.events(MISSING, 0).await)),
        ("text", error_of(runtime.text(MISSING, 1).await)),
        ("checkpoint", error_of(runtime.checkpoint(MISSING).await)),
        ("questions", error_of(runtime.questions(MISSING).await)),
        ("artifacts", error_of(runtime.artifacts(MISSING).await)),
        ("send", error_of(runtime.send(MISSING, "Go on.").await)),
        ("answer", error_of(runtime.answer(MISSING, "yes").await)),
        ("resume", error_of(runtime.resume(MISSING, Continue::default()).await)),
        ("reload", error_of(runtime.reload(MISSING, &[]).await)),
        ("cancel", error_of(runtime.cancel(MISSING).await)),
        ("diff", error_of(runtime.diff(MISSING, 1).await)),
        ("last_turn", error_of(runtime.last_turn(MISSING).await)),
        ("rewind", error_of(runtime.rewind(MISSING, 2).await)),
        ("fork", error_of(runtime.fork(MISSING, None, None).await)),
        ("delete", error_of(runtime.delete(MISSING).await)),
    ];

    for (method, error) in errors {
        assert!(matches!(&error, Error::Store(StoreError::NoSuchRun(id)) if id == MISSING), "{method}: {error}");
    }
    assert_eq!(runtime.watch(MISSING, 0).next().await.unwrap(), None);
}
