//! Schedules: runs that start by the clock.
//!
//! A time is fired in two steps. The schedule first notes the id of the run to come, which only one process can do;
//! then that run is stored. Whoever finds the note without the run stores it, so a crash loses and doubles nothing.

mod series;
mod timing;

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::event::Status;
use longhaul_store::{RunSummary, Scheduled, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::series::Series;
pub use self::timing::{Timing, When};
use crate::runtime::new_run_id;
use crate::session::Session;
use crate::{Continue, Drive, Error, Result, Runtime};

/// A time that is this long past counts as missed.
const GRACE: Duration = Duration::from_secs(5 * 60);
/// After a run could not be started.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// How often a worker looks at a schedule that is due while its last run goes on, or waits for an answer.
const WHILE_RUNNING: Duration = Duration::from_secs(2);
const WHILE_HELD: Duration = Duration::from_secs(30);
const MOST_PER_WORKSPACE: usize = 200;

/// What becomes of times that passed while nothing fired them, or while the last run was still going.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missed {
    /// One run makes up for all of them.
    #[default]
    Once,
    Skip,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Schedule {
    pub id: u64,
    pub workspace: PathBuf,
    pub task: String,
    /// In words.
    #[serde(rename = "when", serialize_with = "in_words")]
    #[schemars(with = "String")]
    pub timing: Timing,
    pub missed: Missed,
    /// The `KEY=VALUE` settings of its runs.
    pub flags: Vec<String>,
    /// `None` if it is paused, or has no time left.
    #[schemars(with = "Option<String>")]
    pub next: Option<Timestamp>,
    pub paused: bool,
    pub last_run: Option<String>,
    /// Why its run could not be started.
    pub problem: Option<String>,
}

fn in_words<S: serde::Serializer>(timing: &Timing, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(timing)
}

/// This is a storage format.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Stored {
    task: String,
    timing: Timing,
    missed: Missed,
    flags: Vec<Vec<String>>,
    /// The tools and hooks of the program under which it was made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    extensions: Vec<String>,
    created: Timestamp,
    next: Option<Timestamp>,
    paused: bool,
    last_run: Option<String>,
    /// All its runs, once it has had a second.
    #[serde(default)]
    series: Option<Series>,
    /// Whether `last_run` may not be stored yet.
    starting: bool,
    /// Why its run could not be started or resumed, and when that was tried.
    problem: Option<(String, Timestamp)>,
}

impl Stored {
    /// Notes the id of the run that is about to be stored.
    fn note_next_run(&mut self) {
        if self.series.is_none() {
            self.series = self.last_run.as_deref().and_then(Series::starting_with);
        }
        self.last_run = Some(self.series.as_mut().map_or_else(new_run_id, Series::add));
        self.starting = true;
    }
}

