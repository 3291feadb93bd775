//! What an agent is told of the others. None of it grows with their number.

use serde_json::{Value, json};

use super::{AgentState, AgentTree, Delegate, Entry, Step};
use crate::event::{Seq, Tie};
use crate::ids::AgentKey;
use crate::templates::template;
use crate::text;

const MAX_CHILDREN_LISTED: usize = 8;
const MAX_DIGEST_TOKENS: u64 = 1_200;
/// How much is shown of the task of an agent above, and of any other agent's.
const MAX_ANCESTOR_TASK_CHARACTERS: usize = 400;
pub(super) const MAX_TASK_CHARACTERS: usize = 120;
/// A memory has room for at least this many of its longest texts.
const MIN_TEXTS_IN_MEMORY: u64 = 6;

/// The agents above, beside and below agent `key`, and a digest of the blackboard. It is empty for an agent that is
/// alone.
pub(crate) fn surroundings(tree: &AgentTree, key: &AgentKey) -> String {
    let assignment = tree.delegates.get(key).map(|delegate| &delegate.assignment);
    let siblings = assignment.map(|assignment| describe_children(tree, &assignment.parent, key));
    let is_isolated = assignment.is_some_and(|assignment| assignment.isolated);
    let digest = if is_isolated { String::new() } else { tree.blackboard.digest(MAX_DIGEST_TOKENS) };

    let values = json!({
        "name": tree.name(key),
        "ancestors": ancestors(tree, key),
        "siblings": siblings,
        "children": describe_children(tree, key, key),
        "digest": digest,
    });
    template("surroundings", &values)
}

/// The name and the task of each agent above `key`, from the root down.
fn ancestors<'a>(tree: &'a AgentTree, key: &AgentKey) -> Vec<(&'a str, String)> {
    let mut ancestors = Vec::new();
    for ancestor in tree.lineage(key).skip(1) {
        let task = text::brief(ancestor.assignment.title(), MAX_ANCESTOR_TASK_CHARACTERS);
        ancestors.push((ancestor.name.as_str(), task));
    }
    if !key.is_root() {
        ancestors.push((tree.root_name.as_str(), "what the user asked".to_owned()));
    }
    ancestors.reverse();
    ancestors
}

/// The template's values for the children of `parent`, other than the `reader` itself.
fn describe_children(tree: &AgentTree, parent: &AgentKey, reader: &AgentKey) -> Value {
    let mut live = Vec::new();
    let mut unlisted: usize = 0;
    for (key, child) in tree.children(parent) {
        let is_live = child.state.is_at_work() || child.assignment.tie == Tie::Member;
        if key == reader || !is_live {
            continue;
        }
        if live.len() < MAX_CHILDREN_LISTED {
            live.push(describe_child(key, child));
        } else {
            unlisted += 1;
        }
    }

    let parent = tree.agent(parent);
    json!({
        "live": live,
        "more": unlisted,
        "finished": parent.map(|parent| &parent.finished_children),
        "count": parent.map(|parent| parent.finished_count),
    })
}

fn describe_child(key: &AgentKey, child: &Delegate) -> String {
    let id = if child.assignment.tie == Tie::Fork { format!(" {key}") } else { String::new() };
    let activity = if child.state.is_at_work() { "at work" } else { "idle" };
    let task = text::brief(child.assignment.title(), MAX_TASK_CHARACTERS);
    format!("{}{id}, {activity}: {task}", child.name)
}

/// What `agent` knows, as text that another can start from: its checkpoint, then as many of its latest steps as fit.
pub fn memory(name: &str, agent: &AgentState, room: u64) -> String {
    let checkpoint = text::head(agent.last_checkpoint(), room / 2);
    let mut left = room.saturating_sub(text::tokens(checkpoint));

    let mut steps = Vec::new();
    for entry in agent.window.entries.iter().rev() {
        let Some(described) = describe_entry(entry, room / MIN_TEXTS_IN_MEMORY) else { continue };
        let tokens = text::tokens(&described);
        if tokens > left {
            break;
        }
        left -= tokens;
        steps.push(described);
    }
    steps.reverse();

    template("memory", &json!({"name": name, "checkpoint": checkpoint, "steps": steps}))
}

/// Each text in the entry is clipped to `room` tokens. The working set is left out: the other agent can read the files.
fn describe_entry(entry: &Entry, room: u64) -> Option<String> {
    match entry {
        Entry::Said { seq, text } | Entry::Note { seq, text } => {
            Some(format!("It was told: {}", clip(text, room, *seq)))
        }
        Entry::Attached { seq, text, .. } => Some(format!("It was shown attached files: {}", clip(text, room, *seq))),
        Entry::Step(step) => Some(describe_step(step, room)),
        Entry::WorkingSet { .. } => None,
    }
}

fn describe_step(step: &Step, room: u64) -> String {
    let mut lines = Vec::new();
    if !step.reply.text.is_empty() {
        lines.push(format!("It said: {}", clip(&step.reply.text, room, step.seq)));
    }
    for (call, progress) in step.reply.calls.iter().zip(&step.calls) {
        let Some(result) = &progress.result else { continue };
        let arguments = clip(&json!(call.arguments).to_string(), room, step.seq);
        lines.push(format!("It called {} {arguments}\n{}", call.name, clip(&result.text, room, result.seq)));
    }
    lines.join("\n")
}

fn clip(whole: &str, room: u64, stored_at: Seq) -> String {
    text::clip(whole, room, &stored_at.to_string()).into_owned()
}
