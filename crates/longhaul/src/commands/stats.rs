//! `stats`: what runs have cost and achieved.

use std::process::ExitCode;

use anyhow::Result;
use jiff::tz::TimeZone;
use longhaul_core::text;
use longhaul_core::views::{Grouping, Row};
use serde_json::json;

use crate::context::CliContext;
use crate::view::{self, humanize};

use longhaul_engine::admin;

pub(super) async fn stats(cli: &CliContext, by: &str, days: u32, here: bool) -> Result<ExitCode> {
    let grouping: Grouping = serde_json::from_value(json!(by))?;
    let workspace = cli.workspace_filter(!here);
    let stats = admin::figures(&cli.runtime()?, workspace, grouping, days, &TimeZone::system()).await?;
    if cli.json {
        view::print_json(&stats)?;
    } else if stats.rows.is_empty() {
        view::remark(&format!("No run has done anything in the last {}.", text::count(days.into(), "day")));
    } else {
        print_table(by, &stats.rows, &stats.total)?;
    }
    Ok(ExitCode::SUCCESS)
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
