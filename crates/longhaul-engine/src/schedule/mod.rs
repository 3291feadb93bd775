//! Schedules, as they are stored. `api/firing.rs` starts their runs.

pub(crate) mod editing;
mod series;
mod timing;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use longhaul_core::ids::RunId;
use longhaul_store::Scheduled;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::series::Series;
pub use self::timing::{Timing, When};
use crate::disk::existing_folder;
use crate::run::context::RunContext;
use crate::run_id::new_run_id;
use crate::services::Services;
use crate::{Error, Result};

const MAX_PER_WORKSPACE: usize = 200;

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

/// The body of a schedule's row. This is a storage format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredSchedule {
    pub(crate) task: String,
    pub(crate) timing: Timing,
    pub(crate) missed: Missed,
    pub(crate) flags: Vec<Vec<String>>,
    /// The tools and hooks of the program under which it was made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) extensions: Vec<String>,
    /// When it was given its timing. An interval is counted from then.
    pub(crate) created: Timestamp,
    pub(crate) next: Option<Timestamp>,
    pub(crate) paused: bool,
    pub(crate) last_run: Option<RunId>,
    /// All its runs, once it has had a second.
    #[serde(default)]
    pub(crate) series: Option<Series>,
    /// Whether `last_run` may not be stored yet.
    pub(crate) starting: bool,
    /// Why its run could not be started or resumed, and when that was tried.
    pub(crate) problem: Option<(String, Timestamp)>,
}

impl StoredSchedule {
    /// Makes the next time the first one after `now`.
    pub(crate) fn advance(&mut self, now: Timestamp) {
        self.next = self.timing.next(self.created, now);
    }

    /// Notes the id of the run that is about to be stored.
    pub(crate) fn note_next_run(&mut self) {
        if self.series.is_none() {
            self.series = self.last_run.as_ref().and_then(Series::starting_with);
        }
        let id = match &mut self.series {
            Some(series) => series.add(),
            None => new_run_id(),
        };
        self.last_run = Some(id);
        self.starting = true;
    }
}

impl Schedule {
    fn new(id: u64, workspace: PathBuf, stored: StoredSchedule) -> Self {
        Self {
            id,
            workspace,
            task: stored.task,
            timing: stored.timing,
            missed: stored.missed,
            flags: stored.flags.concat(),
            next: if stored.paused { None } else { stored.next },
            paused: stored.paused,
            last_run: stored.last_run.map(String::from),
            problem: stored.problem.map(|(problem, _)| problem),
        }
    }
}

/// `origin` names the tool call that asks for the schedule, if one does. A repeat of that call then adds no second one.
pub(crate) async fn add_schedule(
    services: &Services,
    workspace: &Path,
    task: String,
    timing: Timing,
    missed: Missed,
    flags: Vec<Vec<String>>,
    origin: Option<String>,
) -> Result<Schedule> {
    let created = Timestamp::now();
    let next = first_time(&timing, created)?;
    check_room(services, workspace).await?;

    let stored = StoredSchedule {
        task,
        timing,
        missed,
        flags,
        extensions: services.home.extensions.names(),
        created,
        next: Some(next),
        paused: false,
        last_run: None,
        series: None,
        starting: false,
        problem: None,
    };
    let id = services.store.add_schedule(workspace, origin, &stored).await?;
    Ok(Schedule::new(id, workspace.to_owned(), stored))
}

fn first_time(timing: &Timing, now: Timestamp) -> Result<Timestamp> {
    let never = || Error::Input(format!("A schedule {timing} would never fire: it is now {}.", timing.local(now)));
    timing.next(now, now).ok_or_else(never)
}

/// Refuses one more schedule with times to come, if the workspace is at its limit.
async fn check_room(services: &Services, workspace: &Path) -> Result<()> {
    let others = schedules(services, Some(workspace)).await?;
    let unfinished = others.iter().filter(|other| other.next.is_some() || other.paused).count();
    if unfinished >= MAX_PER_WORKSPACE {
        return Err(Error::Input(format!("A workspace has at most {MAX_PER_WORKSPACE} schedules. Remove some first.")));
    }
    Ok(())
}

/// The flags with which a schedule starts runs like this one.
pub(crate) fn storable_flags(run_context: &RunContext) -> Result<Vec<Vec<String>>> {
    if !run_context.withheld_flags.is_empty() {
        return Err(Error::Input("A key cannot be stored with a schedule. Put it in a settings file.".to_owned()));
    }
    Ok(run_context.setup.flags.clone())
}

pub(crate) async fn schedules(services: &Services, workspace: Option<&Path>) -> Result<Vec<Schedule>> {
    let workspace = workspace.map(existing_folder).transpose()?;
    let rows = services.store.schedules::<StoredSchedule>(workspace.as_deref()).await?;
    Ok(rows.into_iter().map(|row| Schedule::new(row.id, row.workspace, row.body)).collect())
}

async fn load_schedule(services: &Services, id: u64) -> Result<Scheduled<StoredSchedule>> {
    let schedule = services.store.schedule(id).await?;
    schedule.ok_or_else(|| Error::NotFound(format!("There is no schedule {id}.")))
}

pub(crate) async fn unschedule(services: &Services, id: u64) -> Result<()> {
    let schedule = load_schedule(services, id).await?;
    services.store.remove_schedule(schedule.id).await?;
    Ok(())
}

pub(crate) async fn pause_schedule(services: &Services, id: u64, paused: bool) -> Result<()> {
    // The change is made again if another process has replaced the row in the meantime.
    loop {
        let mut schedule = load_schedule(services, id).await?;
        if schedule.body.paused && !paused {
            schedule.body.advance(Timestamp::now());
        }
        schedule.body.paused = paused;
        if services.store.replace_schedule(&mut schedule).await? {
            return Ok(());
        }
    }
}
