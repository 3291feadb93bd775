//! Figures and outlines of runs.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use longhaul_core::event::Status;
use longhaul_core::views::{Counts, Figures, Grouping, Outline};
use longhaul_store::{Selection, StoreError};

use crate::admin::select;
use crate::{Error, Result, Runtime};

const MAX_DAYS: u32 = 3660;

pub async fn outline(runtime: &Runtime, id: &str) -> Result<Outline> {
    let (mut outline, run) =
        (runtime.services.store.view::<Outline>(id).await?, runtime.services.store.find(id).await?);
    // Their own events do not say that the turn has stopped.
    for worker in
        outline.agents.values_mut().filter(|worker| worker.status == Status::Running || worker.instance.is_empty())
    {
        worker.status =
            if run.status.is_final() && !worker.instance.is_empty() { Status::Cancelled } else { run.status };
    }
    Ok(outline)
}

/// What one run has done and cost.
pub async fn counts(runtime: &Runtime, id: &str) -> Result<Counts> {
    let mut figures = Figures::default();
    figures.add(&runtime.services.store.view(id).await?, Grouping::System, Timestamp::UNIX_EPOCH, &TimeZone::UTC);
    Ok(figures.total.counts)
}

/// What was done in the last `days` days of `zone`, today included, in one workspace or in all.
pub async fn figures(
    runtime: &Runtime,
    workspace: Option<&std::path::Path>,
    by: Grouping,
    days: u32,
    zone: &TimeZone,
) -> Result<Figures> {
    let first_day = || zone.to_datetime(Timestamp::now()).date().checked_sub((i64::from(days) - 1).days()).ok();
    let start = || zone.to_timestamp(first_day()?.into()).ok();
    let since = (1..=MAX_DAYS).contains(&days).then(start).flatten();
    let since = since.ok_or_else(|| Error::Input(format!("Choose from 1 to {MAX_DAYS} days.")))?;
    let selection = Selection {
        workspace: workspace.map(crate::disk::resolved).transpose()?,
        updated_since: Some(since),
        ..Selection::default()
    };
    let mut figures = Figures::default();
    for run in select(runtime, selection, u64::MAX).await? {
        match runtime.services.store.view(&run.id).await {
            Err(StoreError::NoSuchRun(_)) => {}
            tally => figures.add(&tally?, by, since, zone),
        }
    }
    Ok(figures)
}
