//! A run's events as an editor's `session/update`s, and its approvals as requests for permission.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use longhaul_core::event::Consent;
use longhaul_core::message::Arguments;
use longhaul_core::text;
use longhaul_engine::events::{About, AnswerKind, Event, Kind, QuestionKind, Role};
use longhaul_engine::{Ending, Runtime, Status};
use serde_json::{Value, json};

use super::Peer;
use crate::protocols::attend::Audience;

const TITLE_CHARACTERS: usize = 120;

pub(super) struct Editor {
    runtime: Runtime,
    peer: Peer,
    session: String,
    workspace: PathBuf,
    /// The attempt at a reply that is arriving, and its text so far.
    draft: (String, String),
    /// The top agent's last words, which are often the result too.
    said: String,
    /// The calls that the editor has been told of, and that have not finished.
    announced: HashSet<String>,
    /// Those of them that show a diff.
    with_diff: HashSet<String>,
}

fn words(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn call_id(event: &Event, call: &str) -> String {
    event.instance.as_ref().map_or_else(|| call.to_owned(), |instance| format!("{instance}:{call}"))
}

fn kind_of(tool: &str) -> &'static str {
    match tool {
        "read_file" | "read_document" | "ask_document" | "list_files" => "read",
        "write_file" | "edit_file" | "copy_file" => "edit",
        "delete_file" => "delete",
        "move_file" => "move",
        "grep" | "recall" | "web_search" | "search_papers" => "search",
        "shell" | "job" => "execute",
        "fetch_page" | "download" | "browser" => "fetch",
        "todo" | "calculate" => "think",
        _ => "other",
    }
}

/// The file, and the old and the new text of the hunks, of a unified diff.
fn sides(patch: &str) -> Option<(&str, Option<String>, String)> {
    let (heading, hunks) = patch.split_once("\n@@")?;
    let path = heading.lines().find_map(|line| line.strip_prefix("+++ "))?;
    let side = |mark: char| {
        let kept = |line: &'_ str| {
            if line.starts_with("@@") {
                Some("…\n".to_owned())
            } else {
                line.strip_prefix([mark, ' ']).map(str::to_owned)
            }
        };
        String::from_iter(hunks.split_inclusive('\n').skip(1).filter_map(kept))
    };
    Some((path.strip_prefix("b/").unwrap_or(path), Some(side('-')).filter(|old| !old.is_empty()), side('+')))
}

impl Editor {
    pub(super) fn new(runtime: Runtime, peer: Peer, session: &str, workspace: &Path) -> Self {
        let (draft, said, announced, with_diff) = Default::default();
        Self {
            runtime,
            peer,
            session: session.to_owned(),
            workspace: workspace.to_owned(),
            draft,
            said,
            announced,
            with_diff,
        }
    }

    pub(super) fn update(&self, update: Value) {
        self.peer.notify("session/update", json!({"sessionId": self.session, "update": update}));
    }

    fn chunk(&self, kind: &str, text: &str) {
        if !text.is_empty() {
            self.update(json!({"sessionUpdate": format!("{kind}_chunk"), "content": words(text)}));
        }
    }

    pub(super) async fn replay(&mut self, event: &Event) {
        match &event.kind {
            Kind::Message { role: Role::User, text, .. } | Kind::Answered { answer: AnswerKind::Text, text, .. } => {
                self.chunk("user_message", text)
            }
            Kind::RunFinished(ending) => self.conclude(ending),
            _ => self.show(event).await,
        }
    }

    /// Says the result, or why the turn has stopped, unless that has been said.
    pub(super) fn conclude(&mut self, Ending { status, result, .. }: &Ending) {
        let said = std::mem::take(&mut self.said);
        if !matches!(status, Status::Waiting | Status::Cancelled) && said.trim() != result.trim() {
            let gap = if said.is_empty() { "" } else { "\n\n" };
            let label = if *status == Status::Completed { String::new() } else { format!("[{}] ", status.name()) };
            self.chunk("agent_message", &format!("{gap}{label}{result}"));
        }
    }

