//! Hooks: the user's commands and the program's functions, which get JSON and may block or rewrite what it describes.

mod claude_code;
mod lapse;
mod matcher;
mod reply;

use std::sync::atomic::Ordering;
use std::time::Duration;

use longhaul_core::settings::{Hook, HookPoint};
use longhaul_core::text;
use serde_json::{Value, json};

use self::claude_code::Call;
pub(crate) use self::lapse::{between_turns, releasing_hooks, require_hooks, require_message_hook};
use crate::Error;
use crate::run::context::RunContext;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const BLOCKING_EXIT: i32 = 2;

impl RunContext {
    /// Tells the `Notification` hooks that the run needs a person.
    pub(crate) async fn notify(&self, input: Value) -> Result<(), String> {
        self.hook(HookPoint::Notification, input).await.map(drop)
    }

    pub(crate) fn has_hooks(&self, point: HookPoint) -> bool {
        !self.setup.settings.hooks.at(point).is_empty() || self.config.extensions.has_hook(point)
    }

    /// Refuses a hook for a tool that there is not, since it would guard nothing.
    pub(crate) fn check_hooks(&self) -> Result<(), Error> {
        let system = &self.setup.system;
        let mut own_tools = Vec::from_iter(system.agents.keys().map(String::as_str));
        own_tools.extend(self.config.extensions.tools.keys().map(String::as_str));
        for point in [HookPoint::PreToolUse, HookPoint::PostToolUse] {
            for entry in self.setup.settings.hooks.at(point).iter().flat_map(|hook| &hook.tools) {
                let checked = matcher::check(entry, &own_tools);
                checked.map_err(|problem| Error::Setup(format!("hooks.{point:?}: {problem}.")))?;
            }
        }
        Ok(())
    }

    /// Runs the hooks in order on `input`, and returns the point's subject as they leave it, or why one of them
    /// blocked. A hook that breaks blocks too: a guard that fails must not let things through.
    pub(crate) async fn hook(&self, point: HookPoint, mut input: Value) -> Result<Value, String> {
        input["hook"] = json!(point);
        input["workspace"] = json!(self.workspace.root());
        if point != HookPoint::Stop {
            return self.run_hooks(point, input).await;
        }
        // Many a `Stop` hook objects once, and would do so for ever if it were not told that it has.
        input["stop_hook_active"] = json!(self.stop_was_blocked.load(Ordering::Relaxed));
        let outcome = self.run_hooks(point, input).await;
        self.stop_was_blocked.store(outcome.is_err(), Ordering::Relaxed);
        outcome
    }

    async fn run_hooks(&self, point: HookPoint, mut input: Value) -> Result<Value, String> {
        let subject = point.subject();
        for hook in self.setup.settings.hooks.at(point) {
            for call in self.calls_to_show(point, hook, &input) {
                let given = claude_code::with_fields(point, &input, call.as_ref());
                let reply = self.run_command(point, hook, &given).await?;
                let Some(rewritten) = reply::read(point, &given, call.as_ref(), &reply)? else { continue };
                // It has rewritten the whole call, and must not rewrite its own rewriting.
                let is_done = !reply[subject].is_null() && rewritten != input[subject];
                input[subject] = rewritten;
                if is_done {
                    break;
                }
            }
        }
        for (_, function) in self.config.extensions.hooks.iter().filter(|(its, _)| *its == point) {
            let outcome = match function.call(input.clone()).await {
                Ok(reply) => reply::read(point, &input, None, &reply),
                Err(reason) => Err(reply::blocked(point, &reason)),
            };
            if let Some(rewritten) = outcome.map_err(|reason| self.config.mask(reason))? {
                input[subject] = rewritten;
            }
        }
        Ok(input[subject].take())
    }

    /// One item for each time that `hook` runs. Where `input` is about a tool, that is a call in Claude Code's terms.
    fn calls_to_show(&self, point: HookPoint, hook: &Hook, input: &Value) -> Vec<Option<Call>> {
        let Some(tool) = input["tool"].as_str() else { return vec![None] };
        let mut calls = claude_code::calls(point, tool, &input["arguments"], self.workspace.root());
        if !hook.tools.is_empty() && !matcher::matches(&hook.tools, tool) {
            calls.retain(|call| matcher::matches(&hook.tools, &call.name));
        }
        calls.into_iter().map(Some).collect()
    }

    async fn run_command(&self, point: HookPoint, hook: &Hook, input: &Value) -> Result<Value, String> {
        let limit = hook.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
        let broke =
            |problem: &str| format!("The {point:?} hook `{}` failed: {problem}", text::brief(&hook.command, 60));
        let jobs = self.config.hook_jobs();
        let output = jobs.run_unsupervised(&hook.command, self.workspace.root(), input.to_string(), limit).await;
        let output = output.map_err(|problem| broke(&problem))?;
        let masked = |bytes: &[u8]| self.config.secrets.mask(text::decode(bytes).0.trim().to_owned());
        let said = masked(&output.stdout);
        let complaint = text::brief(&masked(&output.stderr), 2000);
        match output.status.code() {
            Some(0) if !said.starts_with('{') => Ok(Value::Null),
            Some(0) => serde_json::from_str(&said).map_err(|error| broke(&format!("its output is not JSON: {error}"))),
            Some(BLOCKING_EXIT) => Err(reply::blocked(point, &complaint)),
            _ => Err(broke(&format!("{} {complaint}", output.status))),
        }
    }
}
