//! Makes sure that `longhaul answer` goes to the question that the terminal showed.
//!
//! Between the two, somebody may answer that question in the console, or a schedule may start a newer run. So the
//! home has a file for each workspace, which names the question that was last shown for it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use longhaul_core::public::Event;
use longhaul_engine::{Input, Runtime, admin};

use crate::context::CliContext;
use crate::view;

fn file(cli: &CliContext) -> PathBuf {
    admin::shown_question_file(&cli.home, &cli.workspace)
}

fn question_id(question: &Event) -> String {
    format!("{} {}", question.run, question.seq.unwrap_or_default())
}

/// Records that the open questions of `run` are on the screen. An answer goes to the oldest.
pub(super) async fn remember(cli: &CliContext, runtime: &Runtime, run: &str) {
    let questions = runtime.questions(run).await.unwrap_or_default();
    let Some(oldest) = questions.first() else { return };
    // A full disk must not keep anybody from seeing a question.
    let file = file(cli);
    let _ = file.parent().map(std::fs::create_dir_all);
    let _ = std::fs::write(file, question_id(oldest));
}

/// For when the user has moved on from the question.
pub(super) fn forget(cli: &CliContext) {
    let _ = std::fs::remove_file(file(cli));
}

/// Addresses an answer that names no question to the run's oldest. If that is not the one that was shown, this shows
/// it and fails. `is_run_named` is false if `run` was chosen only for being the latest.
pub(super) async fn address_answer(
    cli: &CliContext,
    runtime: &Runtime,
    run: &str,
    is_run_named: bool,
    input: &mut Input,
) -> Result<()> {
    let Input::Answer { to: to @ None, .. } = input else { return Ok(()) };
    let questions = runtime.questions(run).await?;
    let Some(oldest) = questions.first() else { return Ok(()) };

    let shown = std::fs::read_to_string(file(cli)).unwrap_or_default();
    let is_relevant = !shown.is_empty() && (!is_run_named || shown.starts_with(run));
    if is_relevant && shown != question_id(oldest) {
        remember(cli, runtime, run).await;
        bail!(
            "Nothing was answered, since the question is no longer the one that you were shown. \
             Run {run} now asks this, and the same command answers it:\n{}",
            view::transcript_entry(oldest).unwrap_or_default()
        );
    }
    *to = oldest.seq;
    Ok(())
}