impl Schedule {
    fn new(id: u64, workspace: PathBuf, stored: Stored) -> Self {
        let Stored { task, timing, missed, flags, next, paused, last_run, problem, .. } = stored;
        let (flags, next, problem) = (flags.concat(), next.filter(|_| !paused), problem.map(|(problem, _)| problem));
        Self { id, workspace, task, timing, missed, flags, next, paused, last_run, problem }
    }
}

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
    /// Stores a schedule. `flags` are the `KEY=VALUE` settings of its runs.
    pub async fn schedule(
        &self,
        workspace: &Path,
        task: &str,
        when: &When,
        missed: Missed,
        flags: &[String],
    ) -> Result<Schedule> {
        let timing = Timing::parse(when)?;
        // What would stop every run is better said now.
        let session = Session::prepare(&self.home, workspace, flags)?;
        if !session.withheld_flags.is_empty() {
            return Err(Error::Input("A key cannot be stored with a schedule. Put it in a settings file.".to_owned()));
        }
        self.add_schedule(
            session.workspace.root(),
            session.words(task)?,
            timing,
            missed,
            session.setup.flags.clone(),
            None,
        )
        .await
    }

    pub(crate) async fn add_schedule(
        &self,
        workspace: &Path,
        task: String,
        timing: Timing,
        missed: Missed,
        flags: Vec<Vec<String>>,
        origin: Option<String>,
    ) -> Result<Schedule> {
        let created = Timestamp::now();
        let never =
            || Error::Input(format!("A schedule {timing} would never fire: it is now {}.", timing.local(created)));
        let next = Some(timing.next(created, created).ok_or_else(never)?);
        if self.schedules(Some(workspace)).await?.iter().filter(|other| other.next.is_some() || other.paused).count()
            >= MOST_PER_WORKSPACE
        {
            return Err(Error::Input(format!(
                "A workspace has at most {MOST_PER_WORKSPACE} schedules. Remove some first."
            )));
        }
        let stored = Stored {
            task,
            timing,
            missed,
            flags,
            extensions: self.home.extensions.names(),
            created,
            next,
            paused: false,
            last_run: None,
            series: None,
            starting: false,
            problem: None,
        };
        Ok(Schedule::new(self.store.add_schedule(workspace, origin, &stored).await?, workspace.to_owned(), stored))
    }

    /// Those of a workspace, or of all.
    pub async fn schedules(&self, workspace: Option<&Path>) -> Result<Vec<Schedule>> {
        let found = self.store.schedules(workspace.map(crate::config::existing_folder).transpose()?.as_deref()).await?;
        Ok(found.into_iter().map(|Scheduled { id, workspace, body, .. }| Schedule::new(id, workspace, body)).collect())
    }

    async fn stored_schedule(&self, id: u64) -> Result<Scheduled<Stored>> {
        self.store.schedule(id).await?.ok_or_else(|| Error::NotFound(format!("There is no schedule {id}.")))
    }

    /// Removes a schedule. A run that it has started goes on.
    pub async fn unschedule(&self, id: u64) -> Result<()> {
        Ok(self.store.remove_schedule(self.stored_schedule(id).await?.id).await?)
    }

    /// Times that pass while a schedule is paused are not made up for.
    pub async fn pause_schedule(&self, id: u64, paused: bool) -> Result<()> {
        loop {
            let mut schedule = self.stored_schedule(id).await?;
            let body = &mut schedule.body;
            if std::mem::replace(&mut body.paused, paused) && !paused {
                body.next = body.timing.next(body.created, Timestamp::now());
            }
            if self.store.replace_schedule(&mut schedule).await? {
                return Ok(());
            }
        }
    }

    /// Starts the runs that are due in any workspace, and resumes those that were interrupted. Call it every second
    /// or so. Several processes may do that at once. In a cluster it does nothing, since Temporal keeps the times.
    pub async fn fire_schedules(&self) -> Result<Vec<(u64, Firing)>> {
        let mut firings = Vec::new();
        if !self.store.is_clustered() {
            for mut schedule in self.store.schedules::<Stored>(None).await? {
                firings.extend(self.look_at(&mut schedule).await?.map(|firing| (schedule.id, firing)));
            }
        }
        Ok(firings)
    }

    /// For a worker. Returns how soon the schedule may be due, unless somebody changes it.
    pub(crate) async fn attend_to_schedule(&self, id: u64) -> Result<Option<Duration>> {
        let Some(mut schedule) = self.store.schedule::<Stored>(id).await? else { return Ok(None) };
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
                self.store.replace_schedule(schedule).await?;
                Ok(is_news.then(|| Firing::Failed(error.to_string())))
            }
            fired => fired,
        }
    }

    /// A run of the schedule that is running, or waits for an answer. The user may have taken up any earlier one again.
    async fn run_at_work(&self, schedule: &Scheduled<Stored>) -> Result<Option<RunSummary>> {
        let Some(series) = &schedule.body.series else { return Ok(None) };
        for id in self.store.runs_in_mid_turn(&schedule.workspace).await? {
            if !series.contains(&id) {
                continue;
            }
            match self.store.find(&id).await {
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
            Some(run) => match self.store.find(run).await {
                Err(StoreError::NoSuchRun(_)) => None,
                found => Some(found?),
            },
        };
        if last.is_some() || !schedule.body.starting {
            if std::mem::take(&mut schedule.body.starting) | schedule.body.problem.take().is_some() {
                self.store.replace_schedule(schedule).await?;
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
                && self.store.load(&run.id).await?.state.is_at_default_limit()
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
                return Ok(self.store.replace_schedule(schedule).await?.then_some(Firing::Skipped(due)));
            }
            // A run that has stopped may still have commands running.
            if let Some(stopped) = last.filter(|run| !run.status.is_final()) {
                self.store.claim(&stopped.id).await.map(drop)?;
                self.jobs_of(&stopped.id).stop_all().await;
            }
            schedule.body.note_next_run();
            if !self.store.replace_schedule(schedule).await? {
                return Ok(None);
            }
        }
        self.home.extensions.require_for_schedule(&schedule.body.extensions)?;
        let (Stored { task, flags, last_run, .. }, workspace) = (&schedule.body, &schedule.workspace);
        let session = Session::new(&self.home, workspace, flags.clone(), &[], None, None)?;
        let drive = self.start_as(last_run.clone().unwrap_or_else(new_run_id), session, task).await?;
        (schedule.body.starting, schedule.body.problem) = (false, None);
        self.store.replace_schedule(schedule).await?;
        Ok(Some(Firing::Started(drive)))
    }
}

/// False also if the clock has been set back since `earlier`.
fn is_within(earlier: Timestamp, now: Timestamp, span: Duration) -> bool {
    u128::try_from(now.as_millisecond() - earlier.as_millisecond()).is_ok_and(|passed| passed < span.as_millis())
}
