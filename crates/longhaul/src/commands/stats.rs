//! `stats`: what runs have cost and achieved.

use std::process::ExitCode;

use anyhow::Result;
use jiff::tz::TimeZone;
use longhaul_core::text;
use longhaul_core::views::{Bill, Counts, Figures, Grouping, Row};
use longhaul_engine::admin;
use serde_json::json;

use crate::args::StatsFlags;
use crate::context::CliContext;
use crate::view::{self, humanize};

const ASSUMPTION: &str = "This assumes the same steps, tokens and cache hits. Another model would work, and count \
                          tokens, differently.";

pub(super) async fn stats(cli: &CliContext, flags: StatsFlags) -> Result<ExitCode> {
    // The figures alone need no settings, so a fault in those must not keep them from the user.
    let mut bills = Vec::new();
    if !flags.price_as.is_empty() {
        bills = admin::empty_bills(cli.config(&[])?, &flags.price_as)?;
    }
    let figures = gather(cli, &flags, &mut bills).await?;

    if cli.json {
        print_json(&figures, &bills)?;
    } else if !figures.rows.is_empty() {
        print_table(&flags.by, &figures.rows, &figures.total)?;
        if !bills.is_empty() {
            print_bills(&bills, &figures.total.counts)?;
        }
    } else if flags.run.is_some() {
        view::remark("That run has not done anything yet.");
    } else {
        view::remark(&format!("No run has done anything in the last {}.", text::count(flags.days.into(), "day")));
    }
    Ok(ExitCode::SUCCESS)
}

/// The figures of the runs that `flags` choose. The same requests are added to `bills`.
async fn gather(cli: &CliContext, flags: &StatsFlags, bills: &mut [Bill]) -> Result<Figures> {
    let grouping: Grouping = serde_json::from_value(json!(flags.by))?;
    let runtime = cli.runtime()?;
    let zone = TimeZone::system();

    // The bills come second, so that a run at work cannot make them seem to lack requests.
    if flags.run.is_some() {
        let run = cli.find_run(&runtime, flags.run.as_deref()).await?;
        let figures = admin::run_figures(&runtime, &run.id, grouping, &zone).await?;
        admin::add_run_to_bills(&runtime, &run.id, bills).await?;
        return Ok(figures);
    }
    let workspace = cli.workspace_filter(!flags.here);
    let figures = admin::figures(&runtime, workspace, grouping, flags.days, &zone).await?;
    admin::add_to_bills(&runtime, workspace, flags.days, &zone, bills).await?;
    Ok(figures)
}

fn print_json(figures: &Figures, bills: &[Bill]) -> Result<()> {
    let mut value = json!(figures);
    if !bills.is_empty() {
        value["priced_as"] = json!(bills);
        value["assumption"] = json!(ASSUMPTION);
    }
    view::print_json(&value)
}

fn print_table(by: &str, rows: &[Row], total: &Row) -> Result<()> {
    let first_title = by.to_uppercase();
    let heading = [first_title.as_str(), "COST", "TOKENS", "CACHED", "SUCCESS", "STEPS", "CALLS", "WASTED"];
    let mut table: Vec<Vec<String>> = rows.iter().map(|row| table_row(&row.key, row)).collect();
    table.push(table_row("total", total));
    view::print_table(&heading, table)?;

    let unpriced = total.counts.unpriced_requests;
    if unpriced > 0 {
        view::remark(&format!("The cost leaves out {} with no known price.", text::count(unpriced, "request")));
    }
    Ok(())
}

fn table_row(name: &str, row: &Row) -> Vec<String> {
    let counts = &row.counts;
    let cost = match counts.unpriced_requests {
        0 => humanize::cost(counts.usage.cost),
        unpriced if unpriced >= counts.usage.requests => humanize::cost(None),
        _ => format!("over {}", humanize::cost(counts.usage.cost)),
    };
    let success = match row.success_rate {
        Some(rate) => format!("{} of {}", humanize::percent(rate), counts.finished),
        None => "-".to_owned(),
    };
    vec![
        humanize::model(name),
        cost,
        humanize::tokens(counts.usage.tokens()),
        humanize::percent(row.cache_share),
        success,
        counts.steps.to_string(),
        counts.calls.to_string(),
        counts.wasted_calls.to_string(),
    ]
}

fn print_bills(bills: &[Bill], actual: &Counts) -> Result<()> {
    let rows = bills.iter().map(bill_row).collect();
    view::print_line("")?;
    view::print_table(&["PRICED AS", "COST", "OF ACTUAL", "WINDOW"], rows)?;

    // These go with the figures, wherever those are sent.
    view::print_line(&format!("\n{ASSUMPTION}"))?;
    let repriced = bills.first().map_or(0, |bill| bill.actual.requests);
    if repriced < actual.usage.requests {
        let deleted = text::count(actual.usage.requests - repriced, "request");
        view::print_line(&format!("It leaves out {deleted} of deleted runs, which cannot be priced again."))?;
    }
    if actual.usage.cached_tokens == 0 && actual.usage.requests > 1 {
        view::print_line("No cache hit was recorded, so none is assumed. With a cache, it would cost less.")?;
    }
    for bill in bills.iter().filter(|bill| bill.oversized_requests > 0) {
        let warning = format!(
            "{} would not have fitted the window of {}. The largest had {} tokens.",
            text::count(bill.oversized_requests, "prompt"),
            humanize::model(&bill.model),
            humanize::tokens(bill.largest_prompt)
        );
        view::print_line(&view::sanitize(&warning))?;
    }
    Ok(())
}

fn bill_row(bill: &Bill) -> Vec<String> {
    let share = match (bill.usage.cost, bill.actual.cost) {
        (Some(cost), Some(paid)) if paid > 0.0 => humanize::percent(cost / paid),
        _ => "-".to_owned(),
    };
    let window = match bill.context_window {
        Some(window) => humanize::tokens(window),
        None => "unknown".to_owned(),
    };
    vec![humanize::model(&bill.model), humanize::cost(bill.usage.cost), share, window]
}
