//! The engine's side of a cluster's worker: driving a run that was handed over, for as long as it has work to do.

use std::collections::BTreeSet;
use std::time::Duration;

use longhaul_core::delegation::ROOT;
use longhaul_core::event::{About, Event, Status};
use longhaul_core::state::{Crew, RunState};
use longhaul_store::{Loaded, Placement, StoreError, Subject};
use tokio_util::sync::CancellationToken;

use crate::drive::Audience;
use crate::driver::{calls_for_work, drive_here};
use crate::recorder::Recorder;
use crate::runtime::opening;
use crate::session::Session;
use crate::{Continue, Error, Result, Runtime};

/// How often a process that has lost a run looks whether its commands there are still wanted.
const ORPHAN_PATROL: Duration = Duration::from_secs(1);

#[doc(hidden)]
impl Runtime {
    /// Does what there is to do for a run or a schedule. Returns how soon to do that again unasked, if at all. After
    /// an error, any worker may try again. A run is let go after its current step once `recall` is cancelled.
    pub async fn attend(&self, subject: &Subject, recall: CancellationToken) -> Result<Option<Duration>> {
        if self.draining.is_cancelled() {
            return Ok(Some(Duration::ZERO));
        }
        match subject {
            Subject::Schedule(id) => self.attend_to_schedule(*id).await,
            Subject::Run(id) => {
                let own = Self { draining: self.draining.child_token(), ..self.clone() };
                let pass_on = async {
                    recall.cancelled().await;
                    own.drain();
                    std::future::pending().await
                };
                match tokio::select! { outcome = Box::pin(own.work_on(id)) => outcome, never = pass_on => never } {
                    Err(Error::Store(StoreError::NoSuchRun(_))) => Ok(None),
                    outcome => outcome,
                }
            }
        }
    }

    /// Has every run that [`Self::attend`] drives let go once its current request or call is over.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    async fn work_on(&self, id: &str) -> Result<Option<Duration>> {
        let status = self.store.find(id).await?.status;
        if status == Status::Cancelled {
            return Ok(None);
        } else if status != Status::Running {
            // Input that came as the turn was ending. Resuming hands the run over anew.
            let inbox = self.store.inbox(id).await?;
            if !inbox.is_empty() && calls_for_work(&inbox, &self.store.load(id).await?.state.crew) {
                match self.resume(id, Continue::default()).await {
                    Err(problem @ (Error::Setup(_) | Error::Input(_))) => self.stop_for(id, &problem).await?,
                    resumed => drop(resumed?),
                }
            }
            return Ok(None);
        }
        let journal = self.store.claim(id).await?;
        let (place, Loaded { state, damaged }) = (journal.place().await?, self.store.load(id).await?);
        if state.turn.status != Status::Running || place == Placement::Here {
            journal.release().await;
            return Ok(None);
        }
        let session = match Session::resume(&self.home, &state.workspace, &state.setup, false, &[]) {
            Ok(session) => session,
            Err(problem) => {
                journal.release().await;
                return self.stop_for(id, &problem).await.map(|()| None);
            }
        };
        let placed = Event::Notice { text: "A worker has taken the run up.".to_owned(), about: Some(About::Placed) };
        let events = opening(&state, &session, &damaged, place == Placement::Worker);
        let events = (place == Placement::Queued).then_some(placed).into_iter().chain(events);
        let mut recorder = Recorder::new(journal, state, Audience::nobody(), self.home.terms(), Placement::Worker);
        recorder.record_all(events.map(|event| (ROOT.to_owned(), event)).collect(), None).await?;
        let driving = drive_here(self.clone(), session, recorder, CancellationToken::new());
        let again = match driving.await {
            Ok(Some(parting)) => parting?,
            // This process is ending.
            Ok(None) => return Ok(Some(Duration::ZERO)),
            Err(panic) => return self.stop_for(id, &Error::Setup(panic.to_string())).await.map(|()| None),
        };
        // Input for a run that a worker holds wakes no workflow.
        Ok(if self.store.inbox(id).await?.is_empty() { again } else { Some(Duration::ZERO) })
    }

    /// Tells the run's owner, who cannot see a worker's log.
    async fn stop_for(&self, id: &str, problem: &Error) -> Result<()> {
        let mut recorder = Recorder::unheard(self.store.claim(id).await?, self.store.load(id).await?.state);
        let (turn, text) = (&recorder.state.turn, format!("A worker could not take the run up. {problem}"));
        let event = if turn.status == Status::Running {
            Event::TurnEnded(turn.ending(Status::Paused, text))
        } else {
            Event::notice(text)
        };
        recorder.record(ROOT, event).await?;
        recorder.journal.release().await;
        Ok(())
    }

    /// For a process that has lost a run. The one that has it now collects a command if it can reach that command's
    /// files, and else reports its outcome as unknown. So each is left alone until the journal no longer waits for it.
    pub(crate) fn end_orphans(&self, run: &str, last_known: &RunState) {
        let (runtime, run, mut own) = (self.clone(), run.to_owned(), commands(&last_known.crew));
        tokio::spawn(async move {
            let jobs = runtime.jobs_of(&run);
            while !own.is_empty() {
                let awaited = match runtime.store.load(&run).await {
                    Ok(Loaded { state, .. }) => commands(&state.crew),
                    Err(StoreError::NoSuchRun(_)) => BTreeSet::new(),
                    Err(_) => own.clone(),
                };
                for orphan in own.difference(&awaited) {
                    jobs.stop(orphan).await;
                }
                own.retain(|job| awaited.contains(job) && !jobs.has_ended(job));
                tokio::time::sleep(ORPHAN_PATROL).await;
            }
        });
    }
}

/// The commands that the agents wait for, or will collect.
pub(crate) fn commands(crew: &Crew) -> BTreeSet<String> {
    crew.agents().flat_map(|(_, agent)| agent.commands()).collect()
}
