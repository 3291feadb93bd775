//! A program's own hooks.

use std::future::{Ready, ready};
use std::sync::Arc;

use longhaul_engine::{Continue, Error, HookPoint, Input, Status};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{CALL_GATE, Fixture, Gate, SAY_DONE, TASK, assert_completed, call_result, error_of, finish};

const MULTIPLY: &str = "replies: [{calls: [{tool: calculate, arguments: {expression: 6 * 7}}]}, {say: done}]";

async fn allow(_: Value) -> Result<Value, String> {
    Ok(Value::Null)
}

async fn block(_: Value) -> Result<Value, String> {
    Err("not today".to_owned())
}

async fn break_down(_: Value) -> Result<Value, String> {
    panic!("this hook is meant to panic")
}

async fn add_one(call: Value) -> Result<Value, String> {
    let expression = call["arguments"]["expression"].as_str().unwrap();
    Ok(json!({"arguments": {"expression": format!("{expression} + 1")}}))
}

async fn add_unit(call: Value) -> Result<Value, String> {
    let output = call["output"].as_str().unwrap();
    Ok(json!({"output": format!("{output} bolts")}))
}

async fn ask_for_green(_: Value) -> Result<Value, String> {
    Ok(json!({"text": "I like green."}))
}

/// Keeps what its hook is given.
#[derive(Clone, Default)]
struct Inputs(Arc<Mutex<Vec<Value>>>);

impl Inputs {
    fn hook(&self) -> impl Fn(Value) -> Ready<Result<Value, String>> + Send + Sync + use<> {
        let inputs = Arc::clone(&self.0);
        move |input| {
            inputs.lock().push(input);
            ready(Ok(Value::Null))
        }
    }

    fn all(&self) -> Vec<Value> {
        self.0.lock().clone()
    }
}

#[tokio::test]
async fn a_hook_sees_each_call_once_and_may_leave_it_alone() {
    let fixture = Fixture::new(MULTIPLY);
    let inputs = Inputs::default();
    let runtime = fixture.open().with_hook(HookPoint::PreToolUse, inputs.hook());

    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    let expected = json!({
        "hook": "PreToolUse",
        "run": run,
        "agent": "clerk",
        "workspace": fixture.workspace,
        "tool": "calculate",
        "arguments": {"expression": "6 * 7"},
    });
    assert_eq!(inputs.all(), [expected]);
    assert_eq!(call_result(&runtime, &run).await.unwrap(), "42");
}

#[tokio::test]
async fn an_error_blocks_a_call() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::opened();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap().with_hook(HookPoint::PreToolUse, block);

    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    assert_eq!(gate.calls(), 0);
    assert_eq!(call_result(&runtime, &run).await.unwrap_err(), "Not done. A PreToolUse hook blocked it: not today");
}

#[tokio::test]
async fn a_panic_blocks_a_call() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::opened();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap().with_hook(HookPoint::PreToolUse, break_down);

    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    assert_eq!(gate.calls(), 0);
    let told = call_result(&runtime, &run).await.unwrap_err();
    assert!(told.contains("hook blocked it: It panicked"), "{told}");
}

#[tokio::test]
async fn hooks_rewrite_the_arguments_and_the_result_one_after_another() {
    let fixture = Fixture::new(MULTIPLY);
    let runtime = fixture
        .open()
        .with_hook(HookPoint::PreToolUse, add_one)
        .with_hook(HookPoint::PreToolUse, add_one)
        .with_hook(HookPoint::PostToolUse, add_unit);

    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    assert_eq!(call_result(&runtime, &run).await.unwrap(), "44 bolts");
}

#[tokio::test]
async fn a_blocked_result_is_withheld() {
    let fixture = Fixture::new(MULTIPLY);
    let runtime = fixture.open().with_hook(HookPoint::PostToolUse, block);

    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    let told = call_result(&runtime, &run).await.unwrap_err();
    assert_eq!(told, "The call ran, but its result is withheld. A PostToolUse hook blocked it: not today");
}

#[tokio::test]
async fn a_hook_rewrites_a_message_before_it_is_stored() {
    let fixture = Fixture::new(r#"replies: [{say: "{{ 'green' if 'green' in told else 'grey' }}"}]"#);
    let runtime = fixture.open().with_hook(HookPoint::UserPromptSubmit, ask_for_green);

    let ending = fixture.start(&runtime, &[]).await.finish().await.unwrap();

    assert_completed(&ending, "green");
    assert_eq!(runtime.find(&fixture.workspace, None).await.unwrap().task, "I like green.");
}

#[tokio::test]
async fn a_blocked_message_starts_no_run() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open().with_hook(HookPoint::UserPromptSubmit, block);

    let error = error_of(runtime.start(&fixture.workspace, TASK, &fixture.flags(&[])).await);

    assert!(matches!(&error, Error::Input(text) if text.contains("not today")), "{error}");
    assert!(runtime.runs(None, 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_blocked_request_pauses_the_run() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open().with_hook(HookPoint::PreModel, block);

    let ending = fixture.start(&runtime, &[]).await.finish().await.unwrap();

    assert_eq!(ending.status, Status::Paused);
    assert!(ending.result.contains("not today"), "{}", ending.result);
    assert_eq!(ending.usage.requests, 0);
}

#[tokio::test]
async fn a_notification_hook_hears_of_a_question() {
    let fixture = Fixture::new("replies: [{calls: [{tool: ask_user, arguments: {question: 'Which colour?'}}]}]");
    let inputs = Inputs::default();
    let runtime = fixture.open().with_hook(HookPoint::Notification, inputs.hook());

    fixture.run_to(Status::Waiting, &runtime, &[]).await;

    let heard = inputs.all();
    assert_eq!(heard.len(), 1);
    assert_eq!(heard[0]["status"], "waiting");
    assert_eq!(heard[0]["question"]["text"], "Which colour?");
}

#[tokio::test]
async fn a_run_goes_on_without_its_hooks_only_when_they_are_dropped() {
    let fixture = Fixture::new("replies: [{say: first}, {say: second}]");
    let guarded = fixture.open().with_hook(HookPoint::PreToolUse, allow);
    let run = fixture.run_to(Status::Completed, &guarded, &[]).await;
    let unguarded = fixture.open();

    let error = error_of(unguarded.send(&run, "Go on.").await);
    assert!(matches!(&error, Error::Setup(text) if text.contains("PreToolUse hook")), "{error}");

    let how = Continue::new(Input::Message("Go on.".to_owned())).dropping_hooks(true);
    assert_completed(&finish(unguarded.resume(&run, how).await).await, "second");
}

async fn turn_down_drafts(input: Value) -> Result<Value, String> {
    if input["result"] == "draft" { Err("finish it".to_owned()) } else { Ok(Value::Null) }
}

#[tokio::test]
async fn a_stop_hook_sends_the_agent_back_to_work() {
    let fixture = Fixture::new("replies: [{say: draft}, {say: final}]");
    let runtime = fixture.open().with_hook(HookPoint::Stop, turn_down_drafts);

    let ending = fixture.start(&runtime, &[]).await.finish().await.unwrap();

    assert_completed(&ending, "final");
}
