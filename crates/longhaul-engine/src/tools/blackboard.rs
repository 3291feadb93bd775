//! Writing to the run's blackboard, and reading it.

use longhaul_core::event::{Artifact, Event, NoteKind, Recovery, Wait};
use longhaul_core::state::AgentRef;
use longhaul_core::system::check_artifact_name;
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_tools::{Access, Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, check_length, non_blank, to_failure};
use crate::history::artifacts;

const MAX_NOTE_TOKENS: u64 = 2_000;
const MAX_DIGEST_TOKENS: u64 = 4_000;
/// Kept back for the line on how to get more.
const MARGIN_TOKENS: u64 = 60;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![
        ToolEntry::new("post_note", post_note),
        ToolEntry::new("read_notes", read_notes),
        ToolEntry::new("save_artifact", save_artifact),
        ToolEntry::new("read_artifact", read_artifact),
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

fn post_note(PostNote { kind, text }: PostNote, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let posted = Event::Posted { kind, text: check_length("note", text, MAX_NOTE_TOKENS)? };
    Ok(PlannedCall::record(vec![(call.agent.key.clone(), posted)], "Posted."))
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

fn read_notes(_: ReadNotes, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    refuse_if_isolated(call.agent)?;
    let mut digest = call.agent.run.tree.blackboard.digest(MAX_DIGEST_TOKENS.min(call.room / 2));
    if digest.trim().is_empty() {
        digest = "The blackboard is empty.".to_owned();
    }
    Ok(PlannedCall::read(async { Ok(Outcome::text(digest)) }))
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

fn save_artifact(
    SaveArtifact { name, content, path }: SaveArtifact,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    check_artifact_name(&name).map_err(|problem| Failure(format!("Not saved: {problem}.")))?;
    let content = match (non_blank(content), non_blank(path)) {
        (Some(content), None) => call.run_context.config.mask(content).into_bytes(),
        (None, Some(path)) => call.workspace()?.read_bytes(&path)?,
        _ => return Err(Failure("Give either `content` or `path`.".to_owned())),
    };
    artifacts::check_room(&call.agent.run.tree, &name, content.len())
        .map_err(|limits| Failure(format!("Not saved: {limits}. Leave it as a file.")))?;

    let events = vec![(call.agent.key.clone(), Event::Saved(Artifact::new(&name, &content)))];
    let wait = Wait::Nothing { result: format!("Saved {name}, {} bytes.", content.len()) };
    let result = CallResult { events, content: Some(content), ..CallResult::default() };
    Ok(PlannedCall::new(Access::Read, Recovery::Await { wait }, async { Ok(result) }))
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

fn read_artifact(
    ReadArtifact { name, offset, column }: ReadArtifact,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    refuse_if_isolated(call.agent)?;
    let saved = &call.agent.run.tree.blackboard.artifacts;
    let Some((_, artifact)) = saved.get(&name) else {
        let mut message = format!("There is no artifact {name}.");
        if let Some(nearest) = text::nearest(&name, saved.keys().map(String::as_str)) {
            message += &format!(" The nearest is {nearest}.");
        }
        return Err(Failure(message));
    };

    let store = call.services.store.clone();
    let run = call.run.clone();
    let blob = artifact.blob.clone();
    let room = call.room.saturating_sub(MARGIN_TOKENS);
    Ok(PlannedCall::read(async move {
        let bytes = store.blob(&run, &blob).await.map_err(to_failure)?;
        let (content, _) = text::decode(&bytes);
        if content.contains('\0') {
            return Err(Failure(format!("{name} is not text.")));
        }
        Ok(Outcome::text(page(&content, Span { offset, limit: None, column }, room)))
    }))
}
