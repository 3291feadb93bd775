//! How far a call has come that waits for other agents. It is read off the state, so a resume needs nothing more.

use crate::delegation::{Addressed, Assignment, MOST_UNREAD, Wait};
use crate::event::{Effect, Output, Seq, Status};
use crate::state::{Entry, Seat};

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
pub fn progress(seat: Seat<'_>, key: &str, wait: &Wait) -> Progress {
    let done = |text: String| Progress::Done(Output { text, ..Output::default() });
    match wait {
        Wait::Nothing { result } => done(result.clone()),
        Wait::Child => match seat.run.crew.report(seat.key, key) {
            Some(report) => Progress::Done(Output {
                text: report.handback(key),
                is_error: !report.succeeded(),
                ..Output::default()
            }),
            None if seat.run.crew.delegates.contains_key(key) => Progress::Pending,
            // A rewind can fall between a call's start and its agent's.
            None => Progress::Done(Output::error("The agent was not started. Call it again.")),
        },
        Wait::Items { name, assignment, items } => tally(seat, key, name, assignment, items),
        Wait::News { all } => news(seat, *all),
        Wait::Ruling => match &seat.agent.ruling {
            Some(text) => done(text.clone()),
            None if seat.agent.has_orders() => {
                done("A message came before the answer. Read it, then propose your plan again.".to_owned())
            }
            None => Progress::Pending,
        },
    }
}

fn tally(seat: Seat<'_>, key: &str, name: &str, assignment: &Assignment, items: &[String]) -> Progress {
    let (crew, key_of) = (&seat.run.crew, |index: usize| format!("{key}/{}", index + 1));
    // Items start in order, so the first that has not is found by halving.
    let (mut started, mut end) = (0, items.len());
    while started < end {
        let middle = started.midpoint(end);
        if crew.delegates.contains_key(&key_of(middle)) || crew.report(seat.key, &key_of(middle)).is_some() {
            started = middle + 1;
        } else {
            end = middle;
        }
    }
    let prefix = format!("{key}/");
    let live = crew.delegates.keys().filter(|other| other.starts_with(&prefix)).count();
    let start = |index: usize| {
        let (task, item) = (&assignment.task, &items[index]);
        let task =
            if task.contains("{item}") { task.replace("{item}", item) } else { format!("{task}\n\nYour item: {item}") };
        Assignment { task, ..assignment.clone() }.start(&key_of(index), name)
    };
    let free = (seat.run.setup.settings.concurrency.get() as usize).saturating_sub(live);
    let starts: Vec<Addressed> = (started..items.len()).take(free).map(start).collect();
    if !starts.is_empty() {
        return Progress::Start(starts);
    } else if live > 0 {
        return Progress::Pending;
    }
    let line = |(index, item): (usize, &String)| {
        let report = crew.report(seat.key, &key_of(index));
        (item.clone(), report.map_or(Status::Failed, |report| report.status), report.map_or(0, |report| report.seq))
    };
    Progress::Tally(items.iter().enumerate().map(line).collect())
}

fn news(seat: Seat<'_>, all: bool) -> Progress {
    let working: Vec<_> = seat.working_in_background().collect();
    let mut since = seat.agent.window.entries.iter().rev().take_while(|entry| !matches!(entry, Entry::Step(_)));
    let was_addressed = seat.agent.has_orders() || since.any(|entry| matches!(entry, Entry::Said { .. }));
    // A member that waits for this agent's answer would never finish.
    let is_needed = seat.agent.unread() >= MOST_UNREAD || working.iter().any(|(_, child)| child.state.awaits_ruling());
    let news: Vec<&str> = seat.agent.news().collect();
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
