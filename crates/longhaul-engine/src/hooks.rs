//! Hooks: the user's commands and the program's functions, which get JSON and may block or rewrite what it describes.

use std::time::Duration;

use longhaul_core::settings::{Hook, HookPoint};
use longhaul_core::text;
use serde_json::{Value, json};

use crate::session::Session;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const BLOCKING_EXIT: i32 = 2;

/// Puts what a hook replied into `input`.
fn take_reply(point: HookPoint, input: &mut Value, mut reply: Value) -> Result<(), String> {
    if let Some(reason) = reply["block"].as_str() {
        return Err(format!("A {point:?} hook blocked it: {reason}"));
    }
    let subject = point.subject();
    match reply.get_mut(subject).map(Value::take).unwrap_or_default() {
        Value::Null => {}
        new if std::mem::discriminant(&new) == std::mem::discriminant(&input[subject]) => input[subject] = new,
        _ => return Err(format!("A {point:?} hook failed: its `{subject}` is not of the kind that it was given")),
    }
    Ok(())
}

impl Session {
    /// Tells the `Notification` hooks that the run needs a person.
    pub(crate) async fn notify(&self, input: Value) -> Result<(), String> {
        self.hook(HookPoint::Notification, input).await.map(drop)
    }

    pub(crate) fn has_hooks(&self, point: HookPoint) -> bool {
        !self.setup.settings.hooks.at(point).is_empty()
            || self.config.extensions.hooks.iter().any(|(its, _)| *its == point)
    }

    /// Runs the hooks in order on `input`, and returns the point's subject as they leave it, or why one of them
    /// blocked. A hook that breaks blocks too: a guard that fails must not let things through.
    pub(crate) async fn hook(&self, point: HookPoint, mut input: Value) -> Result<Value, String> {
        (input["hook"], input["workspace"]) = (json!(point), json!(self.workspace.root()));
        let tool = input["tool"].as_str().unwrap_or_default().to_owned();
        let applies = |hook: &&Hook| hook.tools.is_empty() || tool.is_empty() || hook.tools.contains(&tool);
        for hook in self.setup.settings.hooks.at(point).iter().filter(applies) {
            let reply = self.run_command(point, hook, &input).await?;
            take_reply(point, &mut input, reply)?;
        }
        for (_, function) in self.config.extensions.hooks.iter().filter(|(its, _)| *its == point) {
            let reply = function.call(input.clone()).await.unwrap_or_else(|reason| json!({"block": reason}));
            take_reply(point, &mut input, reply).map_err(|reason| self.config.mask(reason))?;
        }
        Ok(input[point.subject()].take())
    }

    async fn run_command(&self, point: HookPoint, hook: &Hook, input: &Value) -> Result<Value, String> {
        let limit = hook.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
        let broke =
            |problem: &str| format!("The {point:?} hook `{}` failed: {problem}", text::brief(&hook.command, 60));
        let jobs = self.config.jobs(Default::default());
        let output = jobs.converse(&hook.command, self.workspace.root(), input.to_string(), limit).await;
        let output = output.map_err(|problem| broke(&problem))?;
        let masked = |bytes: &[u8]| self.config.secrets.mask(text::decode(bytes).0.trim().to_owned());
        let (said, complaint) = (masked(&output.stdout), text::brief(&masked(&output.stderr), 2000));
        match output.status.code() {
            Some(0) if !said.starts_with('{') => Ok(Value::Null),
            Some(0) => serde_json::from_str(&said).map_err(|error| broke(&format!("its output is not JSON: {error}"))),
            Some(BLOCKING_EXIT) => Ok(json!({"block": complaint})),
            _ => Err(broke(&format!("{} {complaint}", output.status))),
        }
    }
}
