//! How far a call has come that waits for other agents. It is read off the state, so a resume needs nothing more.

use crate::event::{Addressed, Assignment, Effect, MAX_UNREAD, Output, Seq, Status, Wait};
use crate::state::{AgentRef, Entry};

#[derive(Debug, PartialEq)]
pub enum Progress {
    Pending,
    /// More agents can be started.
    Start(Vec<Addressed>),
    Done(Output),
    /// Each item, how it ended, and where the journal has its result.
    Tally(Vec<(String, Status, Seq)>),
}

/// `key` is the call's.
pub fn progress(agent: AgentRef<'_>, key: &str, wait: &Wait) -> Progress {
    let done = |text: String| Progress::Done(Output { text, ..Output::default() });
    match wait {
        Wait::Nothing { result } => done(result.clone()),
        Wait::Child => match agent.run.tree.report(agent.key, key) {
            Some(report) => Progress::Done(Output {
                text: report.handback(key),
                is_error: !report.succeeded(),
                ..Output::default()
            }),
            None if agent.run.tree.delegates.contains_key(key) => Progress::Pending,
            // A rewind can fall between a call's start and its agent's.
            None => Progress::Done(Output::error("The agent was not started. Call it again.")),
        },
        Wait::Items { name, assignment, items } => tally(agent, key, name, assignment, items),
        Wait::News { all } => news(agent, *all),
        Wait::Ruling => match &agent.state.ruling {
            Some(text) => done(text.clone()),
            None if agent.state.has_orders() => {
                done("A message came before the answer. Read it, then propose your plan again.".to_owned())
            }
            None => Progress::Pending,
        },
    }
}

fn tally(agent: AgentRef<'_>, key: &str, name: &str, assignment: &Assignment, items: &[String]) -> Progress {
    let (tree, key_of) = (&agent.run.tree, |index: usize| format!("{key}/{}", index + 1));
    // Items start in order, so the first that has not is found by halving.
    let (mut started, mut end) = (0, items.len());
    while started < end {
        let middle = started.midpoint(end);
        if tree.delegates.contains_key(&key_of(middle)) || tree.report(agent.key, &key_of(middle)).is_some() {
            started = middle + 1;
        } else {
            end = middle;
        }
    }
    let prefix = format!("{key}/");
    let live = tree.delegates.keys().filter(|other| other.starts_with(&prefix)).count();
    let start = |index: usize| {
        let (task, item) = (&assignment.task, &items[index]);
        let task =
            if task.contains("{item}") { task.replace("{item}", item) } else { format!("{task}\n\nYour item: {item}") };
        Assignment { task, ..assignment.clone() }.start(&key_of(index), name)
    };
    let free = (agent.run.setup.settings.concurrency.get() as usize).saturating_sub(live);
    let starts: Vec<Addressed> = (started..items.len()).take(free).map(start).collect();
    if !starts.is_empty() {
        return Progress::Start(starts);
    } else if live > 0 {
        return Progress::Pending;
    }
    let line = |(index, item): (usize, &String)| {
        let report = tree.report(agent.key, &key_of(index));
        (item.clone(), report.map_or(Status::Failed, |report| report.status), report.map_or(0, |report| report.seq))
    };
    Progress::Tally(items.iter().enumerate().map(line).collect())
}

fn news(agent: AgentRef<'_>, all: bool) -> Progress {
    let working: Vec<_> = agent.working_in_background().collect();
    let mut since = agent.state.window.entries.iter().rev().take_while(|entry| !matches!(entry, Entry::Step(_)));
    let was_addressed = agent.state.has_orders() || since.any(|entry| matches!(entry, Entry::Said { .. }));
    // A member that waits for this agent's answer would never finish.
    let is_needed = agent.state.unread() >= MAX_UNREAD || working.iter().any(|(_, child)| child.state.awaits_ruling());
    let news: Vec<&str> = agent.state.news().collect();
    if !working.is_empty() && !was_addressed && !is_needed && (all || news.is_empty()) {
        return Progress::Pending;
    }
    let describe = |(key, child): &(&str, &crate::state::Delegate)| {
        format!(
            "{} {key}{}",
            child.name,
            if child.state.awaits_ruling() { " (waits for your review_plan)" } else { "" }
        )
    };
    let closing = match (working.is_empty(), news.is_empty()) {
        (true, true) => "No agent of yours is at work. Whatever they reported is above.".to_owned(),
        (true, false) => "No agent of yours is at work now.".to_owned(),
        (false, _) => format!("Still at work: {}.", Vec::from_iter(working.iter().map(describe)).join(", ")),
    };
    let effects = vec![Effect::TookNews { count: news.len() }];
    Progress::Done(Output {
        text: [&news[..], &[closing.as_str()]].concat().join("\n\n"),
        effects,
        ..Output::default()
    })
}
