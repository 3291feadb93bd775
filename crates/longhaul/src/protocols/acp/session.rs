//! A session, which is a run: its settings, and its prompts.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use longhaul_engine::events::{Kind, QuestionKind};
use longhaul_engine::{Continue, Drive, Error, Input, Runtime, Status, StoreError};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Peer;
use super::editor::Editor;
use super::program::{Options, Program};
use crate::commands::may_need_repeating;
use crate::protocols::attend::attend;

const MODES: [(&str, &str, &str); 4] = [
    ("ask", "Ask", "Every change and command asks"),
    ("auto", "Auto", "Edits and sandboxed commands go ahead"),
    ("all", "Allow all", "Nothing asks; deny rules and the sandbox hold"),
    ("read-only", "Read only", "Nothing is changed"),
];

#[derive(Deserialize)]
pub(super) struct Meta<T: Default> {
    #[serde(default)]
    longhaul: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Opening {
    pub(super) cwd: PathBuf,
    #[serde(default)]
    pub(super) mcp_servers: Vec<Value>,
    #[serde(rename = "_meta")]
    pub(super) meta: Option<Meta<Options>>,
}

#[derive(Deserialize)]
pub(super) struct Prompt {
    prompt: Vec<Value>,
    #[serde(rename = "_meta")]
    meta: Option<Meta<PromptOptions>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct PromptOptions {
    answer: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    text: String,
    to: Option<u64>,
}

pub(super) struct Session {
    runtime: Runtime,
    peer: Peer,
    id: String,
    workspace: PathBuf,
    /// Those that the run has yet to be given, and those that it does not store.
    flags: Mutex<Vec<String>>,
    wants_events: bool,
    is_detached: bool,
    drops_hooks: bool,
    cancel: Mutex<CancellationToken>,
}

/// The editor's MCP servers, as a flag.
fn servers_flag(servers: &[Value]) -> Option<String> {
    let map = |pairs: &Value| {
        let pair = |pair: &Value| Some((pair["name"].as_str()?.to_owned(), pair["value"].clone()));
        Value::Object(pairs.as_array().into_iter().flatten().filter_map(pair).collect())
    };
    let server = |server: &Value| {
        let own = json!({
            "command": server["command"], "args": server["args"], "env": map(&server["env"]),
            "url": server["url"], "headers": map(&server["headers"]),
        });
        Some((server["name"].as_str()?.to_owned(), own))
    };
    (!servers.is_empty()).then(|| format!("mcp_servers={}", Value::from_iter(servers.iter().filter_map(server))))
}

fn text_of(block: &Value) -> Result<String> {
    let field = |value: &Value, name: &str| value[name].as_str().unwrap_or_default().to_owned();
    let place = |uri: String| {
        url::Url::parse(&uri)
            .ok()
            .and_then(|url| url.to_file_path().ok())
            .map_or(uri, |path| path.display().to_string())
    };
    Ok(match (block["type"].as_str(), &block["resource"]) {
        (Some("text"), _) => field(block, "text"),
        (Some("resource_link"), _) => place(field(block, "uri")),
        (Some("resource"), resource) if resource["text"].is_string() => {
            format!("\n<file path=\"{}\">\n{}\n</file>\n", place(field(resource, "uri")), field(resource, "text"))
        }
        (Some("resource"), resource) => place(field(resource, "uri")),
        _ => bail!("A prompt can hold only text and files. Save an image in the workspace, and name it."),
    })
}

impl Session {
    pub(super) fn open(runtime: &Runtime, peer: Peer, id: &str, flags: &[String], opening: Opening) -> Result<Self> {
        let options = opening.meta.map(|meta| meta.longhaul).unwrap_or_default();
        let flags = [flags.to_vec(), Vec::from_iter(servers_flag(&opening.mcp_servers)), options.flags()?].concat();
        let (runtime, wants_events, is_detached) =
            (options.extend(runtime.clone(), &peer, id)?, options.events, options.detached);
        let workspace = runtime.config(&opening.cwd, &flags)?.open_workspace()?.root().to_owned();
        Ok(Self {
            runtime,
            peer,
            id: id.to_owned(),
            workspace,
            flags: Mutex::new(flags),
            wants_events,
            is_detached,
            drops_hooks: options.drop_hooks,
            cancel: Mutex::default(),
        })
    }

    pub(super) fn is_detached(&self) -> bool {
        self.is_detached
    }

    /// What cancels the prompt that has just come.
    pub(super) fn turn(&self) -> CancellationToken {
        self.cancel.lock().child_token()
    }

    pub(super) fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock()).cancel();
    }

    async fn status(&self) -> Result<Option<Status>> {
        match self.runtime.find(&self.workspace, Some(&self.id)).await {
            Err(Error::Store(StoreError::NoSuchRun(_))) => Ok(None),
            found => Ok(Some(found?.status)),
        }
    }

