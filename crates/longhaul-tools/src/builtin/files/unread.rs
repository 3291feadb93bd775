//! Keeps an agent from replacing what it has not read.

use longhaul_core::text::page::{START, Span};

use super::{fingerprint, read};
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Plan};

/// Kept back from a page of an unread file, for the words around it.
const MESSAGE_TOKENS: u64 = 160;

/// Fails if the file at `target`, which now has this `hash`, is not as the agent last saw it.
pub(super) fn refuse_stale(context: &Context<'_>, target: &WorkspacePath, hash: &str) -> Result<(), Failure> {
    let name = &target.name;
    if context.seen.get(name).is_some_and(|seen| seen.hash != hash) {
        return Err(Failure(format!("Not done: {name} has changed since you last read it. Read it again first.")));
    }
    Ok(())
}

/// `None` if the agent may replace `target`, because it has read all that is there. Otherwise, the plan to run instead.
pub(crate) fn refuse_unread(context: &Context<'_>, target: &WorkspacePath) -> Result<Option<Plan>, Failure> {
    let Ok(metadata) = context.workspace.handle().metadata(&target.path) else { return Ok(None) };
    if metadata.is_dir() {
        return Err(Failure(format!("{} is a folder; list_files shows what is in it.", target.name)));
    }
    if metadata.is_file() && metadata.len() == 0 {
        return Ok(None);
    }
    let Some(seen) = context.seen.get(&target.name) else { return Ok(Some(show_unread(context, target))) };
    if let Some(hash) = fingerprint::of_path(context.workspace, target)? {
        refuse_stale(context, target, &hash)?;
    }
    if seen.unread.is_empty() {
        return Ok(None);
    }
    Ok(Some(show_unread(context, target)))
}

/// A refusal that shows the next part of `target` which the agent has not read, so that it costs no further step.
pub(super) fn show_unread(context: &Context<'_>, target: &WorkspacePath) -> Plan {
    let name = target.name.clone();
    let next_gap = context.seen.get(&name).and_then(|seen| seen.unread.first());
    let start = next_gap.map_or(START, |gap| gap.start);
    let span = Span { offset: Some(start.line), column: Some(start.column), limit: None };
    let reading = read::one_file(context, &name, span, context.room.saturating_sub(MESSAGE_TOKENS));
    let mut seen = context.seen.clone();
    Plan::read(async move {
        let mut outcome = reading.await.map_err(|Failure(problem)| {
            Failure(format!(
                "Nothing was changed, since you have not read {name}, and cannot: {problem} Choose another name. \
                 If it is meant to be lost, delete it first."
            ))
        })?;
        for effect in &outcome.effects {
            seen.observe(effect);
        }

        let advice = if seen.get(&name).is_some_and(|file| file.unread.is_empty()) {
            "Now make the change to fit that text."
        } else {
            "That is not all of it. Change a part with edit_file, or read the rest before you replace it. \
             If all of it is meant to be lost, delete it first."
        };
        let opening = if start == START {
            format!("Nothing was changed, since you had not read {name}. It holds:")
        } else {
            format!("Nothing was changed, since you had read only part of {name}. It goes on:")
        };
        outcome.text = format!("{opening}\n{}\n{advice}", outcome.text);
        outcome.is_error = true;
        Ok(outcome)
    })
}