    /// Tells of a call for the first time, or updates it. `name` titles it, unless `fields` do.
    fn call(&mut self, event: &Event, call: &str, name: &str, mut fields: Value) {
        let id = call_id(event, call);
        let is_new = self.announced.insert(id.clone());
        (fields["sessionUpdate"], fields["toolCallId"]) =
            (if is_new { "tool_call" } else { "tool_call_update" }.into(), id.into());
        if is_new || fields["title"].is_string() {
            let by =
                event.instance.as_ref().and(event.agent.as_ref()).map(|agent| format!("{agent}: ")).unwrap_or_default();
            let title = text::brief(&format!("{by}{}", fields["title"].as_str().unwrap_or(name)), TITLE_CHARACTERS);
            (fields["title"], fields["kind"]) = (title.into(), kind_of(name).into());
        }
        self.update(fields);
    }

    fn diff(&self, path: &str, old: Option<&str>, new: &str) -> Value {
        json!({"type": "diff", "path": self.workspace.join(path), "oldText": old, "newText": new})
    }

    /// What `write_file` makes of a file, if its old text can be had. A diff without that would call the file new.
    async fn rewrite(&self, event: &Event, given: &Value) -> Option<Value> {
        let (path, content) = given["path"].as_str().zip(given["content"].as_str())?;
        let old = self.runtime.replaced_text(&event.run, event.seq?).await.ok()??;
        let kept = old.as_deref().filter(|_| given["append"] == true).unwrap_or_default();
        Some(self.diff(path, old.as_deref(), &format!("{kept}{content}")))
    }

    async fn started(&mut self, event: &Event, call: &str, tool: &str, arguments: &Arguments) {
        let given = json!(arguments);
        let paths = Vec::from_iter(
            given["paths"].as_array().into_iter().flatten().chain([&given["path"]]).filter_map(Value::as_str),
        );
        let subject =
            ["command", "pattern", "query", "url", "task", "from"].iter().find_map(|name| given[name].as_str());
        let locations = Value::from_iter(paths.iter().map(|path| json!({"path": self.workspace.join(path)})));
        let title = format!("{tool} {}", subject.map_or_else(|| paths.join(", "), str::to_owned));
        let mut fields =
            json!({"title": title.trim(), "status": "in_progress", "rawInput": given, "locations": locations});
        let (path, edits) =
            (given["path"].as_str().unwrap_or_default(), given["edits"].as_array().into_iter().flatten());
        let edited = edits.map(|edit| self.diff(path, edit["old"].as_str(), edit["new"].as_str().unwrap_or_default()));
        let mut diffs = Vec::from_iter(edited);
        if tool == "write_file" && given["line_range"].is_null() {
            diffs.extend(self.rewrite(event, &given).await);
        }
        // The diff that an approval showed has the old text too.
        if kind_of(tool) == "edit" && !diffs.is_empty() && self.with_diff.insert(call_id(event, call)) {
            fields["content"] = diffs.into();
        }
        self.call(event, call, tool, fields);
    }

    fn proposal(&self, tool: Option<&str>, text: &str) -> Value {
        // Anything else, a command above all, may only look like a diff.
        let change = sides(text).filter(|_| matches!(tool, Some("write_file" | "edit_file")));
        let title = format!("{} {}", tool.unwrap_or("Approve"), change.as_ref().map_or(text, |(path, ..)| path));
        let diff = change.map(|(path, old, new)| self.diff(path, old.as_deref(), &new));
        json!({"title": title, "status": "pending", "content": [diff.unwrap_or_else(|| json!({"type": "content", "content": words(text)}))]})
    }
}

