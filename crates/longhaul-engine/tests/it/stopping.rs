//! Halting and cancelling a run, and taking it up again.

use longhaul_engine::events::Kind;
use longhaul_engine::{Continue, Error, Status, StoreError, Tool};

use crate::support::{CALL_GATE, Fixture, Gate, SAY_DONE, assert_completed, call_result, error_of, finish, read_turn};

/// Leaves a run in the middle of a call of `tool`, which is `gate`'s, as a crash would. Returns the run's id.
async fn interrupt(fixture: &Fixture, gate: &Gate, tool: Tool) -> String {
    let runtime = fixture.open().with_tool(tool).unwrap();
    let mut drive = fixture.start(&runtime, &[]).await;
    let run = drive.run().to_owned();
    gate.wait_for_call(&mut drive).await;

    runtime.halt().await;

    let error = error_of(drive.finish().await);
    assert!(matches!(&error, Error::Interrupted(id) if *id == run), "{error}");
    assert_eq!(runtime.find(&fixture.workspace, Some(&run)).await.unwrap().status, Status::Interrupted);
    run
}

#[tokio::test]
async fn an_interrupted_call_that_only_reads_is_made_again() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let tool = gate.tool().only_reads(true);
    let run = interrupt(&fixture, &gate, tool.clone()).await;
    gate.open();

    let runtime = fixture.open().with_tool(tool).unwrap();
    assert_completed(&finish(runtime.resume(&run, Continue::default()).await).await, "done");

    assert_eq!(gate.calls(), 2);
    assert_eq!(call_result(&runtime, &run).await.unwrap(), "passed");
}

#[tokio::test]
async fn any_other_interrupted_call_has_an_unknown_outcome() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let run = interrupt(&fixture, &gate, gate.tool()).await;
    gate.open();

    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    assert_completed(&finish(runtime.resume(&run, Continue::default()).await).await, "done");

    assert_eq!(gate.calls(), 1);
    let told = call_result(&runtime, &run).await.unwrap_err();
    assert!(told.contains("the outcome is unknown"), "{told}");
}

#[tokio::test]
async fn a_call_whose_result_was_recorded_is_not_made_again() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::opened();
    let tool = gate.tool().only_reads(true);
    let first = fixture.open().with_tool(tool.clone()).unwrap();
    let run = fixture.run_to(Status::BudgetExhausted, &first, &["budget.requests=1"]).await;

    let second = fixture.open().with_tool(tool).unwrap();
    let how = Continue::default().with_flags(vec!["budget.requests=2".to_owned()]);
    assert_completed(&finish(second.resume(&run, how).await).await, "done");

    assert_eq!(gate.calls(), 1);
}

#[tokio::test]
async fn a_runtime_that_lacks_a_tool_says_so_and_goes_on() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let run = interrupt(&fixture, &gate, gate.tool()).await;

    let runtime = fixture.open();
    let mut drive = runtime.resume(&run, Continue::default()).await.unwrap().unwrap();
    let events = read_turn(&mut drive).await;

    let remark = "gate, which this process lacks";
    assert!(events.iter().any(|event| matches!(&event.kind, Kind::Notice { text, .. } if text.contains(remark))));
    assert_eq!(runtime.find(&fixture.workspace, Some(&run)).await.unwrap().status, Status::Completed);
}

#[tokio::test]
async fn a_live_run_cannot_be_resumed() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    let mut drive = fixture.start(&runtime, &[]).await;
    gate.wait_for_call(&mut drive).await;

    let error = error_of(runtime.resume(drive.run(), Continue::default()).await);
    assert!(matches!(error, Error::Store(StoreError::Busy(_))), "{error}");

    gate.open();
    assert_completed(&drive.finish().await.unwrap(), "done");
}

#[tokio::test]
async fn a_canceller_drops_the_running_call_and_leaves_the_run_resumable() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    let mut drive = fixture.start(&runtime, &[]).await;
    let run = drive.run().to_owned();
    gate.wait_for_call(&mut drive).await;

    drive.canceller().cancel();

    assert_eq!(drive.finish().await.unwrap().status, Status::Cancelled);
    assert!(gate.was_left());
    assert_completed(&finish(runtime.resume(&run, Continue::default()).await).await, "done");
}

#[tokio::test]
async fn cancel_stops_a_run_that_another_runtime_drives() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    let mut drive = fixture.start(&runtime, &[]).await;
    gate.wait_for_call(&mut drive).await;

    assert!(fixture.open().cancel(drive.run()).await.unwrap());

    assert_eq!(drive.finish().await.unwrap().status, Status::Cancelled);
}

#[tokio::test]
async fn cancel_stops_a_run_that_nobody_drives() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let run = interrupt(&fixture, &gate, gate.tool()).await;
    let runtime = fixture.open();

    assert!(runtime.cancel(&run).await.unwrap());

    assert_eq!(runtime.find(&fixture.workspace, Some(&run)).await.unwrap().status, Status::Cancelled);
}

#[tokio::test]
async fn cancel_leaves_a_finished_run_as_it_is() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    assert!(!runtime.cancel(&run).await.unwrap());

    assert_eq!(runtime.find(&fixture.workspace, Some(&run)).await.unwrap().status, Status::Completed);
}
