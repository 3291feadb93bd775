//! Turns what a person typed into an item for the run's inbox, and such an item into an event.

use longhaul_core::attachments;
use longhaul_core::event::{Addressed, Answer, Consent, Event, InboxItem, Need, Question, Record, Seq};
use longhaul_core::ids::{ROOT, RunId, split_label};
use longhaul_core::public::{self, publish};
use longhaul_core::settings::HookPoint;
use longhaul_core::state::{AgentTree, OpenQuestion};
use longhaul_tools::Rules;
use serde_json::json;

use crate::config::grants::Grants;
use crate::config::settings_file::SettingsFile;
use crate::run::context::RunContext;
use crate::run::hooks::require_message_hook;
use crate::run::recorder::local_time;
use crate::services::Services;
use crate::{Error, Result};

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
    pub(crate) fn checked_text(&self, text: &str) -> Result<String> {
        if text.trim().is_empty() {
            return Err(Error::Input("The message is empty.".to_owned()));
        }
        if text.len() > MAX_MESSAGE_BYTES {
            let problem = "A message is at most 1 MB. Put long material in a file, and name the file.";
            return Err(Error::Input(problem.to_owned()));
        }
        Ok(self.config.secrets.mask(text.to_owned()))
    }

    /// The same, as the `UserPromptSubmit` hooks leave it.
    pub(crate) async fn message(&self, run: &RunId, text: &str) -> Result<String> {
        require_message_hook(&self.setup, &self.config)?;
        let text = self.checked_text(text)?;
        let input = json!({"run": run, "text": text});
        let rewritten = self.hook(HookPoint::UserPromptSubmit, input).await.map_err(Error::Input)?;
        self.checked_text(&attachments::keep_list_last(&text, rewritten.as_str().unwrap_or_default()))
    }
}

/// The events that `item` becomes. An answer to a question that is no longer open becomes none.
pub(crate) fn events_for_item(item: InboxItem, tree: &AgentTree) -> Vec<Addressed> {
    match item {
        InboxItem::Said { text, sent } => vec![(ROOT.clone(), Event::Said { text, sent })],
        InboxItem::Answered { to, answer } => events_for_answer(to, answer, tree),
        InboxItem::Cancel | InboxItem::Reload { .. } => Vec::new(),
    }
}

fn events_for_answer(to: Seq, answer: Answer, tree: &AgentTree) -> Vec<Addressed> {
    let Some(open) = tree.questions().into_iter().find(|open| open.seq == to) else { return Vec::new() };
    let mut events = Vec::new();
    // The question has outlasted its turn, and only a message opens another.
    if open.is_aside && !tree.root.is_at_work() {
        let text = format!("I have answered question {to}.");
        events.push((ROOT.clone(), Event::Said { text, sent: local_time() }));
    }
    let aside = if open.is_aside { Some(to) } else { None };
    events.push((open.key.clone(), Event::Answered { call: open.call.to_owned(), answer, aside }));
    events
}

/// The flags of the reloads in `inbox`, oldest first, and whether one of them is of the system too. They were accepted,
/// so they hold even if the process that they were left for has died.
pub(crate) fn pending_reload(inbox: &[(i64, InboxItem)]) -> (Vec<String>, bool) {
    let mut all_flags = Vec::new();
    let mut reloads_system = false;
    for (_, item) in inbox {
        if let InboxItem::Reload { flags, with_system } = item {
            all_flags.extend_from_slice(flags);
            reloads_system |= *with_system;
        }
    }
    (all_flags, reloads_system)
}

/// The open questions that have no answer on its way in `inbox`.
pub(crate) fn unanswered<'a>(tree: &'a AgentTree, inbox: &[(i64, InboxItem)]) -> Vec<OpenQuestion<'a>> {
    tree.questions().into_iter().filter(|open| !has_answer(inbox, open.seq)).collect()
}

fn has_answer(inbox: &[(i64, InboxItem)], question: Seq) -> bool {
    inbox.iter().any(|(_, item)| matches!(item, InboxItem::Answered { to, .. } if *to == question))
}

/// The `question` events of run `id` that wait for an answer, from agents at any depth, oldest first.
pub(crate) async fn questions(services: &Services, id: &RunId) -> Result<Vec<public::Event>> {
    // The inbox is read first. An answer that moves to the journal in between is then seen in one or the other.
    let inbox = services.store.inbox(id).await?;
    let state = services.store.load(id).await?.state;

    let mut events = Vec::new();
    for open in unanswered(&state.tree, &inbox) {
        if let Some(record) = services.store.record(id, open.seq).await? {
            events.push(publish(id, record));
        }
    }
    Ok(events)
}