impl Audience for Editor {
    async fn show(&mut self, event: &Event) {
        let is_top = event.instance.is_none();
        match &event.kind {
            Kind::Delta { text, reasoning: true, .. } if is_top => self.chunk("agent_thought", text),
            Kind::Delta { attempt, text, .. } if is_top => {
                if self.draft.0 != *attempt {
                    // What was sent of a reply that failed cannot be taken back.
                    self.chunk("agent_message", if self.draft.1.is_empty() { "" } else { "\n\n" });
                    self.draft = (attempt.clone(), String::new());
                }
                self.draft.1.push_str(text);
                self.chunk("agent_message", text);
            }
            Kind::Message { role: Role::Assistant, text, .. } if is_top => {
                let (_, sent) = std::mem::take(&mut self.draft);
                self.chunk(
                    "agent_message",
                    &text.strip_prefix(&sent).map_or_else(|| format!("\n\n{text}"), str::to_owned),
                );
                self.said.clone_from(text);
            }
            Kind::Message { role: Role::Assistant, text, .. } if !text.is_empty() => {
                self.chunk("agent_thought", &format!("{}: {text}\n", event.agent.as_deref().unwrap_or_default()));
            }
            Kind::Notice { text, about: None | Some(About::NoSandbox | About::ClockJumped), .. }
            | Kind::Error { text } => self.chunk("agent_thought", &format!("{text}\n")),
            Kind::ToolStarted { call, tool, arguments, .. } => self.started(event, call, tool, arguments).await,
            Kind::ToolFinished { call, tool, ok, output, todos, .. } => {
                let mut fields = json!({"status": if *ok { "completed" } else { "failed" }, "rawOutput": output});
                if !self.with_diff.remove(&call_id(event, call)) || !ok {
                    fields["content"] = json!([{"type": "content", "content": words(output)}]);
                }
                self.call(event, call, tool, fields);
                self.announced.remove(&call_id(event, call));
                if let Some(todos) = todos.as_ref().filter(|_| is_top) {
                    let entries = todos.iter().map(|todo| json!({"content": todo.text, "priority": "medium", "status": if todo.done { "completed" } else { "pending" }}));
                    self.update(json!({"sessionUpdate": "plan", "entries": Value::from_iter(entries)}));
                }
            }
            Kind::Question { kind: QuestionKind::Ask, text, .. } => {
                self.chunk("agent_message", &format!("{}{text}", if self.said.is_empty() { "" } else { "\n\n" }))
            }
            Kind::Question { call, tool, text, .. } => {
                let fields = self.proposal(tool.as_deref(), text);
                self.with_diff.extend((fields["content"][0]["type"] == "diff").then(|| call_id(event, call)));
                self.call(event, call, tool.as_deref().unwrap_or_default(), fields);
            }
            _ => {}
        }
    }

    /// An agent's own question is left open: the user's next prompt answers it.
    async fn ask(&mut self, question: &Event, _: Option<&str>) -> Option<String> {
        let Kind::Question {
            call, kind: kind @ (QuestionKind::Approval | QuestionKind::Stage), tool, needs, text, ..
        } = &question.kind
        else {
            return None;
        };
        let offered = if *kind == QuestionKind::Stage {
            &["yes", "no"]
        } else {
            Consent::words(tool.as_deref() == Some("shell"), *needs)
        };
        let options = [
            ("yes", "Allow", "allow_once"),
            ("always", "Always allow this", "allow_always"),
            ("auto", "Allow, and switch to auto", "allow_always"),
            ("no", "Reject", "reject_once"),
        ];
        let options = options
            .into_iter()
            .filter(|(id, ..)| offered.contains(id))
            .map(|(id, name, kind)| json!({"optionId": id, "name": name, "kind": kind}));
        let mut proposal = self.proposal(tool.as_deref(), text);
        (proposal["toolCallId"], proposal["kind"]) =
            (call_id(question, call).into(), kind_of(tool.as_deref().unwrap_or_default()).into());
        let params = json!({"sessionId": self.session, "toolCall": proposal, "options": Value::from_iter(options)});
        let answer = self.peer.request("session/request_permission", params).await?.ok()?["outcome"]["optionId"]
            .as_str()?
            .to_owned();
        if *kind == QuestionKind::Stage {
            self.call(question, call, "", json!({"status": if answer == "yes" { "completed" } else { "failed" }}));
        }
        Some(answer)
    }
}
