//! `run`, `resume`, `send` and `answer`: following a turn, and putting its questions to the terminal.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use longhaul_core::event::{Consent, Status};
use longhaul_core::public::{Event, Kind};
use longhaul_engine::{Canceller, Continue, Drive, Error, Input, Runtime};
use parking_lot::Mutex;
use serde_json::json;

use super::{Place, shown};
use crate::view::{self, Progress};

const EXIT_STOPPED: u8 = 3;
const EXIT_CANCELLED: u8 = 130;

pub(super) async fn start(place: &Place, task: &str, flags: &[String]) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    super::offer_trust(place).await?;
    let interrupts = Interrupts::listen()?;
    let drive = runtime.start(&place.workspace, task, flags).await?;
    shown::forget(place);
    attend(Some(place), &runtime, drive, Progress::new(place.json, 0), &interrupts, flags).await
}

pub(super) async fn resume(place: &Place, run: Option<String>, mut how: Continue) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let is_run_named = run.is_some();
    let run = runtime.find(&place.workspace, run.as_deref()).await?;
    let only_repeats_result = run.status.is_final() && matches!(how.input, Input::Nothing);
    if run.status != Status::Running && !only_repeats_result {
        super::trust::offer_trust_in(place, &run.workspace).await?;
    }
    let interrupts = Interrupts::listen()?;
    let flags = how.flags.clone();
    shown::bind(place, &runtime, &run.id, is_run_named, &mut how.input).await?;
    let resumed = runtime.resume(&run.id, how).await?;
    shown::forget(place);
    if let Some(drive) = resumed {
        return attend(Some(place), &runtime, drive, Progress::new(place.json, run.steps), &interrupts, &flags).await;
    }
    let text = format!("Run {} is live, and gets that before its next step.", run.id);
    view::remark(&text);
    if place.json {
        view::print_json(&json!({"type": "notice", "run": run.id, "time": jiff::Timestamp::now(), "text": text}))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) async fn attend_in_terminal(runtime: &Runtime, drive: Drive, flags: &[String]) -> Result<ExitCode> {
    attend(None, runtime, drive, Progress::new(false, 0), &Interrupts::listen()?, flags).await
}

/// Shows a turn until it ends, or stops for something that cannot be asked here. A question that it leaves on
/// the screen is noted for `place`.
async fn attend(
    place: Option<&Place>,
    runtime: &Runtime,
    mut drive: Drive,
    mut progress: Progress,
    interrupts: &Interrupts,
    flags: &[String],
) -> Result<ExitCode> {
    // Now that what was given is stored, the terminal that gave it may go.
    #[cfg(unix)]
    if super::is_detached() {
        let _ = rustix::process::setsid();
    }
    let flags = Vec::from_iter(flags.iter().filter(|flag| super::may_need_repeating(flag)).cloned());
    let (mut ending, mut is_attended) = (None, view::can_ask());
    // An answer that comes after the turn has stopped takes it up again. That drive follows this one.
    let mut next: Option<Drive> = None;
    let outcome = async {
        loop {
            interrupts.aim_at(Some(next.as_ref().unwrap_or(&drive).canceller()));
            let Some(event) = drive.next().await? else {
                let Some(taken_up) = next.take() else { break };
                drive = taken_up;
                continue;
            };
            match (&event.kind, ending.take()) {
                (Kind::RunFinished(ended), _) => ending = Some(ended.clone()),
                // A message arrived just as the turn ended, and has begun another.
                (_, Some(earlier)) if earlier.status.is_final() => progress.conclude(drive.run(), &earlier)?,
                _ => {}
            }
            let is_question = matches!(event.kind, Kind::Question { .. });
            // One that is still open is asked again by the next drive.
            if is_question && is_attended && (next.is_some() || !is_open(runtime, &event).await?) && !progress.is_json()
            {
                continue;
            }
            // With nobody left to read it, the turn is cancelled: it can be resumed, and leaves no command behind.
            if progress.show(&event).is_err() && !super::is_detached() {
                drive.canceller().cancel();
            }
            if is_question && is_attended && next.is_none() && is_open(runtime, &event).await? {
                progress.pause();
                interrupts.aim_at(None);
                (is_attended, next) = put(runtime, &event, &flags).await?;
            }
        }
        progress.pause();
        let Some(ending) = &ending else {
            bail!("Run {} stopped unexpectedly. `longhaul resume` continues it.", drive.run())
        };
        progress.conclude(drive.run(), ending).map(|()| exit_code(ending.status))
    };
    let outcome = outcome.await;
    if let Some(place) = place
        && ending.as_ref().is_some_and(|ending| ending.status == Status::Waiting)
        && !super::is_detached()
    {
        shown::note(place, runtime, drive.run()).await;
    }
    let others = runtime.background_runs();
    if !others.is_empty() && ending.is_some_and(|ending| ending.status != Status::Cancelled) {
        view::remark(&format!("Waiting for what it started in the background: {}. Ctrl+C leaves.", others.join(", ")));
        interrupts.aim_at(None);
        runtime.finish_background_runs().await;
    }
    runtime.close().await;
    outcome
}

