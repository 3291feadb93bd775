//! `stats`: what runs have cost and achieved.

use std::process::ExitCode;

use anyhow::Result;
use jiff::tz::TimeZone;
use longhaul_core::text;
use longhaul_core::views::{Grouping, Row};
use serde_json::json;

use super::Place;
use crate::view::{self, figures};

pub(super) async fn stats(place: &Place, by: &str, days: u32, here: bool) -> Result<ExitCode> {
    let grouping: Grouping = serde_json::from_value(json!(by))?;
    let found = place.runtime()?.figures(here.then_some(&place.workspace), grouping, days, &TimeZone::system()).await?;
    if place.json {
        view::print_json(&found)?;
    } else if found.rows.is_empty() {
        view::remark(&format!("No run has done anything in the last {}.", text::count(days.into(), "day")));
    } else {
        let total = Row { key: "total".to_owned(), ..found.total.clone() };
        let heading = [&*by.to_uppercase(), "COST", "TOKENS", "CACHED", "SUCCESS", "STEPS", "CALLS", "WASTED"];
        view::print_table(&heading, found.rows.iter().chain([&total]).map(cells).collect())?;
        if let unpriced @ 1.. = total.counts.unpriced_requests {
            view::remark(&format!("The cost leaves out {} with no known price.", text::count(unpriced, "request")));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn cells(Row { key, counts, cache_share, success_rate }: &Row) -> Vec<String> {
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let cost = match counts.unpriced_requests {
        0 => figures::cost(counts.usage.cost),
        all if all >= counts.usage.requests => figures::cost(None),
        _ => format!("over {}", figures::cost(counts.usage.cost)),
    };
    let success = success_rate.map_or("-".to_owned(), |rate| format!("{} of {}", percent(rate), counts.finished));
    let counted = [counts.steps, counts.calls, counts.wasted_calls].map(|count| count.to_string());
    [figures::model(key), cost, figures::tokens(counts.usage.tokens()), percent(*cache_share), success]
        .into_iter()
        .chain(counted)
        .collect()
}
