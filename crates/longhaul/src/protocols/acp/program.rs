//! The `_longhaul` extension: a client that takes a run's own events, and has tools and hooks of its own.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use longhaul_engine::events::{About, Event, Kind};
use longhaul_engine::infiagent::Import;
use longhaul_engine::{HookPoint, Runtime, Tool, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Peer;
use crate::protocols::attend::Audience;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Options {
    settings: Vec<String>,
    /// InfiAgent's files, whose settings lie below those.
    llm_config: Option<PathBuf>,
    app_config: Option<PathBuf>,
    tools: Vec<Declaration>,
    hooks: Vec<HookPoint>,
    pub(super) drop_hooks: bool,
    pub(super) events: bool,
    pub(super) detached: bool,
}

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

/// If the program has gone, this waits until the run is halted, so that the call is left open as after any crash.
async fn answer(peer: Peer, method: &str, params: Value) -> Result<Value, String> {
    let Some(answer) = peer.request(method, params).await else { return std::future::pending().await };
    answer
}

impl Options {
    pub(super) fn flags(&self) -> Result<Vec<String>> {
        Ok([Import::read([self.llm_config.clone(), self.app_config.clone()])?.flags(), self.settings.clone()].concat())
    }

    pub(super) fn extend(&self, mut runtime: Runtime, peer: &Peer, session: &str) -> Result<Runtime> {
        ensure!(
            !self.detached || (self.tools.is_empty() && self.hooks.is_empty()),
            "A detached session can have no tools or hooks."
        );
        for Declaration { name, description, parameters, only_reads, needs_approval } in &self.tools {
            let (peer, about) = (peer.clone(), json!({"sessionId": session, "name": name}));
            let call = move |ToolCall { arguments, agent, workspace, .. }: ToolCall| {
                let mut params = about.clone();
                (params["arguments"], params["agent"], params["workspace"]) =
                    (arguments.into(), agent.into(), json!(workspace));
                let answer = answer(peer.clone(), "_longhaul/tool", params);
                async {
                    let result = answer.await?;
                    let text = result["text"].as_str().unwrap_or_default().to_owned();
                    if result["is_error"] == true { Err(text) } else { Ok(text) }
                }
            };
            let tool = Tool::from_schema(name, description, parameters.clone(), call);
            runtime = runtime.with_tool(tool.only_reads(*only_reads).needs_approval(*needs_approval))?;
        }
        Ok(self.hooks.iter().fold(runtime, |runtime, point| {
            let (peer, session) = (peer.clone(), session.to_owned());
            runtime.with_hook(*point, move |input| {
                answer(peer.clone(), "_longhaul/hook", json!({"sessionId": session, "input": input}))
            })
        }))
    }
}

pub(super) struct Program {
    peer: Peer,
    session: String,
}

impl Program {
    pub(super) fn new(peer: Peer, session: &str) -> Self {
        Self { peer, session: session.to_owned() }
    }
}

impl Audience for Program {
    async fn show(&mut self, event: &Event) {
        // A program gives its settings with every session.
        if !matches!(&event.kind, Kind::Notice { about: Some(About::KeyNotStored), .. }) {
            self.peer.notify("_longhaul/event", json!({"sessionId": self.session, "event": event}));
        }
    }

    async fn ask(&mut self, question: &Event, problem: Option<&str>) -> Option<String> {
        let params = json!({"sessionId": self.session, "event": question, "problem": problem});
        self.peer.request("_longhaul/question", params).await?.ok()?["text"].as_str().map(str::to_owned)
    }
}
