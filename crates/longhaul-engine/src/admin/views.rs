//! Figures and outlines of runs.

use std::path::Path;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use longhaul_core::event::Status;
use longhaul_core::ids::RunId;
use longhaul_core::views::{Counts, Figures, Grouping, Outline};
use longhaul_store::{Selection, StoreError};

use crate::disk::resolve_workspace;
use crate::{Error, Result, Runtime};

const MAX_DAYS: u32 = 3660;

/// The agents, tasks and prompt sizes of run `id`.
pub async fn outline(runtime: &Runtime, id: &str) -> Result<Outline> {
    let store = &runtime.services.store;
    let mut outline = store.view::<Outline>(&RunId::new(id)).await?;
    let run = store.find(id).await?;

    // The agents' own events do not say that the turn has stopped.
    for agent in outline.agents.values_mut() {
        let is_root = agent.instance.is_empty();
        if is_root {
            agent.status = run.status;
        } else if agent.status == Status::Running {
            agent.status = if run.status.is_final() { Status::Cancelled } else { run.status };
        }
    }
    Ok(outline)
}

/// What one run has done and cost.
pub async fn counts(runtime: &Runtime, id: &str) -> Result<Counts> {
    let tally = runtime.services.store.view(&RunId::new(id)).await?;
    let mut figures = Figures::default();
    figures.add(&tally, Grouping::System, Timestamp::UNIX_EPOCH, &TimeZone::UTC);
    Ok(figures.total.counts)
}

/// What was done in the last `days` days of `zone`, today included, in one workspace or in all.
pub async fn figures(
    runtime: &Runtime,
    workspace: Option<&Path>,
    by: Grouping,
    days: u32,
    zone: &TimeZone,
) -> Result<Figures> {
    let store = &runtime.services.store;
    let Some(since) = start_of_last_days(days, zone) else {
        return Err(Error::Input(format!("Choose from 1 to {MAX_DAYS} days.")));
    };
    let workspace = workspace.map(resolve_workspace).transpose()?;
    let selection = Selection { workspace, updated_since: Some(since), ..Selection::default() };

    let mut figures = Figures::default();
    for run in store.runs(selection, u64::MAX).await? {
        match store.view(&RunId::new(run.id)).await {
            Ok(tally) => figures.add(&tally, by, since, zone),
            // It has just been deleted.
            Err(StoreError::NoSuchRun(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(figures)
}

/// The midnight with which the last `days` days began. `None` if `days` is out of range.
fn start_of_last_days(days: u32, zone: &TimeZone) -> Option<Timestamp> {
    if !(1..=MAX_DAYS).contains(&days) {
        return None;
    }
    let today = zone.to_datetime(Timestamp::now()).date();
    let first_day = today.checked_sub((i64::from(days) - 1).days()).ok()?;
    zone.to_timestamp(first_day.into()).ok()
}
