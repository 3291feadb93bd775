//! The parts of a run's record that may answer a question: what an agent has in view, and what a search finds.

use std::cmp::Reverse;
use std::collections::HashSet;

use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use longhaul_core::state::{AgentRef, CallProgress, Entry, Step};
use longhaul_core::text::terms;
use longhaul_store::{Hit, RunSummary, Store};
use serde::Serialize;
use serde_json::json;

use crate::Result;

/// A search covers the whole workspace, so this many hits are fetched to find those of one run.
const MAX_CANDIDATE_HITS: usize = 300;
const MAX_HITS: usize = 30;
/// How many of the question's words are also searched for alone.
const MAX_SINGLE_WORDS: usize = 6;
/// In place of an event, for what belongs to none.
const NO_EVENT: Seq = 0;

#[derive(Serialize)]
pub(super) struct Passage {
    pub(super) event: Seq,
    /// Whose text it is: `user`, `agent`, `shell result` and so on.
    pub(super) source: String,
    pub(super) text: String,
    /// What hooks are told that it is.
    #[serde(skip)]
    pub(super) role: &'static str,
}

impl Passage {
    fn new(event: Seq, role: &'static str, source: &str, text: &str) -> Self {
        Self { event, source: source.to_owned(), text: text.to_owned(), role }
    }
}

/// In each list, what matters most comes first.
pub(super) struct Passages {
    pub(super) found: Vec<Passage>,
    /// The last checkpoint, and the user's messages.
    pub(super) background: Vec<Passage>,
    pub(super) steps: Vec<Passage>,
    pub(super) instructions: Vec<Passage>,
}

impl Passages {
    pub(super) async fn gather(store: &Store, run: &RunSummary, agent: AgentRef<'_>, question: &str) -> Result<Self> {
        let background = background(agent, &run.task);
        let steps = steps(agent);
        let not_rewound = store.not_rewound(&RunId::new(run.id.as_str())).await?;

        let mut found = Vec::new();
        for hit in search(store, run, question).await? {
            if found.len() == MAX_HITS {
                break;
            }
            if !background.iter().chain(&steps).any(|passage| shows(passage, &hit)) {
                let is_rewound = !not_rewound.iter().any(|range| range.contains(&hit.seq));
                found.push(found_passage(&hit, is_rewound));
            }
        }
        Ok(Self { found, background, steps, instructions: instructions(agent) })
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Passage> {
        [&mut self.found, &mut self.background, &mut self.steps, &mut self.instructions].into_iter().flatten()
    }
}

fn background(agent: AgentRef<'_>, task: &str) -> Vec<Passage> {
    let window = &agent.state.window;
    let mut passages = Vec::new();
    if !window.memo.is_empty() {
        passages.push(Passage::new(NO_EVENT, "user", "last checkpoint", &window.memo));
    }
    let sender = if agent.is_root() { "user" } else { "message to the agent" };
    for message in window.said.iter().rev() {
        passages.push(Passage::new(message.seq, "user", sender, &message.text));
    }
    if !agent.is_root() {
        passages.push(Passage::new(NO_EVENT, "user", "start of the whole run's task", task));
    }
    passages
}

/// The latest first.
fn steps(agent: AgentRef<'_>) -> Vec<Passage> {
    let mut passages = Vec::new();
    for entry in &agent.state.window.entries {
        match entry {
            // The background has it.
            Entry::Said { .. } => {}
            Entry::Attached { seq, text, .. } => passages.push(Passage::new(*seq, "user", "attached files", text)),
            Entry::Note { seq, text } => passages.push(Passage::new(*seq, "user", "note to the agent", text)),
            Entry::WorkingSet { seq, text, .. } => passages.push(Passage::new(*seq, "user", "lines of files", text)),
            Entry::Step(step) => passages.extend(step_passages(step)),
        }
    }
    passages.reverse();
    passages
}

/// The reply, and then its calls' results.
fn step_passages(step: &Step) -> Vec<Passage> {
    let mut reply = step.reply.text.clone();
    let mut results = Vec::new();
    for (call, progress) in step.reply.calls.iter().zip(&step.calls) {
        reply += &format!("\ncalled {} {}{}", call.name, json!(call.arguments), remark_on(progress));
        if let Some(result) = &progress.result {
            let outcome = if result.is_error { "failure" } else { "result" };
            results.push(Passage::new(result.seq, "tool", &format!("{} {outcome}", call.name), &result.text));
        }
    }
    let mut passages = vec![Passage::new(step.seq, "assistant", "agent", reply.trim())];
    passages.extend(results);
    passages
}

fn remark_on(progress: &CallProgress) -> &'static str {
    if progress.result.is_some() {
        ""
    } else if progress.started.is_some() {
        " (started, with no result yet)"
    } else if progress.asked.is_some() && progress.answer.is_none() {
        " (waiting for the user's answer)"
    } else {
        " (not started)"
    }
}

fn instructions(agent: AgentRef<'_>) -> Vec<Passage> {
    let mut passages = vec![
        Passage::new(NO_EVENT, "system", "AGENTS.md", &agent.run.setup.instructions),
        Passage::new(NO_EVENT, "system", "the agent's role", &agent.definition.prompt),
    ];
    for skill in agent.state.skills.values() {
        passages.push(Passage::new(NO_EVENT, "user", "a skill that the agent has loaded", &skill.text));
    }
    passages.retain(|passage| !passage.text.is_empty());
    passages
}

/// The run's hits for `question`, the best first. Most of a question's words say nothing of its subject, so the longest
/// are also searched for alone, and the searches take turns.
async fn search(store: &Store, run: &RunSummary, question: &str) -> Result<Vec<Hit>> {
    let folded = terms::fold(question);
    let mut queries = terms::of_query(&folded);
    queries.sort_by_key(|word| Reverse(word.len()));
    queries.truncate(MAX_SINGLE_WORDS);
    queries.insert(0, question);

    let mut ranked: Vec<(usize, Hit)> = Vec::new();
    for query in queries {
        let hits = store.search(&run.workspace, query, MAX_CANDIDATE_HITS).await?;
        ranked.extend(hits.into_iter().filter(|hit| hit.run == run.id).enumerate());
    }
    ranked.sort_by_key(|(rank, _)| *rank);

    let mut seen = HashSet::new();
    let mut hits: Vec<Hit> = ranked.into_iter().map(|(_, hit)| hit).collect();
    hits.retain(|hit| seen.insert((hit.seq, hit.lines.clone())));
    Ok(hits)
}

fn shows(passage: &Passage, hit: &Hit) -> bool {
    passage.event == hit.seq && hit.lines.iter().all(|line| passage.text.contains(line.as_str()))
}

fn found_passage(hit: &Hit, is_rewound: bool) -> Passage {
    let role = match hit.source.as_str() {
        "user" => "user",
        "agent" => "assistant",
        _ => "tool",
    };
    let remark = if is_rewound { ", later undone by a rewind" } else { "" };
    Passage::new(hit.seq, role, &format!("{}{remark}", hit.source), &hit.lines.join("\n"))
}