/// The inbox item for `input`. Whatever an answer allows for good is stored, or added to `flags`.
pub(crate) async fn inbox_item(
    services: &Services,
    id: &RunId,
    questions: &[OpenQuestion<'_>],
    run_context: &RunContext,
    input: Input,
    flags: &mut Vec<String>,
) -> Result<Option<InboxItem>> {
    let (open, text) = match input {
        Input::Nothing => return Ok(None),
        Input::Message(text) => match questions.first() {
            // When the root has asked something, the user's next message is the answer.
            Some(open) if open.key.is_root() && matches!(open.question, Question::Ask { .. }) => (open, text),
            _ => {
                let text = run_context.message(id, &text).await?;
                return Ok(Some(InboxItem::Said { text, sent: local_time() }));
            }
        },
        Input::Answer { text, to: Some(seq) } => (asked_at(services, id, seq, questions).await?, text),
        Input::Answer { text, to: None } => (oldest(questions, id)?, text),
    };

    let text = run_context.checked_text(&text)?;
    let answer = match open.question {
        Question::Ask { .. } => Answer::Text { text: run_context.message(id, &text).await? },
        Question::Gate { .. } => answer_gate(&text)?,
        Question::Approval { tool, preview, need, subject, .. } => {
            let command = if tool == "shell" { Some(preview.as_str()) } else { None };
            let approval = Approval { command, need: *need, subject: subject.as_deref() };
            answer_approval(services, run_context, approval, &text, flags)?
        }
    };
    Ok(Some(InboxItem::Answered { to: open.seq, answer }))
}

fn oldest<'a>(questions: &'a [OpenQuestion<'a>], id: &RunId) -> Result<&'a OpenQuestion<'a>> {
    let none_open = || Error::Input(format!("Run {id} has no open question. `longhaul send` gives it a message."));
    questions.first().ok_or_else(none_open)
}

/// The one of `questions` that event `seq` asks, whether for the first time or again.
async fn asked_at<'a>(
    services: &Services,
    id: &RunId,
    seq: Seq,
    questions: &'a [OpenQuestion<'a>],
) -> Result<&'a OpenQuestion<'a>> {
    let record = services.store.record(id, seq).await?;
    let Some(Record { agent, event: Event::Asked { call, question, .. }, .. }) = record else {
        return Err(Error::Input(format!("Event {seq} is not a question.")));
    };
    let (_, key) = split_label(agent.as_deref().unwrap_or_default());

    let same = questions
        .iter()
        .find(|open| open.seq <= seq && *open.key == key && open.call == call && *open.question == question);
    same.ok_or(Error::Overtaken)
}

fn answer_gate(text: &str) -> Result<Answer> {
    match Consent::parse(text) {
        Some(Consent::Yes) => Ok(Answer::Yes),
        Some(Consent::No(reason)) => Ok(Answer::No { reason }),
        _ => Err(Error::Input(format!("Answer {}.", Consent::STAGE_CHOICES))),
    }
}

/// What the user has been asked to approve.
struct Approval<'a> {
    /// The command line, if it is a command.
    command: Option<&'a str>,
    need: Option<Need>,
    /// The closed path, host or MCP tool that the call reaches.
    subject: Option<&'a str>,
}

/// Reads `text` as a [`Consent`], and keeps whatever that allows beyond this one call.
fn answer_approval(
    services: &Services,
    run_context: &RunContext,
    approval: Approval<'_>,
    text: &str,
    flags: &mut Vec<String>,
) -> Result<Answer> {
    let Approval { command, need, subject } = approval;
    let home = &services.home.path;
    let workspace = run_context.workspace.root();

    match Consent::parse(text) {
        Some(Consent::No(reason)) => return Ok(Answer::No { reason }),
        Some(Consent::Yes) => {}
        Some(Consent::Auto) => flags.push("approve=auto".to_owned()),
        Some(Consent::Always) if let Some(subject) = subject => {
            Grants::change(home, workspace, |grants| match need {
                Some(Need::Read) => grants.readable.push(subject.to_owned()),
                Some(Need::Host) => grants.hosts.push(subject.to_owned()),
                _ => grants.outside.push(subject.to_owned()),
            })?;
        }
        Some(Consent::Everywhere)
            if need == Some(Need::Host)
                && let Some(host) = subject =>
        {
            SettingsFile::of_home(&services.home).allow_host(host)?;
        }
        Some(Consent::Always) if let Some(command) = command => {
            Grants::change(home, workspace, |grants| match need {
                Some(Need::Network) => grants.network = true,
                Some(Need::NoSandbox) => grants.unconfined.push(command.to_owned()),
                _ => grants.commands.push(command.to_owned()),
            })?;
        }
        Some(Consent::Prefix(prefix))
            if need.is_none()
                && let Some(command) = command =>
        {
            if !Rules::is_prefix_in(&prefix, command) {
                return Err(Error::Input(format!("No command in that line starts with the words `{prefix}`.")));
            }
            Grants::change(home, workspace, |grants| grants.prefixes.push(prefix.clone()))?;
        }
        _ => return Err(Error::Input(format!("Answer {}.", Consent::choices(command.is_some(), need)))),
    }
    Ok(Answer::Yes)
}
