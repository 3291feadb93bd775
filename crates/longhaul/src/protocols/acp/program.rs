//! The `_longhaul` extension: a client that takes a run's own events, and has tools and hooks of its own.

use std::path::PathBuf;

use anyhow::{Result, bail};
use longhaul_engine::events::{About, Event, Kind};
use longhaul_engine::infiagent::Import;
use longhaul_engine::{HookPoint, Runtime, Tool, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use super::peer::Peer;
use crate::protocols::follow::TurnClient;

/// What a program asks for when it opens a session.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Options {
    settings: Vec<String>,
    /// InfiAgent's two settings files, which `settings` override.
    llm_config: Option<PathBuf>,
    app_config: Option<PathBuf>,
    tools: Vec<Declaration>,
    hooks: Vec<HookPoint>,
    pub(super) drop_hooks: bool,
    pub(super) events: bool,
    pub(super) detached: bool,
}

/// One of the program's own tools.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declaration {
    name: String,
    #[serde(default)]
    description: String,
    parameters: Value,
    #[serde(default)]
    only_reads: bool,
    #[serde(default)]
    needs_approval: bool,
}

impl Options {
    pub(super) fn flags(&self) -> Result<Vec<String>> {
        let import = Import::read([self.llm_config.clone(), self.app_config.clone()])?;
        let mut flags = import.flags();
        flags.extend_from_slice(&self.settings);
        Ok(flags)
    }

    /// Gives `runtime` the program's tools and hooks, each of which is a request to `peer`.
    pub(super) fn add_tools_and_hooks(&self, mut runtime: Runtime, peer: &Peer, session: &str) -> Result<Runtime> {
        let has_tools_or_hooks = !self.tools.is_empty() || !self.hooks.is_empty();
        if self.detached && has_tools_or_hooks {
            bail!("A detached session can have no tools or hooks.");
        }

        for declaration in &self.tools {
            runtime = runtime.with_tool(declaration.to_tool(peer.clone(), session.to_owned()))?;
        }
        for point in &self.hooks {
            let peer = peer.clone();
            let session = session.to_owned();
            runtime = runtime.with_hook(*point, move |input: Value| {
                let params = json!({"sessionId": session, "input": input});
                request_or_wait(peer.clone(), "_longhaul/hook", params)
            });
        }
        Ok(runtime)
    }
}

impl Declaration {
    fn to_tool(&self, peer: Peer, session: String) -> Tool {
        let name = self.name.clone();
        let function = move |call: ToolCall| {
            let params = json!({
                "sessionId": session,
                "name": name,
                "arguments": call.arguments,
                "agent": call.agent,
                "workspace": call.workspace,
            });
            call_tool(peer.clone(), params)
        };
        Tool::from_schema(&self.name, &self.description, self.parameters.clone(), function)
            .only_reads(self.only_reads)
            .needs_approval(self.needs_approval)
    }
}

async fn call_tool(peer: Peer, params: Value) -> Result<String, String> {
    let result = request_or_wait(peer, "_longhaul/tool", params).await?;
    let text = result["text"].as_str().unwrap_or_default().to_owned();
    if result["is_error"] == true { Err(text) } else { Ok(text) }
}

/// If the program has gone, this waits until the run is halted, so that the call is left open as after any crash.
async fn request_or_wait(peer: Peer, method: &'static str, params: Value) -> Result<Value, String> {
    let Some(response) = peer.request(method, params).await else { return std::future::pending().await };
    response
}

/// Sends a turn's events to a program as they are.
pub(super) struct Program {
    peer: Peer,
    session: String,
}

impl Program {
    pub(super) fn new(peer: Peer, session: &str) -> Self {
        Self { peer, session: session.to_owned() }
    }
}

impl TurnClient for Program {
    async fn show(&mut self, event: &Event) {
        // A program gives its settings with every session, so it need not hear that a key was not stored.
        if !matches!(&event.kind, Kind::Notice { about: Some(About::KeyNotStored), .. }) {
            self.peer.notify("_longhaul/event", json!({"sessionId": self.session, "event": event}));
        }
    }

    async fn ask(&mut self, question: &Event, problem: Option<&str>) -> Option<String> {
        let params = json!({"sessionId": self.session, "event": question, "problem": problem});
        let response = self.peer.request("_longhaul/question", params).await?.ok()?;
        response["text"].as_str().map(str::to_owned)
    }
}
