//! The one layer that tries again: backoff, then the fallback models, then waiting or a pause.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use longhaul_core::assessment::Style;
use longhaul_core::decide;
use longhaul_core::event::{Event, Flaw, Spend, Status};
use longhaul_core::ids::ROOT;
use longhaul_core::message::{Message, Prompt, Purpose};
use longhaul_core::public::{self, Kind};
use longhaul_core::settings::{Profile, Span};
use longhaul_core::usage::Usage;
use longhaul_model::{Completion, Delta, ModelError, Request};
use longhaul_store::Placement;

use super::{Driver, Flow, Halt};

/// After this long with no token, the user is told that the run is waiting.
const LONG_SILENCE: Duration = Duration::from_secs(30);
/// Even with no delay configured, a dead server is not hammered.
const MIN_DELAY: Duration = Duration::from_millis(1);

type Attempt = Result<Completion, ModelError>;

impl Driver {
    /// Asks one model until it answers, fails for good, or has been tried for `retry.give_up_after`.
    pub(super) async fn complete(
        &mut self,
        model: &Profile,
        purpose: Purpose,
        prompt: &Prompt,
        insist: bool,
    ) -> Flow<Attempt> {
        let retry = self.resources.run_context.setup.settings.retry.clone();
        let (mut failing_since, mut backoff) = (None, retry.base_delay.0.max(MIN_DELAY));
        loop {
            Box::pin(self.locate(model)).await?;
            // What other agents have sent counts, or each of them could take the last request.
            if let Some((status, reason)) = decide::over_budget(self.shared.state(), self.shared.in_flight) {
                return Err(Halt::End(status, reason));
            }
            let has_price = model.settings.price.is_some();
            if let Some(reason) = self.shared.recorder.terms.as_ref().and_then(|terms| terms.refusal(has_price)) {
                return Err(Halt::End(Status::BudgetExhausted, reason));
            }
            self.shared.in_flight += 1;
            let attempt = self.attempt(model, purpose, prompt, insist).await;
            self.shared.in_flight -= 1;
            match attempt? {
                Err(ModelError::Adapted(lesson)) => self.notice(lesson).await?,
                Err(ModelError::Transient { message, retry_after }) => {
                    // Jitter keeps runs that failed together from coming back together.
                    let delay = backoff.mul_f64(0.75 + fastrand::f64() / 4.0).max(retry_after.unwrap_or_default());
                    let is_hopeless = self.shared.on_trial.contains(&model.name);
                    if is_hopeless
                        || failing_since.get_or_insert_with(Instant::now).elapsed() + delay > retry.give_up_after.0
                    {
                        return Ok(Err(ModelError::Transient { message, retry_after }));
                    }
                    self.announce_wait(delay, &format!("{}: {message}", model.name)).await?;
                    self.wait_or_cancel(tokio::time::sleep(delay)).await?;
                    // A server that was still loading could not be asked about its model before.
                    if purpose == Purpose::Act && self.assess().await? {
                        return Ok(Err(ModelError::Adapted(message)));
                    }
                    backoff = (backoff * 2).min(retry.max_delay.0).max(MIN_DELAY);
                }
                settled => {
                    self.shared.on_trial.remove(&model.name);
                    return Ok(settled);
                }
            }
        }
    }

