//! Storing schedules, and starting their runs.

use std::time::Duration;

use longhaul_engine::jiff::Timestamp;
use longhaul_engine::{Error, Firing, HookPoint, Missed, Result, Runtime, Schedule, When};
use serde_json::Value;

use crate::support::{Fixture, SAY_DONE, TASK, assert_completed, error_of};

fn every(interval: &str) -> When {
    When { every: Some(interval.to_owned()), ..Default::default() }
}

async fn add(fixture: &Fixture, runtime: &Runtime, when: &When) -> Result<Schedule> {
    runtime.schedule(&fixture.workspace, TASK, when, Missed::Once, &fixture.flags(&[])).await
}

async fn only_schedule(runtime: &Runtime) -> Schedule {
    let mut schedules = runtime.schedules(None).await.unwrap();
    assert_eq!(schedules.len(), 1, "{schedules:?}");
    schedules.remove(0)
}

/// Waits until `schedule` is due, and has `runtime` fire it.
async fn fire(runtime: &Runtime, schedule: &Schedule) -> Firing {
    let due = schedule.next.unwrap();
    while Timestamp::now() < due {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let (id, firing) = runtime.fire_schedules().await.unwrap().pop().expect("the schedule is due");
    assert_eq!(id, schedule.id);
    firing
}

async fn allow(_: Value) -> Result<Value, String> {
    Ok(Value::Null)
}

#[tokio::test]
async fn a_schedule_is_listed_until_it_is_removed() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let when = When { at: Some("2999-01-31 09:00".to_owned()), zone: Some("UTC".to_owned()), ..Default::default() };

    let id = add(&fixture, &runtime, &when).await.unwrap().id;

    let listed = only_schedule(&runtime).await;
    assert_eq!(listed.id, id);
    assert_eq!(listed.task, TASK);
    assert_eq!(listed.flags, fixture.flags(&[]));
    assert_eq!(listed.next.unwrap().to_string(), "2999-01-31T09:00:00Z");
    assert_eq!(runtime.schedules(Some(&fixture.workspace)).await.unwrap().len(), 1);
    assert!(runtime.schedules(Some(&fixture.other_workspace())).await.unwrap().is_empty());
    assert!(runtime.fire_schedules().await.unwrap().is_empty());

    runtime.unschedule(id).await.unwrap();
    assert!(runtime.schedules(None).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_paused_schedule_has_no_next_time() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let schedule = add(&fixture, &runtime, &every("24h")).await.unwrap();

    runtime.pause_schedule(schedule.id, true).await.unwrap();
    let paused = only_schedule(&runtime).await;
    assert!(paused.paused);
    assert_eq!(paused.next, None);

    runtime.pause_schedule(schedule.id, false).await.unwrap();
    assert_eq!(only_schedule(&runtime).await.next, schedule.next);
}

#[tokio::test]
async fn a_schedule_that_is_due_starts_a_run() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let schedule = add(&fixture, &runtime, &every("1s")).await.unwrap();

    let Firing::Started(drive) = fire(&runtime, &schedule).await else { panic!("no run was started") };

    assert_eq!(only_schedule(&runtime).await.last_run.as_deref(), Some(drive.run()));
    assert_completed(&drive.finish().await.unwrap(), "done");
}

#[tokio::test]
async fn a_schedule_made_under_a_hook_does_not_fire_without_it() {
    let fixture = Fixture::new(SAY_DONE);
    let guarded = fixture.open().with_hook(HookPoint::PreToolUse, allow);
    let schedule = add(&fixture, &guarded, &every("1s")).await.unwrap();
    let unguarded = fixture.open();

    let Firing::Failed(problem) = fire(&unguarded, &schedule).await else { panic!("it did not fail") };

    assert!(problem.contains("PreToolUse hook"), "{problem}");
    assert_eq!(only_schedule(&unguarded).await.problem, Some(problem));
    assert!(unguarded.runs(None, 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_time_that_cannot_be_kept_is_refused() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let cases = [
        (When::default(), "exactly one of"),
        (every("5"), "with a unit"),
        (When { cron: Some("0 9 *".to_owned()), ..Default::default() }, "five fields"),
        (When { at: Some("2001-01-31 09:00".to_owned()), ..Default::default() }, "would never fire"),
        (When { zone: Some("Nowhere/Town".to_owned()), ..every("1h") }, "is no time zone"),
    ];

    for (when, problem) in cases {
        let error = error_of(add(&fixture, &runtime, &when).await);
        assert!(matches!(&error, Error::Input(text) if text.contains(problem)), "{when:?}: {error}");
    }
    assert!(runtime.schedules(None).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_missing_schedule_is_not_found() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();

    for error in [error_of(runtime.unschedule(7).await), error_of(runtime.pause_schedule(7, true).await)] {
        assert!(matches!(error, Error::NotFound(_)), "{error}");
    }
}
