//! The `job` tool.

use std::collections::BTreeMap;
use std::time::Duration;

use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::timeout_or;
use crate::{Context, Failure, Outcome, Plan};

const DEFAULT_WAIT: Duration = Duration::from_secs(600);
const MAX_LISTED_CHARACTERS: usize = 300;

/// Wait for a background job, peek at its output, or stop it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct JobCall {
    id: String,
    action: Action,
    /// Seconds to wait.
    timeout: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Wait,
    Peek,
    Stop,
    // For translated calls, and not worth a place in every prompt.
    #[schemars(skip)]
    List,
}

pub(super) fn job(JobCall { id, action, timeout }: JobCall, context: &Context<'_>) -> Result<Plan, Failure> {
    if matches!(action, Action::List) {
        return Ok(Plan::done(Outcome::text(list(context.live_jobs))));
    }
    if !context.live_jobs.contains_key(&id) {
        let live: Vec<&str> = context.live_jobs.keys().map(String::as_str).collect();
        return Err(Failure(format!(
            "No job {id} is running; if it ended, its output is above. Running: [{}]",
            live.join(", ")
        )));
    }

    let jobs = context.jobs.clone();
    let patience = timeout_or(timeout, DEFAULT_WAIT)?;
    let room = context.room;
    Ok(Plan::read(async move {
        match action {
            Action::Wait => {
                let _ = tokio::time::timeout(patience, jobs.wait(&id, &mut None)).await;
            }
            Action::Stop => jobs.stop(&id).await,
            Action::Peek | Action::List => {}
        }
        match jobs.collect(&id).await {
            Some(ended) => Ok(ended),
            None => Ok(jobs.peek(&id, room)),
        }
    }))
}

fn list(live_jobs: &BTreeMap<String, String>) -> String {
    if live_jobs.is_empty() {
        return "No job is running.".to_owned();
    }
    let mut lines = String::new();
    for (id, command) in live_jobs {
        lines.push_str(&format!("{id}: {}\n", text::brief(command, MAX_LISTED_CHARACTERS)));
    }
    lines
}
