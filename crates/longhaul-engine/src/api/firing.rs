//! Starting the runs of schedules that are due.
//!
//! A time is fired in two steps. The schedule first notes the id of the run to come, which only one process can do;
//! then that run is stored. Whoever finds the note without the run stores it, so a crash loses and doubles nothing.

use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::event::Status;
use longhaul_store::{RunSummary, Scheduled, StoreError};

use crate::run::context::RunContext;
use crate::run_id::new_run_id;
use crate::schedule::{Missed, Stored};
use crate::{Continue, Drive, Error, Result, Runtime};

/// A time that is this long past counts as missed.
const GRACE: Duration = Duration::from_secs(5 * 60);
/// After a run could not be started.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// How often a worker looks at a schedule that is due while its last run goes on, or waits for an answer.
const WHILE_RUNNING: Duration = Duration::from_secs(2);
const WHILE_HELD: Duration = Duration::from_secs(30);

/// What came of looking at a schedule.
#[non_exhaustive]
pub enum Firing {
    Started(Drive),
    /// Its last run had been interrupted.
    Resumed(Drive),
    /// It is due, but this run of it waits for an answer, or is paused at the default spending limit.
    Held(RunSummary),
    /// This time was missed.
    Skipped(Timestamp),
    Failed(String),
}

impl Runtime {
    /// Starts the runs that are due in any workspace, and resumes those that were interrupted. Call it every second
    /// or so. Several processes may do that at once. In a cluster it does nothing, since Temporal keeps the times.
    pub async fn fire_schedules(&self) -> Result<Vec<(u64, Firing)>> {
        let mut firings = Vec::new();
        if !self.services.store.is_clustered() {
            for mut schedule in self.services.store.schedules::<Stored>(None).await? {
                firings.extend(self.look_at(&mut schedule).await?.map(|firing| (schedule.id, firing)));
            }
        }
        Ok(firings)
    }

    /// For a worker. Returns how soon the schedule may be due, unless somebody changes it.
    pub(crate) async fn attend_to_schedule(&self, id: u64) -> Result<Option<Duration>> {
        let Some(mut schedule) = self.services.store.schedule::<Stored>(id).await? else { return Ok(None) };
        let firing = self.look_at(&mut schedule).await?;
        let Stored { paused, problem, next, starting, .. } = schedule.body;
        let until = |next: Timestamp| {
            u64::try_from(next.as_millisecond() - Timestamp::now().as_millisecond() + 1).map(Duration::from_millis)
        };
        Ok(match (next.map(until), firing) {
            _ if paused => None,
            _ if problem.is_some() => Some(RETRY_AFTER),
            (_, Some(Firing::Held(_))) => Some(WHILE_HELD),
            (Some(Ok(until)), _) if !starting => Some(until),
            (None, _) if !starting => None,
            _ => Some(WHILE_RUNNING),
        })
    }

    async fn look_at(&self, schedule: &mut Scheduled<Stored>) -> Result<Option<Firing>> {
        let now = Timestamp::now();
        if schedule.body.paused
            || schedule.body.problem.as_ref().is_some_and(|(_, tried)| is_within(*tried, now, RETRY_AFTER))
        {
            return Ok(None);
        }
        match self.fire(schedule, now).await {
            // Another process is at it.
            Err(Error::Store(StoreError::Busy(_))) => Ok(None),
            Err(error) => {
                let is_news = schedule
                    .body
                    .problem
                    .replace((error.to_string(), now))
                    .is_none_or(|(old, _)| old != error.to_string());
                self.services.store.replace_schedule(schedule).await?;
                Ok(is_news.then(|| Firing::Failed(error.to_string())))
            }
            fired => fired,
        }
    }

    /// A run of the schedule that is running, or waits for an answer. The user may have taken up any earlier one again.
    async fn run_at_work(&self, schedule: &Scheduled<Stored>) -> Result<Option<RunSummary>> {
        let Some(series) = &schedule.body.series else { return Ok(None) };
        for id in self.services.store.runs_in_mid_turn(&schedule.workspace).await? {
            if !series.contains(&id) {
                continue;
            }
            match self.services.store.find(&id).await {
                Ok(run) if matches!(run.status, Status::Running | Status::Waiting) => return Ok(Some(run)),
                Ok(_) | Err(StoreError::NoSuchRun(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }

    async fn fire(&self, schedule: &mut Scheduled<Stored>, now: Timestamp) -> Result<Option<Firing>> {
        let last = match &schedule.body.last_run {
            None => None,
            Some(run) => match self.services.store.find(run).await {
                Err(StoreError::NoSuchRun(_)) => None,
                found => Some(found?),
            },
        };
        if last.is_some() || !schedule.body.starting {
            if std::mem::take(&mut schedule.body.starting) | schedule.body.problem.take().is_some() {
                self.services.store.replace_schedule(schedule).await?;
            }
            let due = schedule.body.next.filter(|next| *next <= now);
            let due = match (last.as_ref().map(|run| (run.status, &run.id)), due) {
                (Some((Status::Interrupted, run)), _) => {
                    return Ok(self.resume(run, Continue::default()).await?.map(Firing::Resumed));
                }
                (Some((Status::Running, _)), _) | (_, None) => return Ok(None),
                (Some((Status::Waiting, _)), _) => return Ok(last.map(Firing::Held)),
                (_, Some(due)) => due,
            };
            // Otherwise every time that is due would spend as much again, with nobody asked.
            if let Some(run) = &last
                && run.status == Status::Paused
                && self.services.store.load(&run.id).await?.state.is_at_default_limit()
            {
                return Ok(last.map(Firing::Held));
            }
            match self.run_at_work(schedule).await? {
                Some(run) if run.status == Status::Waiting => return Ok(Some(Firing::Held(run))),
                Some(_) => return Ok(None),
                None => {}
            }
            let body = &mut schedule.body;
            let is_recent = |time: Timestamp| time <= now && is_within(time, now, GRACE);
            // Of several times that have passed, the last may be recent although the first is not.
            let recent = now.checked_sub(GRACE).ok().and_then(|since| body.timing.next(body.created, since));
            let is_skipped = body.missed == Missed::Skip && !is_recent(due) && !recent.is_some_and(is_recent);
            body.next = body.timing.next(body.created, now);
            if is_skipped {
                return Ok(self.services.store.replace_schedule(schedule).await?.then_some(Firing::Skipped(due)));
            }
            // A run that has stopped may still have commands running.
            if let Some(stopped) = last.filter(|run| !run.status.is_final()) {
                self.services.store.claim(&stopped.id).await.map(drop)?;
                self.services.jobs_of(&stopped.id).stop_all().await;
            }
            schedule.body.note_next_run();
            if !self.services.store.replace_schedule(schedule).await? {
                return Ok(None);
            }
        }
        self.services.home.extensions.require_for_schedule(&schedule.body.extensions)?;
        let (Stored { task, flags, last_run, .. }, workspace) = (&schedule.body, &schedule.workspace);
        let run_context = RunContext::new(&self.services.home, workspace, flags.clone(), &[], None, None)?;
        let drive = self.start_as(last_run.clone().unwrap_or_else(new_run_id), run_context, task).await?;
        (schedule.body.starting, schedule.body.problem) = (false, None);
        self.services.store.replace_schedule(schedule).await?;
        Ok(Some(Firing::Started(drive)))
    }
}

/// False also if the clock has been set back since `earlier`.
fn is_within(earlier: Timestamp, now: Timestamp, span: Duration) -> bool {
    u128::try_from(now.as_millisecond() - earlier.as_millisecond()).is_ok_and(|passed| passed < span.as_millis())
}