    async fn mode(&self) -> Result<Value> {
        let stored = if self.status().await?.is_some() { self.runtime.flags(&self.id).await? } else { Vec::new() };
        let chosen = stored.into_iter().chain(self.flags.lock().clone()).rfind(|flag| flag.starts_with("approve="));
        Ok(json!(self.runtime.config(&self.workspace, chosen.as_slice())?.settings().approve))
    }

    pub(super) async fn modes(&self) -> Result<Value> {
        let modes = MODES.map(|(id, name, description)| json!({"id": id, "name": name, "description": description}));
        Ok(json!({"currentModeId": self.mode().await?, "availableModes": modes}))
    }

    pub(super) async fn set_mode(&self, mode: &str) -> Result<()> {
        ensure!(MODES.iter().any(|(id, ..)| *id == mode), "There is no mode {mode}.");
        let flag = format!("approve={mode}");
        self.flags.lock().push(flag.clone());
        match self.runtime.reload(&self.id, &[flag]).await {
            // It is not at work, and gets the flag with its next prompt or answer.
            Err(Error::Conflict(_) | Error::Store(StoreError::NoSuchRun(_))) => Ok(()),
            reloaded => Ok(reloaded?),
        }
    }

    /// What goes with an answer, such as a mode that was chosen while its question was open.
    fn take_flags(&self) -> Vec<String> {
        let mut flags = self.flags.lock();
        let taken = flags.clone();
        flags.retain(|flag| may_need_repeating(flag));
        taken
    }

    fn editor(&self) -> Editor {
        Editor::new(self.runtime.clone(), self.peer.clone(), &self.id, &self.workspace)
    }

    pub(super) async fn replay(&self) -> Result<()> {
        let (mut editor, mut after) = (self.editor(), 0);
        while !self.wants_events
            && let page @ [.., last] = &self.runtime.events(&self.id, after).await?[..]
        {
            for event in page {
                editor.replay(event).await;
            }
            after = last.seq.unwrap_or(u64::MAX);
        }
        Ok(())
    }

    /// `None` if the run is being driven already, and has been left the message.
    async fn take_up(&self, Prompt { prompt, meta }: Prompt, flags: &[String]) -> Result<Option<Drive>> {
        let text = prompt.iter().map(text_of).collect::<Result<Vec<_>>>()?.join(" ");
        let Some(status) = self.status().await? else {
            return Ok(Some(self.runtime.start_with_id(self.id.clone(), &self.workspace, &text, flags).await?));
        };
        let questions = if status == Status::Waiting { self.runtime.questions(&self.id).await? } else { Vec::new() };
        let is_asked =
            questions.first().is_some_and(|first| matches!(first.kind, Kind::Question { kind: QuestionKind::Ask, .. }));
        let input = match meta.and_then(|meta| meta.longhaul.answer) {
            Some(Answer { text, to }) => Input::Answer { text, to },
            None if prompt.is_empty() => Input::Nothing,
            None if is_asked => Input::Answer { text, to: questions[0].seq },
            None => Input::Message(text),
        };
        let how = Continue::new(input).with_flags(flags.to_vec()).dropping_hooks(self.drops_hooks);
        Ok(self.runtime.resume(&self.id, how).await?)
    }

    pub(super) async fn prompt(&self, prompt: Prompt, cancel: &CancellationToken) -> Result<Value> {
        let flags = self.flags.lock().clone();
        let drive = self.take_up(prompt, &flags).await?;
        self.flags.lock().retain(|flag| may_need_repeating(flag) || !flags.contains(flag));
        let ending = match drive {
            None => None,
            Some(drive) if self.wants_events => Some(
                attend(
                    &self.runtime,
                    drive,
                    &|| self.take_flags(),
                    cancel,
                    &mut Program::new(self.peer.clone(), &self.id),
                )
                .await?,
            ),
            Some(drive) => {
                let (mut editor, mode) = (self.editor(), self.mode().await?);
                let ending = attend(&self.runtime, drive, &|| self.take_flags(), cancel, &mut editor).await?;
                editor.conclude(&ending);
                // The answer `auto` changes it.
                if let Some(now) = Some(self.mode().await?).filter(|now| *now != mode) {
                    editor.update(json!({"sessionUpdate": "current_mode_update", "currentModeId": now}));
                }
                Some(ending)
            }
        };
        // A program's process ends with its prompt.
        if self.wants_events {
            cancel.run_until_cancelled(self.runtime.finish_background_runs()).await;
        }
        let reason = match ending.as_ref().map(|ending| ending.status) {
            _ if cancel.is_cancelled() => "cancelled",
            Some(Status::Cancelled) => "cancelled",
            Some(Status::BudgetExhausted) => "max_turn_requests",
            _ => "end_turn",
        };
        Ok(json!({"stopReason": reason, "_meta": {"longhaul": {"ending": ending}}}))
    }
}
