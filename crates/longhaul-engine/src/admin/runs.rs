//! What the command line and the server need of runs, beyond what programs do.

use std::path::{Path, PathBuf};
use std::time::Duration;

use longhaul_core::event::Seq;
use longhaul_core::ids::{AgentKey, RunId};
use longhaul_core::message::Arguments;
use longhaul_core::public;
use longhaul_core::system::System;
use longhaul_store::{Interest, RunSummary, Selection};

use crate::disk::workspace_key;
use crate::history::rewind;
use crate::run::context::RunContext;
use crate::{Drive, Error, Input, Result, Runtime};

const BACKGROUND_POLL: Duration = Duration::from_millis(100);

/// Leaves the deltas out of the drives of runs that workers drive, so that only watched runs send theirs.
pub fn without_relayed_deltas(runtime: Runtime) -> Runtime {
    Runtime { follow_interest: Interest::Events, ..runtime }
}

/// Starts a run under a given id, for a caller that needs the id before the run exists.
pub async fn start_with_id(
    runtime: &Runtime,
    id: String,
    workspace: &Path,
    task: &str,
    flags: &[String],
) -> Result<Drive> {
    let Some(id) = RunId::parse(&id) else {
        return Err(Error::Input(format!("`{id}` is not a run's id.")));
    };
    let run_context = RunContext::prepare(&runtime.services.home, workspace, flags)?;
    runtime.start_prepared(&id, run_context, task).await
}

/// Leaves an answer for whoever drives run `id`, now or next.
pub async fn post_answer(runtime: &Runtime, id: &str, answer: Input) -> Result<()> {
    runtime.post_input(&RunId::new(id), answer, &mut Vec::new()).await
}

/// The `KEY=VALUE` flags that stay with run `id`, oldest first.
pub async fn flags(runtime: &Runtime, id: &str) -> Result<Vec<String>> {
    let state = runtime.services.store.load(&RunId::new(id)).await?.state;
    Ok(state.setup.flags.concat())
}

/// The system that run `id` works with.
pub async fn system(runtime: &Runtime, id: &str) -> Result<System> {
    let state = runtime.services.store.load(&RunId::new(id)).await?.state;
    Ok(state.setup.system)
}

/// The runs in `selection`, newest first. Its workspace is a resolved path, which need not exist any more.
pub async fn select_runs(runtime: &Runtime, selection: Selection, most: u64) -> Result<Vec<RunSummary>> {
    Ok(runtime.services.store.runs(selection, most).await?)
}

/// The tool and the arguments of the call that `question` is about, as the model wrote them.
pub async fn call_asked_about(runtime: &Runtime, question: &public::Event) -> Result<Option<(String, Arguments)>> {
    // Its agent has gone on to other calls.
    if matches!(question.kind, public::Kind::Question { aside: true, .. }) {
        return Ok(None);
    }
    let tree = runtime.services.store.load(&RunId::new(&question.run)).await?.state.tree;
    // An event of the root has no instance, and the root's key is empty.
    let key = AgentKey::new(question.instance.clone().unwrap_or_default());
    let Some(agent) = tree.agent(&key) else { return Ok(None) };
    let Some((step, index)) = agent.window.open_call() else { return Ok(None) };

    let call = &step.reply.calls[index];
    Ok(Some((call.name.clone(), call.arguments.clone())))
}

/// The text that the call which started at event `seq` replaces. It is `Some(None)` if the file is new, and `None`
/// if the call writes no single file, if no snapshot has the text, or if that holds a key.
pub async fn replaced_text(runtime: &Runtime, id: &str, seq: Seq) -> Result<Option<Option<String>>> {
    rewind::replaced_text(&runtime.services, &RunId::new(id), seq).await
}

/// What a file tool has changed between its events `started` and `finished`, as a unified diff. It is empty for any
/// other tool, and without snapshots.
pub async fn diff_of_call(runtime: &Runtime, id: &str, started: Seq, finished: Seq) -> Result<String> {
    rewind::diff_of_call(&runtime.services, &RunId::new(id), started, finished).await
}

/// The ids of the runs that agents have started, and that this process still drives.
pub fn background_runs(runtime: &Runtime) -> Vec<String> {
    runtime.services.background.ids().into_iter().map(String::from).collect()
}

/// Waits until the [`background_runs`] have ended or stopped. A program that exits sooner leaves them `interrupted`.
pub async fn finish_background_runs(runtime: &Runtime) {
    while !background_runs(runtime).is_empty() {
        tokio::time::sleep(BACKGROUND_POLL).await;
    }
}

/// The file that names the question which the terminal last showed for `workspace`.
pub fn shown_question_file(home: &Path, workspace: &Path) -> PathBuf {
    let workspace = longhaul_tools::real_path(workspace).unwrap_or_else(|_| workspace.to_owned());
    home.join("shown").join(workspace_key(&workspace))
}
