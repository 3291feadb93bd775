//! The open questions of all agents. Only the first is on show, so that an answer can mean no other.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use longhaul_core::event::{Consent, Need, Seq};
use longhaul_core::public::{Event, Kind, QuestionKind, Role};
use longhaul_core::system::PROPOSE_PLAN;

use super::menu::{Item, Menu};

/// An approval's choices appear this long after it, so that a key which was meant for something else picks none.
const READING_TIME: Duration = Duration::from_millis(400);
/// The choice for which the user has more to type.
pub(super) const PREFIX: &str = "prefix";

pub(super) struct OpenQuestion {
    pub(super) event: Event,
    pub(super) shown_at: Instant,
    /// The answers to an approval. It is empty where any text is one.
    pub(super) choices: Menu,
}

impl OpenQuestion {
    pub(super) fn seq(&self) -> Option<Seq> {
        self.event.seq
    }

    pub(super) fn is_approval(&self) -> bool {
        !self.choices.items().is_empty()
    }

    pub(super) fn offers_choices_at(&self, time: Instant) -> bool {
        self.is_approval() && time >= self.shown_at + READING_TIME
    }

    /// The answer that `key` stands for.
    pub(super) fn answer_for(&self, key: &str) -> Option<&str> {
        let mut choices = self.choices.items().iter();
        let choice = match key {
            "y" | "Y" => choices.find(|choice| choice.value == "yes"),
            "n" | "N" => choices.find(|choice| choice.value == "no"),
            _ => choices.nth(key.parse::<usize>().ok()?.checked_sub(1)?),
        };
        Some(&choice?.value)
    }
}

#[derive(Default)]
pub(super) struct Questions {
    pub(super) first: Option<OpenQuestion>,
    later: VecDeque<Event>,
}

impl Questions {
    pub(super) fn count_later(&self) -> usize {
        self.later.len()
    }

    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    /// An agent that acts, is answered or ends has no question open, but for those put aside.
    pub(super) fn track(&mut self, event: &Event) {
        let stays_open =
            |open: &Event| open.instance != event.instance || matches!(open.kind, Kind::Question { aside: true, .. });
        match event.kind {
            Kind::Question { .. } => {
                self.retain(|open| stays_open(open) && (open.instance != event.instance || open.kind != event.kind));
                self.later.push_back(event.clone());
            }
            Kind::Answered { to: Some(asked_at), .. } => self.retain(|open| open.seq != Some(asked_at)),
            Kind::Answered { .. } | Kind::ToolStarted { .. } | Kind::ToolFinished { .. } => self.retain(stays_open),
            Kind::AgentFinished { .. } => self.retain(|open| open.instance != event.instance),
            Kind::Message { role: Role::User, .. } => self.clear(),
            _ => {}
        }
    }

    fn retain(&mut self, stays_open: impl Fn(&Event) -> bool) {
        self.first.take_if(|first| !stays_open(&first.event));
        self.later.retain(stays_open);
    }

    /// Puts the next question on show, if none is, and returns it for printing.
    pub(super) fn bring_up_next(&mut self) -> Option<&Event> {
        if self.first.is_some() {
            return None;
        }
        let event = self.later.pop_front()?;
        let choices = Menu::new(choices_for(&event));
        Some(&self.first.insert(OpenQuestion { event, shown_at: Instant::now(), choices }).event)
    }
}

fn choices_for(question: &Event) -> Vec<Item> {
    let (tool, need, words) = match &question.kind {
        Kind::Question { tool: Some(tool), needs, .. } => {
            (tool.as_str(), *needs, Consent::words(tool == "shell", *needs))
        }
        Kind::Question { kind: QuestionKind::Stage, .. } => ("", None, ["yes", "no"].as_slice()),
        _ => return Vec::new(),
    };
    let numbered = words.iter().zip(1..);
    numbered.map(|(word, number)| Item::new(format!("{number}  {}", wording(word, tool, need)), "", *word)).collect()
}

fn wording(word: &str, tool: &str, need: Option<Need>) -> &'static str {
    match (word, need) {
        ("yes", Some(Need::Host)) => "Yes, for this run (y)",
        ("yes", _) if tool == PROPOSE_PLAN => "Yes, carry it out (y)",
        ("yes", _) => "Yes (y)",
        ("no", _) if tool.is_empty() => "No, end the run (n)",
        ("no", _) => "No (n)",
        ("always", Some(Need::Host)) => "Always, in this workspace",
        ("always", Some(Need::Outside)) => "Always this site or tool, in this workspace",
        ("always", Some(Need::Read)) => "Always read this path, in this workspace",
        ("always", Some(Need::Network)) => "Always give the network, in this workspace",
        ("always", Some(Need::NoSandbox)) => "Always run this command outside the sandbox",
        ("always", None) => "Always this command",
        ("everywhere", _) => "Always, in every workspace",
        (PREFIX, _) => "Always commands that start with…",
        _ => "Yes, and switch to auto",
    }
}
