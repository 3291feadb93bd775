//! Turns what a person typed into mail, and mail into events.

use crate::config::grants::Grants;
use crate::run::context::RunContext;
use crate::run::hooks::require_message_hook;
use crate::run::recorder::local_time;
use crate::services::Services;
use crate::{Error, HookPoint, Result};
use longhaul_core::event::{Addressed, Answer, Consent, Event, InboxItem, Need, Question, Seq};
use longhaul_core::ids::ROOT;
use longhaul_core::public::{self, publish};
use longhaul_core::state::{AgentTree, OpenQuestion};
use longhaul_tools::Rules;
use serde_json::json;

const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// What a person gives a run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Input {
    #[default]
    Nothing,
    /// Starts the next turn, or steers the current one.
    Message(String),
    /// To an approval, a [`Consent`]; to the agent's question, any text. It goes to the oldest open question, or to
    /// the `question` event whose `seq` is `to`.
    Answer { text: String, to: Option<Seq> },
}

impl RunContext {
    /// What the user typed, checked and with known keys masked.
    pub(crate) fn words(&self, text: &str) -> Result<String> {
        if text.trim().is_empty() {
            return Err(Error::Input("The message is empty.".to_owned()));
        } else if text.len() > MAX_MESSAGE_BYTES {
            return Err(Error::Input(
                "A message is at most 1 MB. Put long material in a file, and name the file.".to_owned(),
            ));
        }
        Ok(self.config.secrets.mask(text.to_owned()))
    }

    /// The same, as the `UserPromptSubmit` hooks leave it.
    pub(crate) async fn message(&self, run: &str, text: &str) -> Result<String> {
        require_message_hook(&self.setup, &self.config)?;
        let input = json!({"run": run, "text": self.words(text)?});
        self.words(
            self.hook(HookPoint::UserPromptSubmit, input).await.map_err(Error::Input)?.as_str().unwrap_or_default(),
        )
    }
}

/// The event that `mail` becomes. An answer to a question that is no longer open becomes none.
pub(crate) fn delivered(mail: InboxItem, tree: &AgentTree) -> Option<Addressed> {
    match mail {
        InboxItem::Said { text, sent } => Some((ROOT.to_owned(), Event::Said { text, sent })),
        InboxItem::Answered { to, answer } => {
            let open = tree.questions().into_iter().find(|open| open.seq == to)?;
            Some((open.key.to_owned(), Event::Answered { call: open.call.to_owned(), answer }))
        }
        InboxItem::Cancel | InboxItem::Reload { .. } => None,
    }
}

/// The flags of the reloads in `inbox`, oldest first, and whether one of them is of the system too. They were accepted,
/// so they hold even if the process that they were left for has died.
pub(crate) fn pending_reload(inbox: &[(i64, InboxItem)]) -> (Vec<String>, bool) {
    let mut all_flags = Vec::new();
    let mut reloads_system = false;
    for (_, mail) in inbox {
        if let InboxItem::Reload { flags, with_system } = mail {
            all_flags.extend_from_slice(flags);
            reloads_system |= *with_system;
        }
    }
    (all_flags, reloads_system)
}

/// The open questions that have no answer on its way in `inbox`.
pub(crate) fn unanswered<'a>(tree: &'a AgentTree, inbox: &[(i64, InboxItem)]) -> Vec<OpenQuestion<'a>> {
    let is_answered = |open: &OpenQuestion<'_>| {
        inbox.iter().any(|(_, mail)| matches!(mail, InboxItem::Answered { to, .. } if *to == open.seq))
    };
    tree.questions().into_iter().filter(|open| !is_answered(open)).collect()
}

/// The `question` events of run `id` that wait for an answer, from agents at any depth, oldest first.
pub(crate) async fn questions(services: &Services, id: &str) -> Result<Vec<public::Event>> {
    let (inbox, state, mut events) =
        (services.store.inbox(id).await?, services.store.load(id).await?.state, Vec::new());
    for open in unanswered(&state.tree, &inbox) {
        events.extend(services.store.record(id, open.seq).await?.map(|record| publish(id, record)));
    }
    Ok(events)
}

