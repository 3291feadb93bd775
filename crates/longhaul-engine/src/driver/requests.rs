//! Turns a model's reply into events: a step, a plan, a checkpoint, or a reply that cannot be used.

use std::collections::HashSet;

use longhaul_core::event::{Event, Excerpt, Flaw, Spend, Status};
use longhaul_core::message::{Message, Prompt, Purpose, Reply};
use longhaul_core::reply::{is_written_call, without_runtime_notes};
use longhaul_core::settings::{HookPoint, Profile};
use longhaul_core::state::Gauge;
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_model::{Completion, ModelError};
use serde_json::{Value, json};

use super::{Driver, Flow, Halt, estimate};
use crate::services::models;

const MAX_OVERFLOWS: u32 = 12;
/// A file that was changed within this many steps counts as being edited.
const EDITING_STEPS: usize = 5;
const MAX_EXCERPTS: usize = 2;
const LINES_BEFORE_EDIT: usize = 10;
/// Below this, fixed overheads swamp the ratio of reported to estimated tokens.
const MIN_TOKENS_TO_GAUGE: u64 = 500;

impl Driver {
    /// The model for `purpose`: its role's own, or else the first of the acting chain that has not failed.
    pub(super) fn model_for(&self, purpose: Purpose) -> Option<&Profile> {
        let own = match purpose {
            Purpose::Act => None,
            Purpose::Read => self.resources.models.reader.as_ref(),
            _ => self.resources.models.checkpointer.as_ref(),
        };
        self.shared.first_usable(own.into_iter().chain(&self.resources.models.actors))
    }

    pub(super) async fn request(&mut self, purpose: Purpose, mut prompt: Prompt, insist: bool) -> Flow {
        self.show_to_hooks(purpose, &mut prompt).await?;
        let model = self.model_for(purpose).unwrap_or(&self.resources.models.actors[0]).clone();
        let completion = match self.complete(&model, purpose, &prompt, insist).await? {
            Ok(completion) => completion,
            Err(ModelError::Overflow { message, limit, counted }) => {
                self.overflows += 1;
                if self.overflows > MAX_OVERFLOWS {
                    return Err(Halt::End(
                        Status::Paused,
                        format!("{} refuses every prompt as too long: {message}", model.name),
                    ));
                }
                let learnt = self.capacity(&model).overflowed(self.agent().state, prompt.tokens(), limit, counted);
                return Ok(self.record(learnt).await?);
            }
            // The prompt has to be made anew.
            Err(ModelError::Adapted(_)) => return Ok(()),
            Err(error) => return Box::pin(self.give_up_on(&model, purpose, error)).await,
        };
        self.overflows = 0;
        let (spend, was_cut) = spend(&model, &prompt, &completion);
        let Completion { mut reply, flaw, .. } = completion;
        remove_runtime_notes(&mut reply, &prompt);
        let discarded = |flaw: Flaw, spend: Spend| Event::Discarded { purpose, flaw, text: reply.text.clone(), spend };
        let event = match purpose {
            _ if let Some(flaw) = flaw.or_else(|| flaw_of(&reply, purpose, &prompt)) => discarded(flaw, spend),
            Purpose::Act => Event::Replied { reply: self.with_unique_ids(reply), spend },
            Purpose::Estimate => match estimate::steps_in(&reply.text) {
                Some(steps) => Event::Estimated { steps, spend },
                None => discarded(Flaw::Empty, spend),
            },
            Purpose::Report => Event::Reported { text: reply.text, spend },
            Purpose::Plan => Event::Planned { text: reply.text, spend },
            _ => {
                self.shared.services.store.index_soon(self.resources.run_context.workspace.root());
                let fit = self.fit();
                Event::Checkpointed(fit.checkpoint(Some((reply.text, spend)), self.excerpts(fit.excerpt_room())))
            }
        };
        if matches!(event, Event::Checkpointed(_)) {
            // The cache is cold now in any case, which makes it the cheapest time to go back to a better model.
            self.shared.on_trial = std::mem::take(&mut self.shared.failed).into_keys().collect();
        }
        self.record(event).await?;
        if was_cut {
            self.shared.tell_once(format!(
                "{} counted far fewer tokens than it was sent, so it is probably cutting the prompt without saying so. \
                 Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set model.context_window to match.",
                model.name
            ))
            .await?;
        }
        Ok(())
    }

