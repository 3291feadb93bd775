//! The engine's side of a cluster's worker: driving a run that was handed over, for as long as it has work to do.

use std::collections::BTreeSet;
use std::time::Duration;

use longhaul_core::delegation::ROOT;
use longhaul_core::event::{Event, Status};
use longhaul_core::state::{Crew, RunState};
use longhaul_store::{Loaded, Place, StoreError, Subject};
use tokio_util::sync::CancellationToken;

use crate::driver::{calls_for_work, drive_here};
use crate::recorder::Recorder;
use crate::runtime::opening;
use crate::session::Session;
use crate::{Continue, Error, Result, Runtime};

/// How often a process that has lost a run looks whether its commands there are still wanted.
const ORPHAN_PATROL: Duration = Duration::from_secs(1);

impl Runtime {
    /// Does what there is to do for a run or a schedule. Returns how soon to do that again unasked, if at all. After
    /// an error, any worker may try again.
    #[doc(hidden)]
    pub async fn attend(&self, subject: &Subject) -> Result<Option<Duration>> {
        if self.draining.is_cancelled() {
            return Ok(Some(Duration::ZERO));
        }
        match subject {
            Subject::Schedule(id) => self.attend_to_schedule(*id).await,
            Subject::Run(id) => match Box::pin(self.work_on(id)).await {
                Err(Error::Store(StoreError::NoSuchRun(_))) => Ok(None),
                outcome => outcome,
            },
        }
    }

    /// Has every run that [`Self::attend`] drives let go once its current request or call is over.
    #[doc(hidden)]
    pub fn drain(&self) {
        self.draining.cancel();
    }

    async fn work_on(&self, id: &str) -> Result<Option<Duration>> {
        if self.store.find(id).await?.status != Status::Running {
            // Mail that came as the turn was ending. Resuming hands the run over anew.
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
        if state.turn.status != Status::Running || place == Place::Here {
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
        let events = opening(&state, &session, &damaged, place == Place::Worker);
        let mut recorder =
            Recorder { place: Place::Worker, terms: self.home.terms(), ..Recorder::unheard(journal, state) };
        recorder.record_all(events.into_iter().map(|event| (ROOT.to_owned(), event)).collect(), None).await?;
        let driving = drive_here(self.clone(), session, recorder, CancellationToken::new());
        match driving.await.map_err(|panic| Error::Setup(panic.to_string()))? {
            Some(parting) => Ok(parting?),
            // This process is ending.
            None => Ok(Some(Duration::ZERO)),
        }
    }

    /// Tells the run's owner, who cannot see a worker's log.
    async fn stop_for(&self, id: &str, problem: &Error) -> Result<()> {
        let mut recorder = Recorder::unheard(self.store.claim(id).await?, self.store.load(id).await?.state);
        let (turn, text) = (&recorder.state.turn, format!("A worker could not take the run up. {problem}"));
        let event = if turn.status == Status::Running {
            Event::TurnEnded(turn.ending(Status::Paused, text))
        } else {
            Event::Notice { text }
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
