//! What an agent is told of the others. None of it grows with their number.

use serde_json::json;

use crate::event::Tie;
use crate::ids::ROOT;
use crate::state::{AgentState, AgentTree, Delegate, Entry};
use crate::templates::template;
use crate::text;

const MAX_LISTED: usize = 8;
const DIGEST_TOKENS: u64 = 1_200;
const ANCESTOR_CHARACTERS: usize = 400;
pub(crate) const TASK_CHARACTERS: usize = 120;

/// Agent `key`'s place in the call graph, and a digest of the blackboard. It is empty for an agent that is alone.
pub(crate) fn surroundings(tree: &AgentTree, key: &str) -> String {
    let assignment = tree.delegates.get(key).map(|delegate| &delegate.assignment);
    let describe = |(key, delegate): (&str, &Delegate)| {
        let state = if delegate.state.is_at_work() { "at work" } else { "idle" };
        let id = if delegate.assignment.tie == Tie::Fork { format!(" {key}") } else { String::new() };
        format!("{}{id}, {state}: {}", delegate.name, text::brief(delegate.assignment.title(), TASK_CHARACTERS))
    };
    let family = |parent: &str| {
        let is_shown = |child: &Delegate| child.state.is_at_work() || child.assignment.tie == Tie::Member;
        let live = Vec::from_iter(tree.children(parent).filter(|(other, child)| *other != key && is_shown(child)));
        let (finished, count) =
            tree.agent(parent).map(|parent| (&parent.finished_children, parent.finished_count)).unzip();
        json!({
            "live": Vec::from_iter(live.iter().copied().take(MAX_LISTED).map(describe)),
            "more": live.len().saturating_sub(MAX_LISTED),
            "finished": finished,
            "count": count,
        })
    };
    let above = tree
        .lineage(key)
        .skip(1)
        .map(|above| (&above.name, text::brief(above.assignment.title(), ANCESTOR_CHARACTERS)));
    let mut ancestors: Vec<_> = above.collect();
    ancestors.extend((key != ROOT).then(|| (&tree.root_name, "what the user asked".to_owned())));
    ancestors.reverse();
    let is_isolated = assignment.is_some_and(|assignment| assignment.isolated);
    template(
        "surroundings",
        &json!({
            "name": tree.name(key),
            "ancestors": ancestors,
            "siblings": assignment.map(|assignment| family(&assignment.parent)),
            "children": family(key),
            "digest": if is_isolated { String::new() } else { tree.blackboard.digest(DIGEST_TOKENS) },
        }),
    )
}

/// What `agent` knows, as text that another can start from: its checkpoint, then as many of its latest steps as fit.
pub fn memory(name: &str, agent: &AgentState, room: u64) -> String {
    let piece = |seq: u64, text: &str| text::clip(text, room / 6, &seq.to_string()).into_owned();
    let lines = |entry: &Entry| match entry {
        Entry::Said { seq, text } | Entry::Note { seq, text } => format!("It was told: {}", piece(*seq, text)),
        Entry::Step(step) => {
            let calls = step.reply.calls.iter().zip(&step.calls).filter_map(|(call, progress)| {
                let (arguments, result) =
                    (piece(step.seq, &json!(call.arguments).to_string()), progress.result.as_ref()?);
                Some(format!("It called {} {arguments}\n{}", call.name, piece(result.seq, &result.text)))
            });
            let said = (!step.reply.text.is_empty()).then(|| format!("It said: {}", piece(step.seq, &step.reply.text)));
            Vec::from_iter(said.into_iter().chain(calls)).join("\n")
        }
    };
    let checkpoint = text::head(agent.last_checkpoint(), room / 2);
    let mut left = room - text::tokens(checkpoint).min(room);
    let fits = |step: &String| left.checked_sub(text::tokens(step)).map(|rest| left = rest).is_some();
    let mut steps: Vec<String> = agent.window.entries.iter().rev().map(lines).take_while(fits).collect();
    steps.reverse();
    template("memory", &json!({"name": name, "checkpoint": checkpoint, "steps": steps}))
}
