//! Events as users and programs see them: `--json`, the terminal, and embedders.
//!
//! These are separate from the stored [`crate::event`]s, so that either can change without the other.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::event::{
    About, Answer, Assignment, Effect, Ending, Event as Stored, Flaw, Need, NoteKind, Output, Question, Record, Seq,
    Status, TaskStatus, Tie, Todo,
};
use crate::ids::{AgentKey, split_label};
use crate::message::Arguments;
use crate::templates::template;
use crate::text;
use crate::usage::Usage;

const MAX_PROBLEM_CHARACTERS: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    #[serde(flatten)]
    pub kind: Kind,
    pub run: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// `None` for what is not in the journal: deltas, and the news that the journal cannot be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<Seq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Tells apart the agents below the top, of which several can have one name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    #[non_exhaustive]
    RunStarted {
        workspace: PathBuf,
        task: String,
        system: String,
        model: String,
    },
    /// The fields are there for an agent below the top, when it is given its first task.
    #[non_exhaustive]
    AgentStarted {
        #[serde(skip_serializing_if = "Option::is_none")]
        kind: Option<Tie>,
        /// Its parent's `instance`, unless that is the top.
        #[serde(skip_serializing_if = "Option::is_none")]
        parent: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        task: Option<String>,
    },
    /// A note on the blackboard.
    #[non_exhaustive]
    Note {
        kind: NoteKind,
        text: String,
    },
    #[non_exhaustive]
    TaskUpdate {
        id: String,
        status: TaskStatus,
        task: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        owner: String,
        after: Vec<String>,
        /// Whether it is on the workspace's task board, and not a topology's.
        board: bool,
    },
    #[non_exhaustive]
    Artifact {
        id: String,
        name: String,
        bytes: u64,
    },
    /// Text of a reply that is still arriving. Text with a new `attempt` replaces what came before.
    Delta {
        attempt: String,
        text: String,
        reasoning: bool,
    },
    #[non_exhaustive]
    Message {
        role: Role,
        /// The agent that wrote it, if another did.
        #[serde(skip_serializing_if = "Option::is_none")]
        from: Option<String>,
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
    },
    #[non_exhaustive]
    ToolStarted {
        call: String,
        tool: String,
        arguments: Arguments,
    },
    #[non_exhaustive]
    ToolFinished {
        call: String,
        tool: String,
        /// Those of a call that was refused or failed before it began, and so has no `tool_started`.
        #[serde(skip_serializing_if = "Option::is_none")]
        arguments: Option<Arguments>,
        ok: bool,
        output: String,
        /// Whether the whole is longer.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        clipped: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        todos: Option<Vec<Todo>>,
    },
    #[non_exhaustive]
    Checkpoint {
        kind: CheckpointKind,
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
    },
    #[non_exhaustive]
    Question {
        call: String,
        kind: QuestionKind,
        #[serde(skip_serializing_if = "Option::is_none")]
        tool: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        needs: Option<Need>,
        /// The question, the diff or the whole command.
        text: String,
        /// Whether its call has a result already. It stays open until it is answered, whatever the agent does.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        aside: bool,
    },
    #[non_exhaustive]
    Answered {
        call: String,
        answer: AnswerKind,
        text: String,
        /// For a question that was put aside, the event that first asked it.
        #[serde(skip_serializing_if = "Option::is_none")]
        to: Option<Seq>,
    },
    #[non_exhaustive]
    Notice {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        about: Option<About>,
        /// After a rewind, the first of the events that it has undone.
        #[serde(skip_serializing_if = "Option::is_none")]
        rewound_to: Option<Seq>,
        /// Where a fork begins, the run that the events before this one were copied from.
        #[serde(skip_serializing_if = "Option::is_none")]
        forked_from: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
    },
    Error {
        text: String,
    },
    #[non_exhaustive]
    AgentFinished {
        status: Status,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        result: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<String>,
        /// Its verdict, if it gave one.
        #[serde(skip_serializing_if = "Option::is_none")]
        passed: Option<bool>,
    },
    RunFinished(Ending),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    User,
    Assistant,
    /// Longhaul, speaking to the model.
    Runtime,
    /// Another agent.
    Agent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckpointKind {
    Checkpoint,
    Plan,
    /// Of an agent that gives up.
    Report,
    /// Steps left the prompt with no account of them.
    Dropped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QuestionKind {
    /// Of a call.
    Approval,
    /// Of a pipeline.
    Stage,
    Ask,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AnswerKind {
    Yes,
    No,
    Text,
}

impl Event {
    /// An event that is not in the journal, about the agent with this label.
    #[doc(hidden)]
    pub fn unstored(run: &str, time: Timestamp, label: Option<&str>, kind: Kind) -> Self {
        let mut event = Self { kind, run: run.to_owned(), time, seq: None, agent: None, instance: None };
        if let Some(label) = label {
            let (name, key) = split_label(label);
            event.agent = Some(name.to_owned());
            event.instance = instance_of(key);
        }
        event
    }

    /// What a request cost, if this event reports one.
    pub fn usage(&self) -> Option<Usage> {
        match &self.kind {
            Kind::Message { usage, .. } | Kind::Checkpoint { usage, .. } | Kind::Notice { usage, .. } => *usage,
            _ => None,
        }
    }
}

/// Every stored record has exactly one public form.
pub fn publish(run: &str, record: Record) -> Event {
    let kind = public_kind(run, record.seq, record.event);
    Event { seq: Some(record.seq), ..Event::unstored(run, record.time, record.agent.as_deref(), kind) }
}

/// The match has no wildcard, so a new kind of stored event must be given a public form.
fn public_kind(run: &str, seq: Seq, event: Stored) -> Kind {
    let usage = event.spend().map(|spend| spend.usage);
    let notice = |text: String| Kind::Notice { text, about: None, rewound_to: None, forked_from: None, usage };
    let message =
        |role: Role, text: String, model: Option<String>| Kind::Message { role, from: None, text, model, usage };

    match event {
        Stored::RunStarted { workspace, task, setup, .. } => {
            Kind::RunStarted { workspace, task, system: setup.system.name, model: setup.model }
        }
        Stored::Reconfigured { changed, setup } => {
            notice(format!("Reloaded, with changes to: {}. The model is {}.", changed.join(", "), setup.model))
        }
        Stored::Resumed => Kind::Notice {
            text: "Resumed.".to_owned(),
            about: Some(About::Resumed),
            rewound_to: None,
            forked_from: None,
            usage,
        },
        Stored::AgentStarted { assignment: None, .. } => Kind::AgentStarted { kind: None, parent: None, task: None },
        Stored::AgentStarted { assignment: Some(assignment), .. } => {
            let Assignment { parent, tie, task, .. } = *assignment;
            Kind::AgentStarted { kind: Some(tie), parent: instance_of(parent), task: Some(task) }
        }
        Stored::Told { from, text, ruling, .. } => {
            let verdict = match ruling {
                Some(true) => "Your plan is approved. ",
                Some(false) => "Your plan is turned down. ",
                None => "",
            };
            Kind::Message { role: Role::Agent, from: Some(from), text: format!("{verdict}{text}"), model: None, usage }
        }
        Stored::Heard { text } => message(Role::Runtime, text, None),
        Stored::Dismissed => notice("Shut down.".to_owned()),
        Stored::Posted { kind, text } => Kind::Note { kind, text },
        Stored::Saved(artifact) => {
            Kind::Artifact { id: format!("{run}-{seq}"), name: artifact.name, bytes: artifact.bytes }
        }
        Stored::TaskUpdated { task, status, on_board } => Kind::TaskUpdate {
            id: task.id,
            status,
            task: task.task,
            owner: task.agent,
            after: task.after,
            board: on_board,
        },
        Stored::Concluded { status, .. } => notice(format!("The team has finished: {}.", status.name())),
        Stored::Said { text, .. } => message(Role::User, text, None),
        Stored::Attached { output } => Kind::Notice {
            text: describe_attached(&output),
            about: Some(About::Attached),
            rewound_to: None,
            forked_from: None,
            usage,
        },
        Stored::Replied { reply, spend } => message(Role::Assistant, reply.text, Some(spend.model)),
        Stored::Discarded { purpose, flaw, .. } => {
            notice(format!("The model's reply ({}) {}, and was not used.", purpose.name(), describe_flaw(flaw)))
        }
        Stored::Consulted { purpose, spend, .. } => notice(format!("Asked {} ({}).", spend.model, purpose.name())),
        Stored::Asked { call, question, is_aside } => public_question(call, question, is_aside),
        Stored::Answered { call, answer, aside } => public_answer(call, answer, aside),
        Stored::PlanApproved { .. } => notice("The plan is approved, and work on it begins.".to_owned()),
        Stored::Audited { points, .. } => notice(template("audited", &json!({"points": points}))),
        Stored::ToolStarted { call, tool, arguments, .. } => Kind::ToolStarted { call, tool, arguments },
        Stored::ToolFinished { call, tool, output, arguments } => public_result(call, tool, arguments, output),
        Stored::JobEnded { output } => message(Role::Runtime, output.text, None),
        Stored::Reminded { text, .. } => message(Role::Runtime, text, None),
        Stored::Planned { text, .. } => Kind::Checkpoint { kind: CheckpointKind::Plan, text, usage },
        Stored::Checkpointed(checkpoint) => {
            let kind = if checkpoint.text.is_some() { CheckpointKind::Checkpoint } else { CheckpointKind::Dropped };
            Kind::Checkpoint { kind, text: checkpoint.text.unwrap_or_default(), usage }
        }
        Stored::Trimmed { room } => notice(format!(
            "To fit the window, results in the prompt were clipped to {room} tokens; recall has the rest."
        )),
        Stored::Withdrawn { from } => notice(format!("Everything from event {from} on was taken out of the prompt.")),
        Stored::Overflowed { model, window, .. } => {
            notice(format!("{model} refused the prompt as too long. Working within {window} tokens from here on."))
        }
        Stored::Assessed { text, .. } => notice(text),
        Stored::FellBack { from, to, reason } => {
            notice(format!("{from} failed, so {to} stands in (degraded): {reason}"))
        }
        Stored::Rewound { to, forked_from: Some(source), .. } => Kind::Notice {
            text: format!("This run is a fork of {source}, from just before its event {to}."),
            about: None,
            rewound_to: None,
            forked_from: Some(source),
            usage,
        },
        Stored::Rewound { to, forked_from: None, .. } => Kind::Notice {
            text: format!("The conversation goes on from just before event {to}."),
            about: None,
            rewound_to: Some(to),
            forked_from: None,
            usage,
        },
        Stored::CheckStarted { command, .. } => notice(format!("Checking: {command}")),
        Stored::Reviewed { objection: None, .. } => notice("The result passed its checks.".to_owned()),
        Stored::Reviewed { objection: Some(objection), .. } => message(Role::Runtime, objection.text, None),
        Stored::Estimated { steps, .. } => notice(format!("The agent expects to take {}.", text::count(steps, "step"))),
        Stored::Drew { p, draw } => {
            let outcome = if draw < p { "gives up" } else { "goes on" };
            notice(format!("Past its estimate, the agent {outcome} (drew {draw:.3} against {p:.3})."))
        }
        Stored::Reported { text, .. } => Kind::Checkpoint { kind: CheckpointKind::Report, text, usage },
        Stored::Notice { text, about } => Kind::Notice { text, about, rewound_to: None, forked_from: None, usage },
        Stored::AgentFinished { status, result, files, passed } => {
            Kind::AgentFinished { status, result, files, passed }
        }
        Stored::TurnEnded(ending) => Kind::RunFinished(Ending { snapshot: None, ..ending }),
        Stored::Unreadable => {
            Kind::Error { text: format!("Event {seq} is damaged, and was passed over. It is left as it is.") }
        }
    }
}

/// Public events call an agent's key its `instance`. The root has none.
fn instance_of(key: AgentKey) -> Option<String> {
    if key.is_root() { None } else { Some(String::from(key)) }
}

fn describe_attached(output: &Output) -> String {
    if output.is_error {
        return format!("The attachments could not be shown: {}", text::brief(&output.text, MAX_PROBLEM_CHARACTERS));
    }
    let read = output.effects.iter().filter_map(|effect| match effect {
        Effect::Read { path, .. } => Some(path.as_str()),
        _ => None,
    });
    let paths: Vec<&str> = read.collect();
    if paths.is_empty() {
        return "The agent has been told where the attachments are.".to_owned();
    }
    format!("The agent has been shown {}.", paths.join(", "))
}

fn describe_flaw(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::Empty => "was empty",
        Flaw::CutOff => "ran into the output limit",
        Flaw::NotText => "called a tool instead",
        Flaw::MalformedCall => "had a malformed tool call",
        Flaw::CallAsText => "had a tool call written as text",
        Flaw::Repetitive => "kept repeating itself",
        Flaw::Broken => "broke off",
    }
}

fn public_question(call: String, question: Question, aside: bool) -> Kind {
    let (kind, tool, needs, text) = match question {
        Question::Approval { tool, preview, need, .. } => (QuestionKind::Approval, Some(tool), need, preview),
        Question::Ask { text } => (QuestionKind::Ask, None, None, text),
        Question::Gate { text } => (QuestionKind::Stage, None, None, text),
    };
    Kind::Question { call, kind, tool, needs, text, aside }
}

fn public_answer(call: String, answer: Answer, to: Option<Seq>) -> Kind {
    match answer {
        Answer::Yes => Kind::Answered { call, answer: AnswerKind::Yes, text: String::new(), to },
        Answer::No { reason } => Kind::Answered { call, answer: AnswerKind::No, text: reason, to },
        Answer::Text { text } => Kind::Answered { call, answer: AnswerKind::Text, text, to },
    }
}

fn public_result(call: String, tool: String, arguments: Option<Arguments>, output: Output) -> Kind {
    let todos = output.effects.into_iter().find_map(|effect| match effect {
        Effect::Todos { items } => Some(items),
        _ => None,
    });
    Kind::ToolFinished {
        call,
        tool,
        arguments,
        ok: !output.is_error,
        output: output.text,
        clipped: output.full.is_some(),
        todos,
    }
}
