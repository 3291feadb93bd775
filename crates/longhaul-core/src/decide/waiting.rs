//! How far a call has come that waits for other agents. It is read off the state, so a resume needs nothing more.

use crate::event::{Addressed, Assignment, Effect, MAX_UNREAD, Output, Seq, Status, Wait};
use crate::ids::{AgentKey, CallKey};
use crate::state::{AgentRef, Delegate, Entry};

#[derive(Debug, PartialEq)]
pub enum Progress {
    /// It must go on waiting.
    Pending,
    /// It goes on waiting, and these events start more agents for it.
    Start(Vec<Addressed>),
    /// It has ended with this result.
    Done(Output),
    /// A `for_each` has ended. Here is each item, how it ended, and where the journal has its result.
    Tally(Vec<(String, Status, Seq)>),
}

/// Where `agent`'s `call` stands, which waits for `wait`.
pub fn progress(agent: AgentRef<'_>, call: &CallKey, wait: &Wait) -> Progress {
    match wait {
        Wait::Nothing { result } => done(result),
        Wait::Child => wait_for_child(agent, &AgentKey::started_by(call)),
        Wait::Items { name, assignment, items } => wait_for_items(agent, call, name, assignment, items),
        Wait::News { all } => wait_for_news(agent, *all),
        Wait::Ruling => match &agent.state.ruling {
            Some(text) => done(text),
            None if agent.state.has_instructions() => {
                done("A message came before the answer. Read it, then propose your plan again.")
            }
            None => Progress::Pending,
        },
    }
}

fn done(text: &str) -> Progress {
    Progress::Done(Output { text: text.to_owned(), ..Output::default() })
}

fn wait_for_child(agent: AgentRef<'_>, child: &AgentKey) -> Progress {
    let tree = &agent.run.tree;
    if let Some(report) = tree.report(agent.key, child) {
        let output =
            Output { text: report.message_to_parent(child), is_error: !report.succeeded(), ..Output::default() };
        return Progress::Done(output);
    }
    if tree.delegates.contains_key(child) {
        return Progress::Pending;
    }
    // A rewind can fall between a call's start and its agent's.
    Progress::Done(Output::error("The agent was not started. Call it again."))
}

/// For a `for_each`, which runs the agent `name` once for each of `items`.
fn wait_for_items(
    agent: AgentRef<'_>,
    call: &CallKey,
    name: &str,
    assignment: &Assignment,
    items: &[String],
) -> Progress {
    let tree = &agent.run.tree;
    let key_prefix = format!("{call}/");
    let running = tree.delegates.keys().filter(|key| key.starts_with(&key_prefix)).count();
    let concurrency = agent.run.setup.settings.concurrency.get() as usize;
    let free_slots = concurrency.saturating_sub(running);

    let started = count_started(agent, call, items.len());
    let mut starts = Vec::new();
    for (index, item) in items.iter().enumerate().skip(started).take(free_slots) {
        let task = task_for_item(&assignment.task, item);
        let item = Some(item.clone());
        starts.push(Assignment { task, item, ..assignment.clone() }.start(&item_key(call, index), name));
    }
    if !starts.is_empty() {
        return Progress::Start(starts);
    }
    if running > 0 {
        return Progress::Pending;
    }

    let mut tally = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match tree.report(agent.key, &item_key(call, index)) {
            Some(report) => tally.push((item.clone(), report.status, report.seq)),
            None => tally.push((item.clone(), Status::Failed, 0)),
        }
    }
    Progress::Tally(tally)
}

fn item_key(call: &CallKey, index: usize) -> AgentKey {
    AgentKey::for_item(call, index + 1)
}

/// How many of the `total` items have been started. They start in order, so a binary search finds that.
fn count_started(agent: AgentRef<'_>, call: &CallKey, total: usize) -> usize {
    let tree = &agent.run.tree;
    let mut low = 0_usize;
    let mut high = total;
    while low < high {
        let middle = low.midpoint(high);
        let key = item_key(call, middle);
        if tree.delegates.contains_key(&key) || tree.report(agent.key, &key).is_some() {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

fn task_for_item(task: &str, item: &str) -> String {
    if task.contains("{item}") { task.replace("{item}", item) } else { format!("{task}\n\nYour item: {item}") }
}

/// Waits for a message or a report from a fork or a member. With `all`, it waits until none of them is at work.
fn wait_for_news(agent: AgentRef<'_>, all: bool) -> Progress {
    let working: Vec<(&AgentKey, &Delegate)> = agent.working_in_background().collect();
    let news: Vec<&str> = agent.state.news().collect();

    // A member that waits for this agent's answer would never finish.
    let is_needed =
        agent.state.unread() >= MAX_UNREAD || working.iter().any(|(_, child)| child.state.awaits_plan_review());
    let wants_more = !working.is_empty() && (all || news.is_empty());
    if wants_more && !is_needed && !has_new_instructions(agent) {
        return Progress::Pending;
    }

    let summary = if !working.is_empty() {
        let described: Vec<String> = working.iter().map(|(key, child)| describe_child(key, child)).collect();
        format!("Still at work: {}.", described.join(", "))
    } else if news.is_empty() {
        "No agent of yours is at work. Whatever they reported is above.".to_owned()
    } else {
        "No agent of yours is at work now.".to_owned()
    };
    let effects = vec![Effect::TookNews { count: news.len() }];
    let mut paragraphs = news;
    paragraphs.push(&summary);
    Progress::Done(Output { text: paragraphs.join("\n\n"), effects, ..Output::default() })
}

/// Whether the user or the agent's parent has spoken to it since its last step.
fn has_new_instructions(agent: AgentRef<'_>) -> bool {
    let mut since_step = agent.state.window.entries.iter().rev().take_while(|entry| !matches!(entry, Entry::Step(_)));
    agent.state.has_instructions() || since_step.any(|entry| matches!(entry, Entry::Said { .. }))
}

fn describe_child(key: &AgentKey, child: &Delegate) -> String {
    let remark = if child.state.awaits_plan_review() { " (waits for your review_plan)" } else { "" };
    format!("{} {key}{remark}", child.name)
}
