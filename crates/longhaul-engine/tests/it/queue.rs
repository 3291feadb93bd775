//! Queued messages, each of which goes either to the agent or back to the user.

use longhaul_engine::events::{Kind, Role};
use longhaul_engine::{Drive, Runtime, Status, admin};

use crate::support::{Fixture, Gate, TASK, assert_completed};

const SCRIPT: &str = "replies: [{calls: [{tool: gate}]}, {say: done}, {say: done}]";
const MESSAGE: &str = "Mind the totals.";

/// A run in the middle of a call.
struct HeldRun {
    runtime: Runtime,
    gate: Gate,
    id: String,
    fixture: Fixture,
}

impl HeldRun {
    async fn start() -> (Self, Drive) {
        let fixture = Fixture::new(SCRIPT);
        let gate = Gate::default();
        let runtime = fixture.open().with_tool(gate.tool()).unwrap();
        let mut drive = fixture.start(&runtime, &[]).await;
        gate.wait_for_call(&mut drive).await;
        (Self { runtime, gate, id: drive.run().to_owned(), fixture }, drive)
    }

    async fn queue(&self, text: &str) {
        assert!(admin::queue_message(&self.runtime, &self.id, text).await.unwrap());
    }

    fn take_back(&self) -> usize {
        admin::take_back_queued(&self.runtime, &self.id)
    }

    async fn stored_messages(&self) -> Vec<String> {
        let mut messages = Vec::new();
        for event in self.runtime.events(&self.id, 0).await.unwrap() {
            if let Kind::Message { role: Role::User, text, .. } = event.kind {
                messages.push(text);
            }
        }
        messages
    }
}

#[tokio::test]
async fn the_agent_reads_only_what_was_not_taken_back() {
    let (run, drive) = HeldRun::start().await;
    run.queue("Never mind.").await;
    assert_eq!(run.take_back(), 1);
    run.queue(MESSAGE).await;
    run.gate.open();

    assert_completed(&drive.finish().await.unwrap(), "done");
    assert_eq!(run.stored_messages().await, [TASK, MESSAGE]);
    assert_eq!(run.take_back(), 0);
}

#[tokio::test]
async fn a_cancelled_turn_leaves_the_message_to_the_user() {
    let (run, drive) = HeldRun::start().await;
    run.queue(MESSAGE).await;
    drive.canceller().cancel();

    assert_eq!(drive.finish().await.unwrap().status, Status::Cancelled);
    assert_eq!(run.stored_messages().await, [TASK]);
    assert_eq!(run.take_back(), 1);
}

#[tokio::test]
async fn a_message_that_meets_the_end_of_the_turn_is_neither_lost_nor_doubled() {
    for events_before in 0..5 {
        let (run, mut drive) = HeldRun::start().await;
        run.gate.open();
        for _ in 0..events_before {
            drive.next().await.unwrap();
        }
        run.queue(MESSAGE).await;
        while drive.next().await.unwrap().is_some() {}

        let delivered = run.stored_messages().await.iter().filter(|text| *text == MESSAGE).count();
        assert_eq!(delivered + run.take_back(), 1, "after {events_before} events");
    }
}

#[tokio::test]
async fn a_message_that_cannot_be_stored_goes_back_to_the_user() {
    let (run, drive) = HeldRun::start().await;
    let refuse = format!(
        "CREATE TRIGGER refuse BEFORE INSERT ON events WHEN NEW.body LIKE '%{MESSAGE}%'
         BEGIN SELECT raise(FAIL, 'no room'); END"
    );
    rusqlite::Connection::open(run.fixture.home.join("journal.db")).unwrap().execute_batch(&refuse).unwrap();
    run.queue(MESSAGE).await;
    run.gate.open();

    assert_eq!(drive.finish().await.unwrap().status, Status::Interrupted);
    assert_eq!(run.stored_messages().await, [TASK]);
    assert_eq!(run.take_back(), 1);
}