/// Events are shown late while the user is at an earlier question, and an `always` may have settled this one.
pub(crate) async fn is_open(runtime: &Runtime, question: &Event) -> Result<bool, Error> {
    Ok(runtime
        .questions(&question.run)
        .await?
        .iter()
        .any(|open| (&open.instance, &open.kind) == (&question.instance, &question.kind)))
}

/// Puts a question to the terminal, while the other agents work on. Returns whether anybody was there, and the new
/// drive if the answer had to take the run up again.
async fn put(runtime: &Runtime, question: &Event, flags: &[String]) -> Result<(bool, Option<Drive>)> {
    loop {
        let Some(text) = ask(view::choices(question)).await else { return Ok((false, None)) };
        let how = Continue::new(Input::Answer { text, to: question.seq }).with_flags(flags.to_vec());
        match runtime.resume(&question.run, how).await {
            // An answer that does not suit the question: say so, and ask again.
            Err(Error::Input(problem)) => view::remark(&problem),
            resumed => return Ok((true, resumed?)),
        }
    }
}

/// `None` if the user leaves the question for later.
async fn ask(choices: Option<&str>) -> Option<String> {
    let prompt = choices.map_or("\x07Your answer:".to_owned(), |choices| format!("\x07Allow? {choices}:"));
    loop {
        let line = view::read_line(&prompt).await?;
        if !line.is_empty() && (choices.is_none() || Consent::parse(&line).is_some()) {
            return Some(line);
        }
    }
}

pub(super) fn exit_code(status: Status) -> ExitCode {
    match status {
        Status::Completed => ExitCode::SUCCESS,
        Status::Waiting | Status::Paused | Status::BudgetExhausted => ExitCode::from(EXIT_STOPPED),
        Status::Cancelled => ExitCode::from(EXIT_CANCELLED),
        _ => ExitCode::FAILURE,
    }
}

/// The first Ctrl+C cancels the turn. A second, or one at a question, leaves at once; the run is safe either way.
struct Interrupts(Arc<Mutex<Option<Canceller>>>);

impl Interrupts {
    fn listen() -> Result<Self> {
        #[cfg(unix)]
        let mut signals = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
        #[cfg(windows)]
        let mut signals = tokio::signal::windows::ctrl_c()?;
        let target = Arc::new(Mutex::new(None::<Canceller>));
        let aimed = Arc::clone(&target);
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                let Some(turn) = aimed.lock().take() else {
                    view::remark("\nLeft as it is. `longhaul resume` continues the run.");
                    std::process::exit(EXIT_CANCELLED.into());
                };
                turn.cancel();
            }
        });
        Ok(Self(target))
    }

    fn aim_at(&self, turn: Option<Canceller>) {
        *self.0.lock() = turn;
    }
}