/// The mail for `input`. Whatever an answer allows for good is stored, and added to `flags`.
pub(crate) async fn inbox_item(
    services: &Services,
    id: &str,
    questions: &[OpenQuestion<'_>],
    run_context: &RunContext,
    input: Input,
    flags: &mut Vec<String>,
) -> Result<Option<InboxItem>> {
    let (open, text) = match (input, questions.first()) {
        (Input::Nothing, _) => return Ok(None),
        (Input::Message(text), Some(open @ OpenQuestion { key: ROOT, question: Question::Ask { .. }, .. })) => {
            (open, run_context.words(&text)?)
        }
        (Input::Message(text), _) => {
            return Ok(Some(InboxItem::Said { text: run_context.message(id, &text).await?, sent: local_time() }));
        }
        (Input::Answer { text, to: Some(seq) }, _) => {
            (asked_at(services, id, seq, questions).await?, run_context.words(&text)?)
        }
        (Input::Answer { text, to: None }, Some(open)) => (open, run_context.words(&text)?),
        (Input::Answer { .. }, None) => {
            return Err(Error::Input(format!("Run {id} has no open question. `longhaul send` gives it a message.")));
        }
    };
    let answer = match (open.question, Consent::parse(&text)) {
        (Question::Ask { .. }, _) => Answer::Text { text: run_context.message(id, &text).await? },
        (Question::Gate { .. }, Some(Consent::Yes)) => Answer::Yes,
        (Question::Gate { .. }, Some(Consent::No(reason))) => Answer::No { reason },
        (Question::Gate { .. }, _) => return Err(Error::Input(format!("Answer {}.", Consent::AT_A_GATE))),
        (Question::Approval { need: Some(Need::Read), subject: Some(path), .. }, Some(Consent::Always)) => {
            Grants::change(&services.home.path, run_context.workspace.root(), |grants| {
                grants.readable.push(path.clone())
            })?;
            Answer::Yes
        }
        (Question::Approval { subject: Some(subject), .. }, Some(Consent::Always)) => {
            Grants::change(&services.home.path, run_context.workspace.root(), |grants| {
                grants.outside.push(subject.clone())
            })
            .map(|()| Answer::Yes)?
        }
        (Question::Approval { tool, preview, need, .. }, _) => {
            consent(services, run_context, &text, Some(preview.as_str()).filter(|_| tool == "shell"), *need, flags)?
        }
    };
    Ok(Some(InboxItem::Answered { to: open.seq, answer }))
}

/// The one of `questions` that event `seq` asks, whether for the first time or again.
async fn asked_at<'a>(
    services: &Services,
    id: &str,
    seq: Seq,
    questions: &'a [OpenQuestion<'a>],
) -> Result<&'a OpenQuestion<'a>> {
    let record = services.store.record(id, seq).await?.map(|record| (record.agent.unwrap_or_default(), record.event));
    let Some((label, Event::Asked { call, question })) = record else {
        return Err(Error::Input(format!("Event {seq} is not a question.")));
    };
    let asked = (longhaul_core::ids::split_label(&label).1, call.as_str(), &question);
    questions
        .iter()
        .find(|open| open.seq <= seq && (open.key, open.call, open.question) == asked)
        .ok_or(Error::Overtaken)
}

fn consent(
    services: &Services,
    run_context: &RunContext,
    text: &str,
    command: Option<&str>,
    need: Option<Need>,
    flags: &mut Vec<String>,
) -> Result<Answer> {
    let grant =
        |change: &dyn Fn(&mut Grants)| Grants::change(&services.home.path, run_context.workspace.root(), change);
    match (Consent::parse(text), command) {
        (Some(Consent::No(reason)), _) => return Ok(Answer::No { reason }),
        (Some(Consent::Yes), _) => {}
        (Some(Consent::Auto), _) => flags.push("approve=auto".to_owned()),
        (Some(Consent::Always), Some(command)) => grant(&|grants| match need {
            Some(Need::Network) => grants.network = true,
            Some(Need::NoSandbox) => grants.unconfined.push(command.to_owned()),
            _ => grants.commands.push(command.to_owned()),
        })?,
        (Some(Consent::Prefix(prefix)), Some(command)) if need.is_none() && Rules::is_prefix_in(&prefix, command) => {
            grant(&|grants| grants.prefixes.push(prefix.clone()))?;
        }
        (Some(Consent::Prefix(prefix)), Some(_)) if need.is_none() => {
            return Err(Error::Input(format!("No command in that line starts with the words `{prefix}`.")));
        }
        _ => return Err(Error::Input(format!("Answer {}.", Consent::choices(command.is_some(), need)))),
    }
    Ok(Answer::Yes)
}
