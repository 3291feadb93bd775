//! The script provider: plays replies from a YAML file. It is not a model, and is always labelled `script:`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use longhaul_core::message::{Arguments, Message, Prompt, Purpose, Reply, ToolCall, for_each_string};
use longhaul_core::yaml;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Completion, Delta, ModelError, OnDelta, Request};

/// Bounds the work of one template.
const FUEL: u64 = 5_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// For any agent that has none of its own.
    #[serde(default)]
    replies: Vec<ScriptedReply>,
    /// By name. Each fresh agent of that name starts at the first.
    #[serde(default)]
    agents: BTreeMap<String, Vec<ScriptedReply>>,
    /// For agents below the top, by what they are given to do. These go before `agents`.
    #[serde(default)]
    tasks: Vec<ScriptedTask>,
    /// Nothing in it is a template.
    #[serde(default)]
    literal: bool,
    /// The answer to a question about a document.
    read: Option<String>,
    /// The answer to every other request that is not a step.
    checkpoint: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedTask {
    agent: String,
    task: String,
    replies: Vec<ScriptedReply>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedReply {
    #[serde(default)]
    say: String,
    #[serde(default)]
    calls: Vec<ScriptedCall>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    tool: String,
    #[serde(default)]
    arguments: Arguments,
}

pub(crate) struct Script {
    origin: String,
    file: File,
    templates: Environment<'static>,
}

impl Script {
    pub(crate) fn parse(origin: &str, source: &str) -> Result<Self, ModelError> {
        let file = yaml::parse(origin, source).map_err(|error| ModelError::Script(error.to_string()))?;
        Ok(Self { origin: origin.to_owned(), file, templates: template_environment() })
    }

    /// The position comes from the journal, not from a counter here, so a script resumes where it stopped.
    pub(crate) fn play(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        let mut reply = match request.purpose {
            Purpose::Act | Purpose::Probe => self.step_reply(request)?,
            _ => Reply { text: self.text_for_other_purpose(request), ..Reply::default() },
        };
        if !self.file.literal {
            self.fill_templates(&mut reply, request)?;
        }
        on_delta(Delta::Text(&reply.text));
        Ok(Completion { reply, flaw: None, usage: None })
    }

    fn step_reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let replies = self.replies_for(request);
        let Some(scripted) = usize::try_from(request.step).ok().and_then(|step| replies.get(step)) else {
            return Err(ModelError::Script(format!(
                "{} has no reply {} for {}: the script has run out",
                self.origin,
                request.step + 1,
                request.agent
            )));
        };
        let calls = scripted.calls.iter().map(|call| ToolCall {
            name: call.tool.clone(),
            arguments: call.arguments.clone(),
            ..ToolCall::default()
        });
        Ok(Reply { text: scripted.say.clone(), calls: calls.collect(), echo: None })
    }

    /// The answer to a request that is not a step, such as one for a checkpoint.
    fn text_for_other_purpose(&self, request: &Request<'_>) -> String {
        if request.purpose == Purpose::Estimate {
            return self.replies_for(request).len().to_string();
        }
        if request.purpose == Purpose::Read
            && let Some(text) = &self.file.read
        {
            return text.clone();
        }
        match &self.file.checkpoint {
            Some(text) => text.clone(),
            None if self.file.literal => "Scripted.".to_owned(),
            None => "Scripted: {{ step }} steps are done.".to_owned(),
        }
    }

    /// The replies for the agent's task, or else for its name, or else those for any agent.
    fn replies_for(&self, request: &Request<'_>) -> &[ScriptedReply] {
        if let Some(task) = self.task_for(request) {
            return &task.replies;
        }
        self.file.agents.get(request.agent).unwrap_or(&self.file.replies)
    }

    /// The task whose words end last in what the agent was told, and of those the longest. Other agents' tasks may
    /// be cited before an agent's own, and one task may be the start of another.
    fn task_for(&self, request: &Request<'_>) -> Option<&ScriptedTask> {
        let told = user_text(request.prompt);
        let mut candidates = Vec::new();
        for task in &self.file.tasks {
            let words = task.task.trim();
            let has_reply = task.replies.len() as u64 > request.step;
            if task.agent == request.agent
                && has_reply
                && let Some(start) = told.rfind(words)
            {
                candidates.push((start + words.len(), task));
            }
        }
        let (_, task) =
            candidates.into_iter().max_by_key(|(end, task)| (*end, task.task.len(), Reverse(task.replies.len())))?;
        Some(task)
    }

    /// Renders the reply's text, and every string in its calls' arguments.
    fn fill_templates(&self, reply: &mut Reply, request: &Request<'_>) -> Result<(), ModelError> {
        let values = template_values(request);
        let mut errors = Vec::new();
        let mut fill = |text: &mut String| match self.templates.render_str(text, Serde(&values)) {
            Ok(filled) => *text = filled,
            Err(error) => errors.push(error),
        };
        fill(&mut reply.text);
        for value in reply.calls.iter_mut().flat_map(|call| call.arguments.values_mut()) {
            for_each_string(value, &mut fill);
        }

        let Some(error) = errors.first() else { return Ok(()) };
        Err(ModelError::Script(format!("{}, reply {}: {}", self.origin, request.step + 1, explain(error))))
    }
}

fn template_environment() -> Environment<'static> {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    templates.set_syntax(syntax.expect("default delimiters are valid"));
    templates.set_fuel(Some(FUEL));
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.add_filter("find_all", find_all);
    templates.add_function("fail", fail);
    templates
}

/// The variables that a template may use.
fn template_values(request: &Request<'_>) -> Value {
    let mut results: Vec<&str> = Vec::new();
    for message in &request.prompt.messages {
        if let Message::Tool { text, .. } = message {
            results.push(text);
        }
    }
    let last = results.last().map_or("", |last| last.trim_end());
    json!({"told": user_text(request.prompt), "last": last, "results": results, "step": request.step})
}

/// All the user messages in `prompt`, one after another.
fn user_text(prompt: &Prompt) -> String {
    let mut texts: Vec<&str> = Vec::new();
    for message in &prompt.messages {
        if let Message::User { text, .. } = message {
            texts.push(text);
        }
    }
    texts.join("\n")
}

fn explain(error: &Error) -> String {
    let mut explanation = match error.detail() {
        Some(detail) => detail.to_owned(),
        None => error.kind().to_string(),
    };
    if error.kind() == ErrorKind::SyntaxError {
        explanation.push_str("; put literal text inside {% raw %}…{% endraw %}");
    }
    explanation
}

/// Lets a template stop the script with `reason`.
fn fail(reason: String) -> Result<String, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, reason))
}

/// Every match of `pattern` in `text`, each as the list of its groups, with the whole match at 0.
fn find_all(text: &str, pattern: &str) -> Result<Vec<Vec<String>>, Error> {
    let pattern = Regex::new(pattern).map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    let mut matches = Vec::new();
    for found in pattern.captures_iter(text) {
        let groups: Vec<String> =
            found.iter().map(|group| group.map_or("", |group| group.as_str()).to_owned()).collect();
        matches.push(groups);
    }
    Ok(matches)
}
