//! Follows a turn for another program, and puts the turn's questions to it.

use longhaul_engine::events::{Event, Kind};
use longhaul_engine::{Continue, Drive, Ending, Error, Input, Result, Runtime, Status, StoreError};
use tokio_util::sync::CancellationToken;

use crate::commands::is_open;

const POLL: std::time::Duration = std::time::Duration::from_millis(100);

pub(super) trait Audience {
    fn show(&mut self, event: &Event) -> impl Future<Output = ()> + Send;

    /// `None` leaves the question open, and an empty answer says that another process has given one. `problem` says
    /// why the last answer did not suit it.
    fn ask(&mut self, question: &Event, problem: Option<&str>) -> impl Future<Output = Option<String>> + Send;
}

/// Returns when the turn has ended, or has stopped for something that `audience` did not settle. `flags`
/// gives the settings that go with an answer.
pub(super) async fn attend(
    runtime: &Runtime,
    mut drive: Drive,
    flags: &(dyn Fn() -> Vec<String> + Sync),
    cancel: &CancellationToken,
    audience: &mut impl Audience,
) -> Result<Ending> {
    // An answer that comes after the turn has stopped takes it up again. That drive follows this one.
    let (mut ending, mut next, mut seen) = (None, None::<Drive>, 0);
    loop {
        let canceller = next.as_ref().unwrap_or(&drive).canceller();
        let relay = async {
            cancel.cancelled().await;
            canceller.cancel();
            std::future::pending().await
        };
        let event = tokio::select! { biased; never = relay => never, event = drive.next() => event? };
        let Some(event) = event else {
            let Some(taken_up) = next.take() else { break };
            drive = taken_up;
            continue;
        };
        audience.show(&event).await;
        seen = event.seq.unwrap_or(seen);
        match &event.kind {
            Kind::RunFinished(ended) => ending = Some(ended.clone()),
            Kind::Question { .. } if next.is_none() && is_open(runtime, &event).await? => {
                next = put(runtime, &event, flags, cancel, audience).await?;
            }
            _ => {}
        }
    }
    // Nothing here drives a turn that waits. It may have been cancelled meanwhile, or answered in another process.
    let mut is_unsettled = ending.as_ref().is_some_and(|ending| ending.status == Status::Waiting);
    while is_unsettled {
        if cancel.is_cancelled() {
            runtime.cancel(drive.run()).await?;
        }
        let status = runtime.find("".as_ref(), Some(drive.run())).await?.status;
        let events = runtime.events(drive.run(), seen).await?;
        is_unsettled = status == Status::Running || !events.is_empty();
        if is_unsettled && events.is_empty() {
            tokio::time::sleep(POLL).await;
        }
        for event in events {
            audience.show(&event).await;
            seen = event.seq.unwrap_or(seen);
            ending = if let Kind::RunFinished(ended) = event.kind { Some(ended) } else { None };
        }
    }
    ending.ok_or_else(|| Error::Interrupted(drive.run().to_owned()))
}

async fn put(
    runtime: &Runtime,
    question: &Event,
    flags: &(dyn Fn() -> Vec<String> + Sync),
    cancel: &CancellationToken,
    audience: &mut impl Audience,
) -> Result<Option<Drive>> {
    let mut problem = None;
    loop {
        let Some(Some(text)) = cancel.run_until_cancelled(audience.ask(question, problem.as_deref())).await else {
            return Ok(None);
        };
        let input = if text.is_empty() { Input::Nothing } else { Input::Answer { text, to: question.seq } };
        let how = Continue::new(input).with_flags(flags());
        match runtime.resume(&question.run, how).await {
            // A program that gives an unfit answer twice would do so for ever.
            Err(Error::Input(why)) if problem.is_none() => problem = Some(why),
            Err(Error::Input(_) | Error::Overtaken | Error::Store(StoreError::Busy(_))) => return Ok(None),
            resumed => return resumed,
        }
    }
}
