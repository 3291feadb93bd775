//! What the driver gives to the hooks at each point, and what it does with their answers.

use std::sync::Arc;

use longhaul_core::event::{Effect, Excerpt, Question, Status};
use longhaul_core::message::{Arguments, Message, Prompt, Purpose};
use longhaul_core::settings::HookPoint;
use longhaul_core::text;
use longhaul_tools::Outcome;
use serde_json::{Value, json};

use super::approval::how_to_answer;
use super::calls::{CallError, CallFlow};
use super::{Driver, Flow, Halt};

impl Driver {
    /// Lets the `PreModel` hooks pause the run, or rewrite the prompt's texts for this one request.
    pub(super) async fn run_pre_model_hooks(&mut self, purpose: Purpose, prompt: &mut Prompt) -> Flow {
        if !self.resources.run_context.has_hooks(HookPoint::PreModel) {
            return Ok(());
        }

        let texts = texts_by_role(prompt);
        let messages: Vec<Value> = texts.iter().map(|(role, text)| json!({"role": role, "text": text})).collect();
        let hooks = self.hooks(HookPoint::PreModel, json!({"purpose": purpose, "messages": messages}));
        let rewritten = match self.wait_or_cancel(hooks).await? {
            Ok(rewritten) => rewritten,
            Err(reason) => return Err(Halt::End(Status::Paused, reason)),
        };

        let new_messages = rewritten.as_array().into_iter().flatten();
        let new_texts: Vec<&str> = new_messages.filter_map(|message| message["text"].as_str()).collect();
        if new_texts.len() != texts.len() {
            let problem = "A PreModel hook may change the `text` of messages, but not add or remove any.";
            return Err(Halt::End(Status::Paused, problem.to_owned()));
        }
        for ((_, text), new_text) in texts.into_iter().zip(new_texts) {
            *text = new_text.to_owned();
        }
        Ok(())
    }

    /// Lets the `PreToolUse` hooks refuse a call, and returns its arguments as they leave them.
    pub(super) async fn run_pre_tool_hooks(&mut self, tool: &str, arguments: Arguments) -> CallFlow<Arguments> {
        if !self.resources.run_context.has_hooks(HookPoint::PreToolUse) {
            return Ok(arguments);
        }

        let hooks = self.hooks(HookPoint::PreToolUse, json!({"tool": tool, "arguments": arguments}));
        match self.wait_or_cancel(hooks).await? {
            Ok(rewritten) => Ok(rewritten.as_object().cloned().unwrap_or_default()),
            Err(reason) => Err(CallError::Refused(format!("Not done. {reason}"))),
        }
    }

    /// Lets the `PostToolUse` hooks rewrite or withhold the result of a call that has run.
    pub(super) async fn run_post_tool_hooks(
        &mut self,
        tool: &str,
        arguments: Arguments,
        outcome: &mut Outcome,
    ) -> Flow {
        if !self.resources.run_context.has_hooks(HookPoint::PostToolUse) {
            return Ok(());
        }

        let output = self.resources.run_context.config.secrets.mask(std::mem::take(&mut outcome.text));
        let input = json!({"tool": tool, "arguments": arguments, "ok": !outcome.is_error, "output": output});
        let hooks = self.hooks(HookPoint::PostToolUse, input);
        match self.wait_unlocked(hooks).await? {
            Ok(rewritten) => outcome.text = rewritten.as_str().unwrap_or_default().to_owned(),
            Err(reason) => {
                outcome.text = format!("The call ran, but its result is withheld. {reason}");
                outcome.is_error = true;
                outcome.pictures.clear();
            }
        }

        // The model must not be told later that it has lines which a hook has kept from it.
        if !outcome.text.contains(&output) {
            for effect in &mut outcome.effects {
                if let Effect::Read { lines, .. } = effect {
                    *lines = None;
                }
            }
        }
        Ok(())
    }

