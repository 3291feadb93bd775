//! What a server's answer to one request changes about the next.

use longhaul_core::text;
use serde_json::Value;

use super::Server;
use crate::ModelError;
use crate::lessons::{Feature, Guess, Selection, Sent, blames_an_image, is_about_bytes};
use crate::wire::Outgoing;

/// A request as it went out.
pub(super) struct Attempt<'a> {
    pub(super) outgoing: &'a Outgoing<'a>,
    pub(super) selection: &'a Selection<'a>,
    pub(super) guess: &'a Guess,
}

impl Server {
    /// The server took the request, so what was left out of it on suspicion stays out.
    pub(super) fn confirm(&self, attempt: &Attempt<'_>) {
        self.guesses.lock().forget(attempt.outgoing.request);
        self.images.lock().confirm(attempt.selection, &attempt.guess.images);
        self.lessons.lock().refused_features.extend(attempt.guess.features.iter().copied());
    }

    /// [`ModelError::Adapted`] if the request can be sent in another form, and otherwise `error`.
    pub(super) fn adapt(&self, error: ModelError, attempt: &Attempt<'_>) -> ModelError {
        let request = attempt.outgoing.request;
        if let Some(lesson) = self.learn(&error, attempt.outgoing) {
            return self.adapted(&lesson);
        }
        let refusal = error.to_string().to_lowercase();
        let may_be_images = match &error {
            ModelError::Rejected(_) => true,
            ModelError::Overflow { .. } => is_about_bytes(&refusal),
            // Local servers answer 500 to an image that they cannot decode, and OpenRouter 404 to any image.
            ModelError::NeedsOperator(_) | ModelError::Transient { .. } => blames_an_image(&refusal),
            _ => false,
        };
        let mut guess = attempt.guess.clone();
        let mut change = None;
        if may_be_images {
            change = self.images.lock().suspect(&refusal, attempt.selection, &mut guess.images);
        }
        if change.is_none() && matches!(error, ModelError::Rejected(_)) {
            change = suspect_features(&refusal, attempt.outgoing, &mut guess);
        }
        if let Some(change) = change {
            self.guesses.lock().set(request, guess);
            return self.adapted(&change);
        }
        // An outage says nothing of whether a guess was right.
        let is_outage = !may_be_images && matches!(error, ModelError::Transient { .. });
        if !is_outage {
            self.guesses.lock().forget(request);
        }
        error
    }

    /// Learns from a refusal that names what it refuses.
    fn learn(&self, error: &ModelError, outgoing: &Outgoing<'_>) -> Option<String> {
        let refusal = match error {
            ModelError::Rejected(refusal) => refusal,
            // Some servers refuse a feature with a 404 or a 500.
            ModelError::NeedsOperator(refusal) | ModelError::Transient { message: refusal, .. }
                if refusal.contains("support") =>
            {
                refusal
            }
            _ => return None,
        };
        let body: Value = serde_json::from_slice(&outgoing.body(&self.tools)).unwrap_or_default();
        let sent = Sent {
            body: &body,
            lineage: &outgoing.prompt.lineage,
            features: &outgoing.features(),
            may_change_api: self.profile.settings.api.is_none(),
        };
        // The request is judged by what was known when it left: another agent may have had the same refusal since.
        let lesson = outgoing.lessons.clone().learn(refusal, &sent)?;
        self.lessons.lock().learn(refusal, &sent);
        Some(lesson)
    }

    fn adapted(&self, lesson: &str) -> ModelError {
        ModelError::Adapted(format!("{} {lesson}.", self.profile.name))
    }
}

/// The last thing to try after a refusal that names nothing.
fn suspect_features(refusal: &str, outgoing: &Outgoing<'_>, guess: &mut Guess) -> Option<String> {
    let mut features = outgoing.features();
    if features.is_empty() {
        return None;
    }
    if features.contains(&Feature::ThinkingUpdates) {
        // It would take the other's place.
        features.push(Feature::ThinkingSummaries);
    }
    // Leaving out images has not helped, so they come back.
    guess.images = Default::default();
    guess.features.extend(features);
    Some(format!("refuses the request ({}), so it is sent again without optional features", text::brief(refusal, 200)))
}
