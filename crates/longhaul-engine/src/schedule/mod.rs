//! Schedules, as they are stored. `api/firing.rs` starts their runs.

mod series;
mod timing;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use longhaul_store::Scheduled;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::series::Series;
pub use self::timing::{Timing, When};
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

/// This is a storage format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub(crate) task: String,
    pub(crate) timing: Timing,
    pub(crate) missed: Missed,
    pub(crate) flags: Vec<Vec<String>>,
    /// The tools and hooks of the program under which it was made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) extensions: Vec<String>,
    pub(crate) created: Timestamp,
    pub(crate) next: Option<Timestamp>,
    pub(crate) paused: bool,
    pub(crate) last_run: Option<String>,
    /// All its runs, once it has had a second.
    #[serde(default)]
    pub(crate) series: Option<Series>,
    /// Whether `last_run` may not be stored yet.
    pub(crate) starting: bool,
    /// Why its run could not be started or resumed, and when that was tried.
    pub(crate) problem: Option<(String, Timestamp)>,
}

impl Stored {
    /// Notes the id of the run that is about to be stored.
    pub(crate) fn note_next_run(&mut self) {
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
    let never = || Error::Input(format!("A schedule {timing} would never fire: it is now {}.", timing.local(created)));
    let next = Some(timing.next(created, created).ok_or_else(never)?);
    if schedules(services, Some(workspace)).await?.iter().filter(|other| other.next.is_some() || other.paused).count()
        >= MAX_PER_WORKSPACE
    {
        return Err(Error::Input(format!("A workspace has at most {MAX_PER_WORKSPACE} schedules. Remove some first.")));
    }
    let stored = Stored {
        task,
        timing,
        missed,
        flags,
        extensions: services.home.extensions.names(),
        created,
        next,
        paused: false,
        last_run: None,
        series: None,
        starting: false,
        problem: None,
    };
    Ok(Schedule::new(services.store.add_schedule(workspace, origin, &stored).await?, workspace.to_owned(), stored))
}

/// Those of a workspace, or of all.
pub(crate) async fn schedules(services: &Services, workspace: Option<&Path>) -> Result<Vec<Schedule>> {
    let found = services.store.schedules(workspace.map(crate::disk::existing_folder).transpose()?.as_deref()).await?;
    Ok(found.into_iter().map(|Scheduled { id, workspace, body, .. }| Schedule::new(id, workspace, body)).collect())
}

async fn stored_schedule(services: &Services, id: u64) -> Result<Scheduled<Stored>> {
    services.store.schedule(id).await?.ok_or_else(|| Error::NotFound(format!("There is no schedule {id}.")))
}

/// Removes a schedule. A run that it has started goes on.
pub(crate) async fn unschedule(services: &Services, id: u64) -> Result<()> {
    Ok(services.store.remove_schedule(stored_schedule(services, id).await?.id).await?)
}

/// Times that pass while a schedule is paused are not made up for.
pub(crate) async fn pause_schedule(services: &Services, id: u64, paused: bool) -> Result<()> {
    loop {
        let mut schedule = stored_schedule(services, id).await?;
        let body = &mut schedule.body;
        if std::mem::replace(&mut body.paused, paused) && !paused {
            body.next = body.timing.next(body.created, Timestamp::now());
        }
        if services.store.replace_schedule(&mut schedule).await? {
            return Ok(());
        }
    }
}
