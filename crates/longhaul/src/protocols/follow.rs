//! Follows a turn for another program: sends it the turn's events, and asks it the turn's questions.

use std::path::Path;
use std::time::Duration;

use longhaul_engine::events::{Event, Kind, Seq};
use longhaul_engine::{Canceller, Continue, Drive, Ending, Error, Input, Result, Runtime, Status, StoreError};
use tokio_util::sync::CancellationToken;

use crate::commands::is_question_open;

const POLL: Duration = Duration::from_millis(100);

/// The program for which a turn is followed.
pub(super) trait TurnClient {
    fn show(&mut self, event: &Event) -> impl Future<Output = ()> + Send;

    /// `None` leaves the question open, and an empty answer says that another process has given one. `problem` says
    /// why the last answer did not suit it.
    fn ask(&mut self, question: &Event, problem: Option<&str>) -> impl Future<Output = Option<String>> + Send;
}

/// Returns when the turn has ended, or has stopped for something that `client` did not settle. `answer_flags`
/// gives the settings that go with an answer.
pub(super) async fn follow_turn(
    runtime: &Runtime,
    mut drive: Drive,
    answer_flags: &(dyn Fn() -> Vec<String> + Sync),
    cancel: &CancellationToken,
    client: &mut impl TurnClient,
) -> Result<Ending> {
    let mut ending = None;
    let mut last_seen = 0;
    // An answer that comes after the turn has stopped resumes it in a new drive, which is read after this one.
    let mut next_drive: Option<Drive> = None;
    loop {
        let canceller = next_drive.as_ref().unwrap_or(&drive).canceller();
        let Some(event) = next_event(&mut drive, cancel, canceller).await? else {
            let Some(resumed) = next_drive.take() else { break };
            drive = resumed;
            continue;
        };

        client.show(&event).await;
        last_seen = event.seq.unwrap_or(last_seen);
        match &event.kind {
            Kind::RunFinished(ended) => ending = Some(ended.clone()),
            Kind::Question { .. } if next_drive.is_none() && is_question_open(runtime, &event).await? => {
                next_drive = ask_and_resume(runtime, &event, answer_flags, cancel, client).await?;
            }
            _ => {}
        }
    }

    let run = drive.run().to_owned();
    if ending.as_ref().is_some_and(|ending| ending.status == Status::Waiting) {
        ending = catch_up(runtime, &run, last_seen, ending, cancel, client).await?;
    }
    ending.ok_or(Error::Interrupted(run))
}

/// Waits for the drive's next event, and meanwhile passes a cancellation of `cancel` on to `canceller`.
async fn next_event(drive: &mut Drive, cancel: &CancellationToken, canceller: Canceller) -> Result<Option<Event>> {
    let forward_cancellation = async {
        cancel.cancelled().await;
        canceller.cancel();
        std::future::pending::<Result<Option<Event>>>().await
    };
    tokio::select! {
        biased;
        never = forward_cancellation => never,
        event = drive.next() => event,
    }
}

/// A turn that waits has no drive here, but it may have been cancelled since, or answered in another process. This
/// shows what the journal has after `last_seen`, until the run stops again, and returns how it then stands.
async fn catch_up(
    runtime: &Runtime,
    run: &str,
    mut last_seen: Seq,
    mut ending: Option<Ending>,
    cancel: &CancellationToken,
    client: &mut impl TurnClient,
) -> Result<Option<Ending>> {
    loop {
        if cancel.is_cancelled() {
            runtime.cancel(run).await?;
        }
        let status = runtime.find(Path::new(""), Some(run)).await?.status;
        let events = runtime.events(run, last_seen).await?;
        if events.is_empty() {
            if status != Status::Running {
                return Ok(ending);
            }
            tokio::time::sleep(POLL).await;
        }

        for event in events {
            client.show(&event).await;
            last_seen = event.seq.unwrap_or(last_seen);
            ending = match event.kind {
                Kind::RunFinished(ended) => Some(ended),
                _ => None,
            };
        }
    }
}

/// Gives the client's answer to the run. Returns the new drive, if the answer had to resume it.
async fn ask_and_resume(
    runtime: &Runtime,
    question: &Event,
    answer_flags: &(dyn Fn() -> Vec<String> + Sync),
    cancel: &CancellationToken,
    client: &mut impl TurnClient,
) -> Result<Option<Drive>> {
    let mut problem: Option<String> = None;
    loop {
        let answer = cancel.run_until_cancelled(client.ask(question, problem.as_deref())).await;
        let Some(Some(text)) = answer else { return Ok(None) };

        let input = if text.is_empty() { Input::Nothing } else { Input::Answer { text, to: question.seq } };
        let request = Continue::new(input).with_flags(answer_flags());
        match runtime.resume(&question.run, request).await {
            // It gets one more try. A program that gives an unsuitable answer twice would do so for ever.
            Err(Error::Input(why)) if problem.is_none() => problem = Some(why),
            Err(Error::Input(_) | Error::Overtaken | Error::Store(StoreError::Busy(_))) => return Ok(None),
            resumed => return resumed,
        }
    }
}
