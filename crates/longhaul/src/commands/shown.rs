//! Binds `longhaul answer` to the question that the terminal showed.
//!
//! Between the two, somebody may answer that question in the console, or a schedule may start a newer run. So each
//! workspace has a note in the home of the question that was last shown for it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use longhaul_core::public::Event;
use longhaul_engine::{Input, Runtime};

use super::Place;
use crate::view;

fn note_file(place: &Place) -> PathBuf {
    let workspace = dunce::canonicalize(&place.workspace).unwrap_or_else(|_| place.workspace.clone());
    let name = blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex();
    place.home.join("shown").join(&name[..16])
}

fn note_of(question: &Event) -> String {
    format!("{} {}", question.run, question.seq.unwrap_or_default())
}

/// Notes that the open questions of `run` are on the screen, of which an answer goes to the oldest.
pub(super) async fn note(place: &Place, runtime: &Runtime, run: &str) {
    let questions = runtime.questions(run).await.unwrap_or_default();
    let Some(oldest) = questions.first() else { return };
    // A full disk must not keep anybody from seeing a question.
    let _ = std::fs::create_dir_all(place.home.join("shown"));
    let _ = std::fs::write(note_file(place), note_of(oldest));
}

/// For when the user has moved on from the question.
pub(super) fn forget(place: &Place) {
    let _ = std::fs::remove_file(note_file(place));
}

/// Addresses an answer that names no question. If the question that was shown is no longer the one that would get it,
/// this shows the present one and fails. `is_run_named` is false if `run` was taken for being the latest.
pub(super) async fn bind(
    place: &Place,
    runtime: &Runtime,
    run: &str,
    is_run_named: bool,
    input: &mut Input,
) -> Result<()> {
    let Input::Answer { to: to @ None, .. } = input else { return Ok(()) };
    let questions = runtime.questions(run).await?;
    let Some(oldest) = questions.first() else { return Ok(()) };
    let shown = std::fs::read_to_string(note_file(place)).unwrap_or_default();
    let applies = !shown.is_empty() && (!is_run_named || shown.starts_with(run));
    if applies && shown != note_of(oldest) {
        note(place, runtime, run).await;
        bail!(
            "Nothing was answered, since the question is no longer the one that you were shown. \
             Run {run} now asks this, and the same command answers it:\n{}",
            view::transcript_entry(oldest).unwrap_or_default()
        );
    }
    *to = oldest.seq;
    Ok(())
}
