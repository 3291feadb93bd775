//! The script provider: plays replies from a YAML file. It is not a model, and is always labelled `script:`.

use std::collections::BTreeMap;

use longhaul_core::message::{Arguments, Message, Purpose, Reply, ToolCall, for_each_string};
use longhaul_core::yaml;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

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
        let mut templates = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
        templates.set_syntax(syntax.expect("default delimiters are valid"));
        templates.set_fuel(Some(FUEL));
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.add_filter("find_all", find_all);
        templates
            .add_function("fail", |reason: String| Err::<String, _>(Error::new(ErrorKind::InvalidOperation, reason)));
        Ok(Self { origin: origin.to_owned(), file, templates })
    }

    /// The position comes from the journal, not from a counter here, so a script resumes where it stopped.
    pub(crate) fn play(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        let results: Vec<&String> = (request.prompt.messages.iter())
            .filter_map(|message| if let Message::Tool { text, .. } = message { Some(text) } else { None })
            .collect();
        let told: Vec<&str> = (request.prompt.messages.iter())
            .filter_map(|message| if let Message::User { text, .. } = message { Some(text.as_str()) } else { None })
            .collect();
        let values = json!({"told": told.join("\n"), "last": results.last().map_or("", |last| last.trim_end()), "results": results, "step": request.step});
        let mut problem = None;
        let mut fill = |text: &mut String| match self.templates.render_str(text, Serde(&values)) {
            _ if self.file.literal => {}
            Ok(filled) => *text = filled,
            Err(error) => {
                let hint = if error.kind() == ErrorKind::SyntaxError {
                    "; put literal text inside {% raw %}…{% endraw %}"
                } else {
                    ""
                };
                problem.get_or_insert(error.detail().map_or_else(|| error.kind().to_string(), str::to_owned) + hint);
            }
        };
        let mut reply = self.reply(request)?;
        fill(&mut reply.text);
        for value in reply.calls.iter_mut().flat_map(|call| call.arguments.values_mut()) {
            for_each_string(value, &mut fill);
        }
        if let Some(problem) = problem {
            return Err(ModelError::Script(format!("{}, reply {}: {problem}", self.origin, request.step + 1)));
        }
        on_delta(Delta::Text(&reply.text));
        Ok(Completion { reply, flaw: None, usage: None })
    }

    /// Other agents' tasks may be cited before an agent's own, and one task may be the start of another.
    fn replies_by_task(&self, request: &Request<'_>) -> Option<&Vec<ScriptedReply>> {
        let told =
            request.prompt.messages.iter().filter_map(|message| {
                if let Message::User { text, .. } = message { Some(text.as_str()) } else { None }
            });
        let told = Vec::from_iter(told).join("\n");
        let own = self
            .file
            .tasks
            .iter()
            .filter(|task| task.agent == request.agent && task.replies.len() as u64 > request.step);
        let found = own.filter_map(|task| Some((told.rfind(task.task.trim())? + task.task.trim().len(), task)));
        found
            .max_by_key(|(end, task)| (*end, task.task.len(), std::cmp::Reverse(task.replies.len())))
            .map(|(_, task)| &task.replies)
    }

    fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let replies =
            self.replies_by_task(request).or(self.file.agents.get(request.agent)).unwrap_or(&self.file.replies);
        if !matches!(request.purpose, Purpose::Act | Purpose::Probe) {
            let text = self
                .file
                .read
                .as_ref()
                .filter(|_| request.purpose == Purpose::Read)
                .or(self.file.checkpoint.as_ref())
                .map(String::as_str)
                .unwrap_or(if self.file.literal { "Scripted." } else { "Scripted: {{ step }} steps are done." });
            let text = if request.purpose == Purpose::Estimate { &replies.len().to_string() } else { text };
            return Ok(Reply { text: text.to_owned(), ..Reply::default() });
        }
        let scripted = usize::try_from(request.step).ok().and_then(|step| replies.get(step)).ok_or_else(|| {
            ModelError::Script(format!(
                "{} has no reply {} for {}: the script has run out",
                self.origin,
                request.step + 1,
                request.agent
            ))
        })?;
        let call = |call: &ScriptedCall| ToolCall {
            name: call.tool.clone(),
            arguments: call.arguments.clone(),
            ..ToolCall::default()
        };
        Ok(Reply { text: scripted.say.clone(), calls: scripted.calls.iter().map(call).collect(), echo: None })
    }
}

/// Every match of `pattern` in `text`, each as the list of its groups, with the whole match at 0.
fn find_all(text: &str, pattern: &str) -> Result<Vec<Vec<String>>, Error> {
    let pattern = Regex::new(pattern).map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    let group = |group: Option<regex::Match<'_>>| group.map_or("", |found| found.as_str()).to_owned();
    Ok(pattern.captures_iter(text).map(|found| found.iter().map(group).collect()).collect())
}
