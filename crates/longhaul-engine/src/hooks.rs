//! Hooks: the user's own commands, which get JSON on standard input and may block or rewrite what it describes.

use std::time::Duration;

use longhaul_core::settings::Hook;
use longhaul_core::text;
use serde_json::{Value, json};

use crate::session::Session;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const BLOCKING_EXIT: i32 = 2;

impl Session {
    /// Tells the `Notification` hooks that the run needs a person.
    pub(crate) async fn notify(&self, input: Value) -> Result<(), String> {
        self.hook("Notification", &self.setup.settings.hooks.notification, input, "").await.map(drop)
    }

    /// Runs `hooks` in order on `input`, and returns its field `subject` as they leave it, or why one of them
    /// blocked. A hook that breaks blocks too: a guard that fails must not let things through.
    pub(crate) async fn hook(
        &self,
        name: &str,
        hooks: &[Hook],
        mut input: Value,
        subject: &str,
    ) -> Result<Value, String> {
        (input["hook"], input["workspace"]) = (json!(name), json!(self.workspace.root()));
        let tool = input["tool"].as_str().unwrap_or_default().to_owned();
        for hook in hooks.iter().filter(|hook| hook.tools.is_empty() || tool.is_empty() || hook.tools.contains(&tool)) {
            let limit = hook.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
            let broke =
                |problem: &str| format!("The {name} hook `{}` failed: {problem}", text::brief(&hook.command, 60));
            let jobs = self.jobs(Default::default());
            let output = jobs
                .converse(&hook.command, self.workspace.root(), input.to_string(), limit)
                .await
                .map_err(|problem| broke(&problem))?;
            let masked = |bytes: &[u8]| self.config.secrets.mask(text::decode(bytes).0.trim().to_owned());
            let (said, complaint) = (masked(&output.stdout), text::brief(&masked(&output.stderr), 2000));
            match output.status.code() {
                Some(0) if !said.starts_with('{') => continue,
                Some(0) => {}
                Some(BLOCKING_EXIT) => return Err(format!("A {name} hook blocked it: {complaint}")),
                _ => return Err(broke(&format!("{} {complaint}", output.status))),
            }
            let mut reply: Value =
                serde_json::from_str(&said).map_err(|error| broke(&format!("its output is not JSON: {error}")))?;
            if let Some(reason) = reply["block"].as_str() {
                return Err(format!("A {name} hook blocked it: {reason}"));
            }
            match reply[subject].take() {
                Value::Null => {}
                new if std::mem::discriminant(&new) == std::mem::discriminant(&input[subject]) => input[subject] = new,
                _ => return Err(broke(&format!("its `{subject}` is not of the kind that it was given"))),
            }
        }
        Ok(input[subject].take())
    }
}