    /// The working set is read for the agent, so the hooks that guard `read_file` see it as such a call. `None` if
    /// they refuse it, or would have something else read.
    pub(super) async fn run_hooks_on_excerpt(&mut self, mut excerpt: Excerpt) -> Flow<Option<Excerpt>> {
        let Some((first, last)) = excerpt.lines else { return Ok(None) };
        let arguments = json!({"paths": [excerpt.path], "offset": first, "limit": last + 1 - first});

        if self.resources.run_context.has_hooks(HookPoint::PreToolUse) {
            let hooks = self.hooks(HookPoint::PreToolUse, json!({"tool": "read_file", "arguments": arguments}));
            if self.wait_unlocked(hooks).await?.as_ref() != Ok(&arguments) {
                return Ok(None);
            }
        }

        if self.resources.run_context.has_hooks(HookPoint::PostToolUse) {
            let input = json!({"tool": "read_file", "arguments": arguments, "ok": true, "output": excerpt.text});
            let hooks = self.hooks(HookPoint::PostToolUse, input);
            let Ok(Value::String(output)) = self.wait_unlocked(hooks).await? else { return Ok(None) };
            if output != excerpt.text {
                // It may add a remark, but not so much that the checkpoint would gain no room.
                let room = 2 * text::tokens(&excerpt.text);
                excerpt.text = text::head(&self.resources.run_context.config.secrets.mask(output), room).to_owned();
                excerpt.lines = None;
            }
        }
        Ok(Some(excerpt))
    }

    /// The same for what a background command has printed, which is the late result of its `shell` call.
    pub(super) async fn run_post_job_hooks(&mut self, command: &str, outcome: &mut Outcome) {
        if !self.resources.run_context.has_hooks(HookPoint::PostToolUse) {
            return;
        }

        let output = self.resources.run_context.config.mask(std::mem::take(&mut outcome.text));
        let arguments = json!({"command": command, "background": true});
        let input = json!({"tool": "shell", "arguments": arguments, "ok": !outcome.is_error, "output": output});
        let hooks = self.hooks(HookPoint::PostToolUse, input);
        outcome.text = match hooks.await {
            Ok(output) => output.as_str().unwrap_or_default().to_owned(),
            Err(reason) => format!("A background command has ended, but its result is withheld. {reason}"),
        };
    }

    /// What the `Stop` hooks object to in the agent's `result`, if anything.
    pub(super) async fn run_stop_hooks(&mut self, result: &str) -> Flow<Option<String>> {
        let hooks = self.hooks(HookPoint::Stop, json!({"result": result}));
        let outcome = self.wait_or_cancel(hooks).await?;
        Ok(outcome.err())
    }

    /// Tells the user's channels and `Notification` hooks at once, since the turn may go on for hours.
    pub(super) async fn notify_of_question(&mut self, question: &Question) -> Flow {
        self.shared.send_word();
        let input = json!({
            "run": self.shared.run(),
            "agent": self.agent().name,
            "status": Status::Waiting,
            "text": how_to_answer(question),
            "question": question,
        });
        let run_context = Arc::clone(&self.resources.run_context);
        if let Err(problem) = self.wait_unlocked(run_context.notify(input)).await? {
            self.notice(problem).await?;
        }
        Ok(())
    }

    /// A future that runs the hooks on `input`, with the run and the agent added. It does not borrow the driver, so it
    /// can be awaited without the lock.
    fn hooks(&self, point: HookPoint, mut input: Value) -> impl Future<Output = Result<Value, String>> + use<> {
        input["run"] = json!(self.shared.run());
        input["agent"] = json!(self.agent().name);
        let run_context = Arc::clone(&self.resources.run_context);
        async move { run_context.hook(point, input).await }
    }
}

/// The texts of `prompt` in order, each with the role that hooks are told.
fn texts_by_role(prompt: &mut Prompt) -> Vec<(&'static str, &mut String)> {
    let mut texts = vec![("system", &mut prompt.system)];
    for message in &mut prompt.messages {
        texts.push(match message {
            Message::User { text, .. } => ("user", text),
            Message::Assistant(reply) => ("assistant", &mut reply.text),
            Message::Tool { text, .. } => ("tool", text),
        });
    }
    texts
}
