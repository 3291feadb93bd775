//! Writing to the run's blackboard, and reading it.

use longhaul_core::event::{Artifact, Event, NoteKind, Recovery, Wait};
use longhaul_core::state::AgentRef;
use longhaul_core::system::check_artifact_name;
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_tools::{Access, Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, failure, given, worded};
use crate::history::artifacts;

const NOTE_TOKENS: u64 = 2_000;
const DIGEST_TOKENS: u64 = 4_000;
/// Kept back for the line on how to get more.
const MARGIN_TOKENS: u64 = 60;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![
        ToolEntry::new("post_note", post),
        ToolEntry::new("read_notes", notes),
        ToolEntry::new("save_artifact", save),
        ToolEntry::new("read_artifact", read),
    ]
}

/// Put a short note on the blackboard, for this run's other agents.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PostNote {
    kind: NoteKind,
    /// A sentence or two. For a fact, name its source.
    text: String,
}

fn post(PostNote { kind, text }: PostNote, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let posted = Event::Posted { kind, text: worded("note", text, NOTE_TOKENS)? };
    Ok(PlannedCall::record(vec![(call.agent.key.to_owned(), posted)], "Posted."))
}

fn refuse_if_isolated(agent: AgentRef<'_>) -> Result<(), Failure> {
    if agent.assignment().is_some_and(|assignment| assignment.isolated) {
        return Err(Failure("Your attempt is independent, so you cannot see what others have found.".to_owned()));
    }
    Ok(())
}

/// See the latest notes and artifacts on the blackboard.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadNotes {}

fn notes(_: ReadNotes, &CallContext { agent, room, .. }: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    refuse_if_isolated(agent)?;
    let digest = given(Some(agent.run.tree.blackboard.digest(DIGEST_TOKENS.min(room / 2))));
    Ok(PlannedCall::read(async { Ok(Outcome::text(digest.unwrap_or_else(|| "The blackboard is empty.".to_owned()))) }))
}

/// Store a deliverable with the run, for the user and other agents. The same name again makes a new version.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SaveArtifact {
    /// Like design.md.
    name: String,
    content: Option<String>,
    /// Or the file to copy.
    path: Option<String>,
}

fn save(SaveArtifact { name, content, path }: SaveArtifact, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    check_artifact_name(&name).map_err(|problem| Failure(format!("Not saved: {problem}.")))?;
    let content = match (given(content), given(path)) {
        (Some(content), None) => call.run_context.config.mask(content).into_bytes(),
        (None, Some(path)) => call.builtin.as_ref().map_err(Clone::clone)?.workspace.read_bytes(&path)?,
        _ => return Err(Failure("Give either `content` or `path`.".to_owned())),
    };
    artifacts::check_room(&call.agent.run.tree, &name, content.len())
        .map_err(|limits| Failure(format!("Not saved: {limits}. Leave it as a file.")))?;
    let events = vec![(call.agent.key.to_owned(), Event::Saved(Artifact::new(&name, &content)))];
    let wait = Wait::Nothing { result: format!("Saved {name}, {} bytes.", content.len()) };
    Ok(PlannedCall::new(Access::Read, Recovery::Await { wait }, async {
        Ok(CallResult { events, content: Some(content), ..CallResult::default() })
    }))
}

/// Read the latest version of an artifact.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadArtifact {
    name: String,
    /// First line.
    offset: Option<usize>,
    column: Option<usize>,
}

fn read(ReadArtifact { name, offset, column }: ReadArtifact, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    refuse_if_isolated(call.agent)?;
    let saved = &call.agent.run.tree.blackboard.artifacts;
    let Some((_, artifact)) = saved.get(&name) else {
        let hint =
            text::nearest(&name, saved.keys().map(String::as_str)).map(|nearest| format!(" The nearest is {nearest}."));
        return Err(Failure(format!("There is no artifact {name}.{}", hint.unwrap_or_default())));
    };
    let (store, run, blob) = (call.services.store.clone(), call.run.to_owned(), artifact.blob.clone());
    let room = call.room.saturating_sub(MARGIN_TOKENS);
    Ok(PlannedCall::read(async move {
        let bytes = store.blob(&run, &blob).await.map_err(failure)?;
        let whole = text::decode(&bytes).0;
        if whole.contains('\0') {
            return Err(Failure(format!("{name} is not text.")));
        }
        Ok(Outcome::text(page(&whole, Span { offset, limit: None, column }, room)))
    }))
}