    /// Lets the `PreModel` hooks pause the run, or rewrite the prompt's texts for this one request.
    pub(super) async fn show_to_hooks(&mut self, purpose: Purpose, prompt: &mut Prompt) -> Flow {
        if !self.resources.run_context.has_hooks(HookPoint::PreModel) {
            return Ok(());
        }
        let mut texts = vec![("system", &mut prompt.system)];
        texts.extend(prompt.messages.iter_mut().map(|message| match message {
            Message::User { text, .. } => ("user", text),
            Message::Assistant(reply) => ("assistant", &mut reply.text),
            Message::Tool { text, .. } => ("tool", text),
        }));
        let messages: Vec<_> = texts.iter().map(|(role, text)| json!({"role": role, "text": text})).collect();
        let input = json!({"purpose": purpose, "messages": messages});
        let pause = |reason: String| Halt::End(Status::Paused, reason);
        let rewritten = self.wait_or_cancel(self.hook(HookPoint::PreModel, input)).await?.map_err(pause)?;
        let new: Vec<&str> =
            rewritten.as_array().into_iter().flatten().filter_map(|message| message["text"].as_str()).collect();
        if new.len() != texts.len() {
            return Err(pause(
                "A PreModel hook may change the `text` of messages, but not add or remove any.".to_owned(),
            ));
        }
        texts.into_iter().zip(new).for_each(|((_, text), new)| *text = new.to_owned());
        Ok(())
    }

    /// Servers send no id, or number each reply's calls from zero; others refuse a history in which one repeats.
    fn with_unique_ids(&self, mut reply: Reply) -> Reply {
        let (state, agent) = (self.shared.state(), self.agent().state);
        let mut used: HashSet<String> =
            agent.window.steps().flat_map(|step| &step.reply.calls).map(|call| call.id.clone()).collect();
        for (index, call) in reply.calls.iter_mut().enumerate() {
            if call.id.is_empty() || !used.insert(call.id.clone()) {
                call.id = format!("call_{}_{index}", state.seq + 1);
            }
        }
        reply
    }

    /// The current text of the files that were just being edited: all of a short one, and of a long one the part
    /// around its last edit.
    fn excerpts(&self, room: u64) -> Vec<Excerpt> {
        let agent = self.agent().state;
        let recent = || agent.window.steps().rev().take(EDITING_STEPS).flat_map(|step| step.reply.calls.iter().rev());
        let mut left = room;
        let excerpt = |path: &String| {
            let names_it = |given: &str| given.replace('\\', "/").ends_with(path.as_str());
            let call = recent()
                .find(|call| call.arguments.get("path").and_then(|given| given.as_str()).is_some_and(names_it))?;
            let whole = self
                .resources
                .run_context
                .config
                .secrets
                .mask(self.resources.workdir().ok()?.0.read_text(path).ok().filter(|_| left > 0)?);
            let last_edit = call.arguments.get("edits").and_then(|edits| edits.as_array()?.last()?.get("new"));
            let edited = last_edit.or(call.arguments.get("new")).and_then(|new| new.as_str()?.lines().next());
            let line = edited.and_then(|edited| whole.lines().position(|line| line.contains(edited))).unwrap_or(0);
            let offset = (text::tokens(&whole) > left).then(|| line.saturating_sub(LINES_BEFORE_EDIT) + 1);
            let text = page(&whole, Span { offset, ..Span::default() }, left);
            left = left.saturating_sub(text::tokens(&text));
            Some(Excerpt { path: path.clone(), text })
        };
        agent.changed.iter().rev().filter_map(excerpt).take(MAX_EXCERPTS).collect()
    }
}

/// Why a reply that arrived whole cannot be used, if it cannot.
fn flaw_of(reply: &Reply, purpose: Purpose, prompt: &Prompt) -> Option<Flaw> {
    let wants_text = purpose != Purpose::Act;
    if !reply.calls.is_empty() {
        wants_text.then_some(Flaw::NotText)
    } else if reply.text.trim().is_empty() {
        Some(Flaw::Empty)
    } else if is_written_call(&reply.text, prompt) {
        // A server that is told to allow no calls may only stop parsing them.
        Some(if wants_text { Flaw::NotText } else { Flaw::CallAsText })
    } else {
        None
    }
}

fn remove_runtime_notes(reply: &mut Reply, prompt: &Prompt) {
    reply.text = without_runtime_notes(&reply.text, prompt).to_owned();
    for call in reply.calls.iter_mut().filter(|call| call.name == "finish") {
        if let Some(Value::String(result)) = call.arguments.get_mut("result") {
            *result = without_runtime_notes(result, prompt).to_owned();
        }
    }
}

/// What a request used, and whether the server's count is too low to be of the whole prompt.
pub(super) fn spend(model: &Profile, prompt: &Prompt, completion: &Completion) -> (Spend, bool) {
    let estimate = prompt.tokens();
    // Providers count images so differently that they say nothing about text.
    let comparable =
        estimate >= MIN_TOKENS_TO_GAUGE && prompt.messages.iter().all(|message| message.images().is_empty());
    let ratio = completion.usage.filter(|_| comparable).map(|usage| Gauge::ratio_of(usage.input_tokens, estimate));
    let usage = models::usage(model, completion.usage, estimate, &completion.reply);
    (Spend { model: model.name.clone(), usage, ratio: ratio.flatten() }, ratio == Some(None))
}