    async fn attempt(&mut self, model: &Profile, purpose: Purpose, prompt: &Prompt, text_only: bool) -> Flow<Attempt> {
        let (run, label) = (self.shared.run().to_owned(), self.shared.recorder.label(&self.key));
        let mut images = HashMap::new();
        for image in prompt.messages.iter().flat_map(Message::images) {
            images.insert(image.blob.clone(), self.shared.services.store.blob(&run, &image.blob).await?);
        }
        let agent = self.agent();
        let reply_room = self.capacity(model).output_limit(agent.state, prompt.tokens());
        let name = agent.name.to_owned();
        // A checkpoint's model is shown the acting model's prompt, but calls tools in its own way.
        let own_style = agent.run.assessment(&model.name).style(model);
        let style = Style { small_prompt: self.resources.style.small_prompt, ..own_style };
        let request = Request {
            purpose,
            run: &run,
            agent: &name,
            step: agent.state.steps,
            prompt,
            images: &images,
            style,
            text_only,
            reply_room,
        };

        // Every attempt is followed by a record, so the journal's length tells an agent's attempts apart.
        let (attempt, audience, heard) =
            (format!("{}", agent.run.seq + 1), self.shared.recorder.audience.clone(), AtomicBool::new(false));
        let (written, store) = (AtomicU64::new(0), self.shared.services.store.clone());
        let mut on_delta = |delta: Delta<'_>| {
            heard.store(true, Ordering::Relaxed);
            let (Delta::Text(text) | Delta::Reasoning(text) | Delta::Call(text)) = delta;
            written.fetch_add(longhaul_core::text::tokens(text), Ordering::Relaxed);
            if purpose == Purpose::Act && !text.is_empty() && !matches!(delta, Delta::Call(_)) {
                let reasoning = matches!(delta, Delta::Reasoning(_));
                store.relay(&run, &label, &attempt, text, reasoning);
                let kind = Kind::Delta { attempt: attempt.clone(), text: text.to_owned(), reasoning };
                audience.send(public::Event::unstored(&run, Timestamp::now(), Some(&label), kind));
            }
        };
        let (models, run_context) = (Arc::clone(&self.shared.services.models), Arc::clone(&self.resources.run_context));
        let mut exchange = std::pin::pin!(async {
            models.get(model, &run_context.config).await?.complete(&request, &mut on_delta).await
        });
        let outcome = async {
            if let Ok(outcome) = self.wait_or_cancel(tokio::time::timeout(LONG_SILENCE, &mut exchange)).await? {
                return Ok(outcome);
            }
            if !heard.load(Ordering::Relaxed) {
                self.notice(format!("Still waiting for {} to begin its reply.", model.name)).await?;
            }
            self.wait_or_cancel(exchange).await
        };
        let outcome = outcome.await;
        // The provider bills a reply that was begun and then lost.
        if heard.load(Ordering::Relaxed) && !matches!(outcome, Ok(Ok(_))) {
            let estimate = Usage {
                requests: 1,
                input_tokens: prompt.tokens(),
                output_tokens: written.load(Ordering::Relaxed),
                cost: None,
                ..Usage::default()
            };
            let spend = Spend {
                model: model.name.clone(),
                usage: crate::services::models::priced(model, estimate),
                ratio: None,
            };
            let broken = Event::Discarded { purpose, flaw: Flaw::Broken, text: String::new(), spend };
            // An agent that was stopped meanwhile has left the run, which still pays.
            let payer = if matches!(outcome, Err(Halt::Gone)) { ROOT.to_owned() } else { self.key.clone() };
            if self.shared.broken.is_none() && !matches!(outcome, Err(Halt::Store(_))) {
                self.shared.recorder.record(&payer, broken).await?;
            }
        }
        outcome
    }

    /// Moves on to the next model, waits, or stops the run.
    pub(super) async fn give_up_on(&mut self, model: &Profile, purpose: Purpose, error: ModelError) -> Flow {
        let reason = self.resources.run_context.config.secrets.mask(error.to_string());
        let wait_at_least = match error {
            ModelError::Script(_) => return Err(Halt::End(Status::Failed, reason)),
            ModelError::SafetyStop(_) => return Err(self.safety_stop(model, &error)),
            ModelError::Moderated(_) => {
                let advice = "Sending it again would not help. `longhaul resume --drop-last 1` takes the latest step or \
                              message out of the prompt; or choose another model with --model.";
                return Err(self.stuck(&format!("{} refused the content: {reason}.", model.name), advice));
            }
            ModelError::Transient { retry_after, .. } | ModelError::UsageLimit { retry_after, .. } => {
                Some(retry_after.unwrap_or_default())
            }
            ModelError::NeedsOperator(_)
            | ModelError::Rejected(_)
            | ModelError::Overflow { .. }
            | ModelError::Adapted(_) => None,
        };
        self.shared.on_trial.remove(&model.name);
        self.shared.failed.insert(model.name.clone(), wait_at_least.is_some());
        if let Some(next) = self.model_for(purpose) {
            let (from, to) = (model.name.clone(), next.name.clone());
            return Ok(self.record(Event::FellBack { from, to, reason }).await?);
        }
        let (retry, problem) = (&self.resources.run_context.setup.settings.retry, format!("{}: {reason}", model.name));
        let may_pass = std::mem::take(&mut self.shared.failed).into_values().any(|may_pass| may_pass);
        self.shared.provider_failed = !(may_pass && retry.wait);
        match (may_pass, retry.wait) {
            (true, true) => self.wait_out(retry.max_delay.0.max(wait_at_least.unwrap_or_default()), &problem).await,
            (true, false) => Err(Halt::End(
                Status::Paused,
                format!("{problem}\nResume later, or wait it out: longhaul resume --set retry.wait=true"),
            )),
            (false, _) => Err(Halt::End(Status::Paused, problem)),
        }
    }

    /// Pauses the whole turn, whichever agent was stopped: no other may carry the work on unreviewed.
    pub(super) fn safety_stop(&self, model: &Profile, error: &ModelError) -> Halt {
        let reason = self.resources.run_context.config.secrets.mask(error.to_string());
        let advice = "Review what the run has done (`longhaul show`, `longhaul diff`) before you resume it.";
        Halt::End(Status::Paused, format!("{} stopped the run for safety: {reason}\n{advice}", model.name))
    }

    /// A worker is not held for that: once no agent has anything else to do, a timer stands in for it.
    async fn wait_out(&mut self, delay: Duration, problem: &str) -> Flow {
        self.announce_wait(delay, problem).await?;
        if self.shared.recorder.placement != Placement::Worker {
            return self.wait_or_cancel(tokio::time::sleep(delay)).await;
        }
        let left = self
            .resources
            .run_context
            .setup
            .settings
            .budget
            .time
            .map(|limit| limit.0.saturating_sub(self.shared.recorder.elapsed()));
        self.shared.naps.insert(self.key.clone(), Instant::now() + delay.min(left.unwrap_or(delay)));
        Err(Halt::Yield)
    }

    async fn announce_wait(&mut self, delay: Duration, problem: &str) -> Flow {
        let shown = if delay.as_secs() > 0 {
            Duration::from_secs(delay.as_secs())
        } else {
            Duration::from_millis(delay.subsec_millis().into())
        };
        let text = format!("{}. Trying again in {}.", problem.trim_end_matches('.'), Span(shown));
        Ok(self.notice(self.resources.run_context.config.secrets.mask(text)).await?)
    }
}
