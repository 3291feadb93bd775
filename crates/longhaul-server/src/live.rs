//! The model replies that are still arriving in a run.
//!
//! Deltas are not stored, so each reply's text so far is kept here. A reader that comes late or falls behind then
//! misses none of it.

use std::collections::BTreeMap;

use longhaul_core::event::Seq;
use longhaul_core::public::{Event, Kind};
use longhaul_engine::Runtime;
use tokio::sync::watch;

#[derive(Debug, Default)]
pub(crate) struct LiveReplies {
    /// The last stored event that has been applied.
    seq: Seq,
    /// For each part, one delta event that holds all of its text so far.
    drafts: BTreeMap<ReplyPart, Event>,
}

/// The reasoning or the text of one agent's reply. The reasoning sorts first, since it comes first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ReplyPart {
    instance: Option<String>,
    is_text: bool,
}

/// How much of each reply one reader has been sent.
#[derive(Debug)]
pub(crate) struct SentDeltas {
    parts: BTreeMap<ReplyPart, SentText>,
    /// A random number that is added to every delta's `attempt`. A client that connects again gets the text from its
    /// start, and the new `attempt` tells it to drop what it has.
    connection: u32,
}

#[derive(Debug)]
struct SentText {
    attempt: String,
    bytes: usize,
}

impl LiveReplies {
    /// Follows a run that any process may be driving, from after the event `seq`, for as long as the receiver is kept.
    pub(crate) fn relayed(runtime: &Runtime, run: &str, seq: Seq) -> watch::Receiver<Self> {
        let (sender, receiver) = watch::channel(Self { seq, ..Self::default() });
        let mut drive = runtime.watch(run, seq);
        tokio::spawn(async move {
            loop {
                let next = tokio::select! {
                    next = drive.next() => next,
                    () = sender.closed() => return,
                };
                let Ok(Some(event)) = next else { return };
                sender.send_modify(|replies| replies.apply(event));
            }
        });
        receiver
    }

    pub(crate) fn apply(&mut self, event: Event) {
        self.seq = self.seq.max(event.seq.unwrap_or_default());
        let Kind::Delta { attempt, text, reasoning } = &event.kind else {
            self.drop_drafts_ended_by(&event);
            return;
        };

        // A new attempt replaces the agent's earlier one.
        self.drafts.retain(|part, draft| part.instance != event.instance || is_of_attempt(draft, attempt));

        let part = ReplyPart { instance: event.instance.clone(), is_text: !reasoning };
        match self.drafts.get_mut(&part) {
            Some(Event { kind: Kind::Delta { text: so_far, .. }, .. }) => so_far.push_str(text),
            _ => {
                self.drafts.insert(part, event);
            }
        }
    }

    fn drop_drafts_ended_by(&mut self, event: &Event) {
        let ends_turn = matches!(event.kind, Kind::RunFinished(_));
        let ends_reply = event.usage().is_some() || matches!(event.kind, Kind::AgentFinished { .. });
        if ends_turn {
            self.drafts.clear();
        } else if ends_reply {
            self.drafts.retain(|part, _| part.instance != event.instance);
        }
    }

    /// The new deltas for a reader that has the stored events up to `cursor`. They are noted in `sent`.
    pub(crate) fn unsent_deltas(&self, cursor: Seq, sent: &mut SentDeltas) -> Vec<Event> {
        // A reader that is ahead may already have the finished reply. One that is behind lacks what came before it.
        if cursor != self.seq {
            return Vec::new();
        }

        sent.parts.retain(|part, _| self.drafts.contains_key(part));
        let mut deltas = Vec::new();
        for (part, draft) in &self.drafts {
            if let Some(delta) = sent.advance(part, draft) {
                deltas.push(delta);
            }
        }
        deltas
    }
}

fn is_of_attempt(draft: &Event, wanted: &str) -> bool {
    matches!(&draft.kind, Kind::Delta { attempt, .. } if attempt == wanted)
}

impl Default for SentDeltas {
    fn default() -> Self {
        Self { parts: BTreeMap::new(), connection: uuid::Uuid::new_v4().as_fields().0 }
    }
}

impl SentDeltas {
    /// Notes all of `draft` as sent, and returns a delta with the text that had not been.
    fn advance(&mut self, part: &ReplyPart, draft: &Event) -> Option<Event> {
        let Kind::Delta { attempt, text, reasoning } = &draft.kind else { return None };
        let before = self.parts.insert(part.clone(), SentText { attempt: attempt.clone(), bytes: text.len() });
        let start = match before {
            Some(before) if before.attempt == *attempt => before.bytes,
            _ => 0,
        };
        let rest = text.get(start..)?;
        if rest.is_empty() {
            return None;
        }

        let kind = Kind::Delta {
            attempt: format!("{attempt}-{:x}", self.connection),
            text: rest.to_owned(),
            reasoning: *reasoning,
        };
        let mut delta = Event::unstored(&draft.run, jiff::Timestamp::now(), None, kind);
        delta.agent = draft.agent.clone();
        delta.instance = draft.instance.clone();
        Some(delta)
    }
}
