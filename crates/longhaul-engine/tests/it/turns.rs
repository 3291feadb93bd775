//! Starting a run, following it, and giving it more to do.

use longhaul_engine::events::{Kind, Role, Seq};
use longhaul_engine::{Continue, Error, Status};

use crate::support::{
    CALL_GATE, Fixture, Gate, SAY_DONE, TASK, assert_completed, error_of, finish, read_turn, read_until, strings,
};

const MULTIPLY: &str = r#"
replies:
  - calls: [{tool: calculate, arguments: {expression: 6 * 7}}]
  - say: "{{ last }}"
"#;

#[tokio::test]
async fn finish_gives_the_status_the_result_and_the_usage() {
    let fixture = Fixture::new(MULTIPLY);
    let runtime = fixture.open();

    let ending = fixture.start(&runtime, &[]).await.finish().await.unwrap();

    assert_completed(&ending, "42");
    assert_eq!(ending.usage.requests, 2);
}

#[tokio::test]
async fn next_gives_the_deltas_and_every_stored_event_in_order() {
    let fixture = Fixture::new(MULTIPLY);
    let runtime = fixture.open();
    let mut drive = fixture.start(&runtime, &[]).await;

    let mut events = read_turn(&mut drive).await;
    assert_eq!(drive.next().await.unwrap(), None);

    assert!(matches!(&events[0].kind, Kind::RunStarted { workspace, .. } if *workspace == fixture.workspace));
    assert!(events.iter().all(|event| event.run == drive.run()));
    let delta = events.iter().find(|event| matches!(&event.kind, Kind::Delta { text, .. } if text == "42"));
    assert_eq!(delta.unwrap().seq, None);

    events.retain(|event| event.seq.is_some());
    assert_eq!(events, runtime.events(drive.run(), 0).await.unwrap());
}

#[tokio::test]
async fn a_turn_that_fails_is_an_ending_and_no_error() {
    let fixture = Fixture::new("replies: []");
    let runtime = fixture.open();

    let ending = fixture.start(&runtime, &[]).await.finish().await.unwrap();

    assert_eq!(ending.status, Status::Failed);
    assert!(ending.result.contains("the script has run out"), "{}", ending.result);
}

#[tokio::test]
async fn a_run_that_cannot_start_is_not_stored() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();

    for flag in ["no_such_setting=1", "system=no-such-system", "model.id=script:missing.yaml", "store.connections=2"] {
        let error = error_of(runtime.start(&fixture.workspace, TASK, &fixture.flags(&[flag])).await);
        assert!(matches!(error, Error::Setup(_)), "{flag}: {error}");
    }
    let error = error_of(runtime.start(&fixture.path("missing"), TASK, &fixture.flags(&[])).await);
    assert!(matches!(error, Error::Setup(_)), "{error}");
    let error = error_of(runtime.start(&fixture.workspace, " ", &fixture.flags(&[])).await);
    assert!(matches!(error, Error::Input(_)), "{error}");

    assert!(runtime.runs(None, 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_run_goes_on_when_its_drive_is_dropped() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    let mut drive = fixture.start(&runtime, &[]).await;
    let run = drive.run().to_owned();
    gate.wait_for_call(&mut drive).await;

    drop(drive);
    gate.open();

    read_turn(&mut runtime.watch(&run, 0)).await;
    assert_eq!(runtime.find(&fixture.workspace, Some(&run)).await.unwrap().status, Status::Completed);
}

#[tokio::test]
async fn a_run_that_waits_holds_up_no_other() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::default();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();

    let mut first = fixture.start(&runtime, &[]).await;
    gate.wait_for_call(&mut first).await;
    let mut second = fixture.start(&runtime, &[]).await;
    gate.wait_for_call(&mut second).await;
    gate.open();

    assert_completed(&first.finish().await.unwrap(), "done");
    assert_completed(&second.finish().await.unwrap(), "done");
}

#[tokio::test]
async fn send_starts_the_next_turn() {
    let fixture = Fixture::new(r#"replies: [{say: first}, {say: "{{ 'green' if 'green' in told else 'grey' }}"}]"#);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    let ending = finish(runtime.send(&run, "I like green.").await).await;

    assert_completed(&ending, "green");
    assert_eq!(ending.usage.requests, 1);
}

#[tokio::test]
async fn send_steers_a_live_run_and_gives_no_drive() {
    let script = r#"replies: [{calls: [{tool: gate}]}, {say: "{{ 'green' if 'green' in told else 'grey' }}"}]"#;
    let fixture = Fixture::new(script);
    let gate = Gate::default();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    let mut drive = fixture.start(&runtime, &[]).await;
    gate.wait_for_call(&mut drive).await;

    let other_drive = fixture.open().send(drive.run(), "I like green.").await.unwrap();
    assert!(other_drive.is_none());

    read_until(&mut drive, |kind| matches!(kind, Kind::Message { role: Role::User, .. })).await;
    gate.open();
    assert_completed(&drive.finish().await.unwrap(), "green");
}

#[tokio::test]
async fn resuming_a_finished_run_only_repeats_its_result() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;
    let events = runtime.events(&run, 0).await.unwrap();

    assert_completed(&finish(runtime.resume(&run, Continue::default()).await).await, "done");

    assert_eq!(runtime.events(&run, 0).await.unwrap(), events);
}

#[tokio::test]
async fn a_run_out_of_budget_goes_on_with_new_flags() {
    let fixture = Fixture::new(MULTIPLY);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::BudgetExhausted, &runtime, &["budget.requests=1"]).await;

    let unchanged = finish(runtime.resume(&run, Continue::default()).await).await;
    assert_eq!(unchanged.status, Status::BudgetExhausted);

    let raised = Continue::default().with_flags(strings(&["budget.requests=2"]));
    assert_completed(&finish(runtime.resume(&run, raised).await).await, "42");
}

#[tokio::test]
async fn reload_changes_the_settings_of_a_live_run() {
    let script = "
replies:
  - calls: [{tool: gate}]
  - calls: [{tool: write_file, arguments: {path: plan.txt, content: one}}]
  - say: done
";
    let fixture = Fixture::new(script);
    let gate = Gate::default();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    let mut drive = fixture.start(&runtime, &["approve=ask"]).await;
    gate.wait_for_call(&mut drive).await;

    runtime.reload(drive.run(), &strings(&["approve=auto"])).await.unwrap();

    read_until(&mut drive, |kind| matches!(kind, Kind::Notice { text, .. } if text.contains("approve"))).await;
    gate.open();
    assert_completed(&drive.finish().await.unwrap(), "done");
    assert_eq!(fixture.read("plan.txt").unwrap().trim_end(), "one");
}

#[tokio::test]
async fn only_a_live_run_can_be_reloaded() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    let error = error_of(runtime.reload(&run, &[]).await);

    assert!(matches!(error, Error::Conflict(_)), "{error}");
}

#[tokio::test]
async fn watch_follows_later_turns_that_another_runtime_drives() {
    const AFTER: Seq = 2;
    let fixture = Fixture::new("replies: [{say: first}, {say: second}]");
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;
    let watcher = fixture.open();

    let mut drive = watcher.watch(&run, AFTER);
    let mut events = read_turn(&mut drive).await;
    finish(runtime.send(&run, "Go on.").await).await;
    events.extend(read_turn(&mut drive).await);

    assert_eq!(events, runtime.events(&run, AFTER).await.unwrap());
}
