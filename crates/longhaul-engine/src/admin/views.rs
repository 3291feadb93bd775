//! Figures, bills and outlines of runs.

use std::path::Path;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use longhaul_core::event::Status;
use longhaul_core::ids::RunId;
use longhaul_core::views::{Bill, Counts, Figures, Grouping, Outline};
use longhaul_store::{Selection, Store, StoreError};

use super::outline::current_outline;
use crate::disk::resolve_workspace;
use crate::{Error, Result, Runtime};

const MAX_DAYS: u32 = 3660;

/// The agents, tasks and prompt sizes of run `id`.
pub async fn outline(runtime: &Runtime, id: &str) -> Result<Outline> {
    let store = &runtime.services.store;
    let mut outline = current_outline(store, &RunId::new(id)).await?;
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
    let figures = run_figures(runtime, id, Grouping::System, &TimeZone::UTC).await?;
    Ok(figures.total.counts)
}

/// All that was done in run `id`. Days are those of `zone`.
pub async fn run_figures(runtime: &Runtime, id: &str, by: Grouping, zone: &TimeZone) -> Result<Figures> {
    let tally = runtime.services.store.view(&RunId::new(id)).await?;
    let mut figures = Figures::default();
    figures.add(&tally, by, Timestamp::UNIX_EPOCH, zone);
    Ok(figures)
}

/// What was done in the last `days` days of `zone`, today included, in one workspace or in all. Deleted runs
/// count too.
pub async fn figures(
    runtime: &Runtime,
    workspace: Option<&Path>,
    by: Grouping,
    days: u32,
    zone: &TimeZone,
) -> Result<Figures> {
    let since = start_of_period(days, zone)?;
    let workspace = workspace.map(resolve_workspace).transpose()?;

    let mut figures = Figures::default();
    for tally in runtime.services.store.tallies(workspace, since).await? {
        figures.add(&tally, by, since, zone);
    }
    Ok(figures)
}

/// Adds to each of `bills` the requests that [`run_figures`] counts.
pub async fn add_run_to_bills(runtime: &Runtime, id: &str, bills: &mut [Bill]) -> Result<()> {
    Ok(bill_run(&runtime.services.store, &RunId::new(id), Timestamp::UNIX_EPOCH, bills).await?)
}

/// Adds to each of `bills` the requests that [`figures`] counts, but for those of deleted runs.
pub async fn add_to_bills(
    runtime: &Runtime,
    workspace: Option<&Path>,
    days: u32,
    zone: &TimeZone,
    bills: &mut [Bill],
) -> Result<()> {
    let store = &runtime.services.store;
    let since = start_of_period(days, zone)?;
    let workspace = workspace.map(resolve_workspace).transpose()?;
    let selection = Selection { workspace, updated_since: Some(since), ..Selection::default() };
    for run in store.runs(selection, u64::MAX).await? {
        match bill_run(store, &RunId::new(run.id), since, bills).await {
            Ok(()) => {}
            // It has just been deleted.
            Err(StoreError::NoSuchRun(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// A price may depend on the size of each prompt, which no stored view keeps, so this reads the whole journal.
async fn bill_run(store: &Store, id: &RunId, since: Timestamp, bills: &mut [Bill]) -> Result<(), StoreError> {
    if bills.is_empty() {
        return Ok(());
    }
    let mut own_bills: Vec<Bill> = bills.iter().map(Bill::emptied).collect();
    let mut after = 0;
    loop {
        let page = store.read(id, after).await?;
        let Some(last) = page.last() else { break };
        after = last.seq;
        for bill in &mut own_bills {
            for record in &page {
                bill.apply(record, since);
            }
        }
    }

    for (bill, own) in bills.iter_mut().zip(&own_bills) {
        bill.add(own);
    }
    Ok(())
}

fn start_of_period(days: u32, zone: &TimeZone) -> Result<Timestamp> {
    start_of_last_days(days, zone).ok_or_else(|| Error::Input(format!("Choose from 1 to {MAX_DAYS} days.")))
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
