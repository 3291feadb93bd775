//! The replies that are still arriving in a run. They are kept whole, so a reader that comes late or falls behind misses none.

use std::collections::BTreeMap;

use longhaul_core::event::Seq;
use longhaul_core::public::{Event, Kind};
use longhaul_engine::Runtime;
use tokio::sync::watch;

#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// The last stored event that this has taken in.
    seq: Seq,
    drafts: BTreeMap<Part, Event>,
}

/// An agent's instance, and whether it is the text of its reply, as against the reasoning before that.
type Part = (Option<String>, bool);

/// For each part, the attempt of which a reader has been sent this many bytes.
#[derive(Debug)]
pub(crate) struct Sent {
    parts: BTreeMap<Part, (String, usize)>,
    /// Part of every `attempt`. A client that connects again gets the text from its start, and so must drop what it has.
    connection: u32,
}

impl Default for Sent {
    fn default() -> Self {
        Self { parts: BTreeMap::new(), connection: uuid::Uuid::new_v4().as_fields().0 }
    }
}

impl Progress {
    /// Of a run that any process may be driving, for as long as the receiver is kept. It has the events up to `seq`.
    pub(crate) fn relayed(runtime: &Runtime, run: &str, seq: Seq) -> watch::Receiver<Self> {
        let ((progress, receiver), mut drive) =
            (watch::channel(Self { seq, ..Self::default() }), runtime.watch(run, seq));
        tokio::spawn(async move {
            while let Ok(Some(event)) =
                tokio::select! { event = drive.next() => event, () = progress.closed() => return }
            {
                progress.send_modify(|progress| progress.absorb(event));
            }
        });
        receiver
    }

    pub(crate) fn absorb(&mut self, event: Event) {
        self.seq = event.seq.unwrap_or_default().max(self.seq);
        let Kind::Delta { attempt, text, reasoning } = &event.kind else {
            let ends_reply = event.usage().is_some() || matches!(event.kind, Kind::AgentFinished { .. });
            let ends_turn = matches!(event.kind, Kind::RunFinished(_));
            return self.drafts.retain(|(instance, _), _| !(ends_turn || (ends_reply && *instance == event.instance)));
        };
        let is_current = |draft: &Event| matches!(&draft.kind, Kind::Delta { attempt: its, .. } if its == attempt);
        self.drafts.retain(|(instance, _), draft| *instance != event.instance || is_current(draft));
        let part = (event.instance.clone(), !reasoning);
        match self.drafts.get_mut(&part) {
            Some(Event { kind: Kind::Delta { text: so_far, .. }, .. }) => so_far.push_str(text),
            _ => drop(self.drafts.insert(part, event)),
        }
    }

    /// The deltas for a reader that has the stored events up to `cursor`. Unless both are at the same event, the
    /// reader may already have the finished reply, or still lack what came before it.
    pub(crate) fn news(&self, cursor: Seq, sent: &mut Sent) -> Vec<Event> {
        if cursor != self.seq {
            return Vec::new();
        }
        sent.parts.retain(|part, _| self.drafts.contains_key(part));
        let unsent = |(part, draft): (&Part, &Event)| {
            let Kind::Delta { attempt, text, reasoning } = &draft.kind else { return None };
            let before = sent.parts.insert(part.clone(), (attempt.clone(), text.len()));
            let rest = text.get(before.filter(|(its, _)| its == attempt).map_or(0, |(_, bytes)| bytes)..)?;
            let kind = Kind::Delta {
                attempt: format!("{attempt}-{:x}", sent.connection),
                text: rest.to_owned(),
                reasoning: *reasoning,
            };
            let mut delta = Event::unstored(&draft.run, jiff::Timestamp::now(), None, kind);
            (delta.agent, delta.instance) = (draft.agent.clone(), draft.instance.clone());
            (!rest.is_empty()).then_some(delta)
        };
        self.drafts.iter().filter_map(unsent).collect()
    }
}
