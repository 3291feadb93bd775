//! What a server's answer to one request changes about the next.

use longhaul_core::text;
use serde_json::Value;

use super::ApiClient;
use crate::ModelError;
use crate::quirks::{
    Feature, Guess, ImageRules, ImageSelection, QUOTED_REFUSAL_CHARACTERS, RefusedRequest, blames_an_image,
    is_about_bytes,
};
use crate::wire::WireRequest;

/// A request as it went out.
pub(super) struct Attempt<'a> {
    pub(super) wire: &'a WireRequest<'a>,
    pub(super) selection: &'a ImageSelection<'a>,
    pub(super) guess: &'a Guess,
}

impl ApiClient {
    /// The server took the request, so what was left out of it on a guess stays out.
    pub(super) fn confirm(&self, attempt: &Attempt<'_>) {
        self.guesses.lock().forget(attempt.wire.request);
        self.image_quirks.lock().confirm(attempt.selection, &attempt.guess.images);
        self.quirks.lock().refused_features.extend(attempt.guess.features.iter().copied());
    }

    /// Returns [`ModelError::Adapted`] if the request can be sent in another form, and otherwise `error`.
    pub(super) fn adapt(&self, error: ModelError, attempt: &Attempt<'_>) -> ModelError {
        if let Some(change) = self.learn(&error, attempt.wire) {
            return self.adapted(&change);
        }

        let request = attempt.wire.request;
        let refusal = error.to_string().to_lowercase();
        let may_be_images = may_be_about_images(&error, &refusal);
        let mut guess = attempt.guess.clone();
        let mut change = None;
        if may_be_images {
            change = self.image_quirks.lock().suspect(&refusal, attempt.selection, &mut guess.images);
        }
        if change.is_none() && matches!(error, ModelError::Rejected(_)) {
            change = suspect_features(&refusal, attempt.wire, &mut guess);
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

    /// Learns from a refusal that names what it refuses, and says what will change.
    fn learn(&self, error: &ModelError, wire: &WireRequest<'_>) -> Option<String> {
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
        let body: Value = serde_json::from_slice(&wire.body(&self.tool_lists)).unwrap_or_default();
        let refused = RefusedRequest {
            body: &body,
            lineage: &wire.prompt.lineage,
            features: &wire.features(),
            may_change_api: self.profile.settings.api.is_none(),
        };

        // The request is judged by what was known when it left: another agent may have had the same refusal since.
        let change = wire.quirks.clone().learn(refusal, &refused)?;
        self.quirks.lock().learn(refusal, &refused);
        Some(change)
    }

    fn adapted(&self, change: &str) -> ModelError {
        ModelError::Adapted(format!("{} {change}.", self.profile.name))
    }
}

/// `refusal` is the error's message, in lower case.
fn may_be_about_images(error: &ModelError, refusal: &str) -> bool {
    match error {
        ModelError::Rejected(_) => true,
        ModelError::Overflow { .. } => is_about_bytes(refusal),
        // Local servers answer 500 to an image that they cannot decode, and OpenRouter 404 to any image.
        ModelError::NeedsOperator(_) | ModelError::Transient { .. } => blames_an_image(refusal),
        _ => false,
    }
}

/// Changes `guess` to leave out every optional feature. This is the last thing to try after a refusal that names
/// nothing.
fn suspect_features(refusal: &str, wire: &WireRequest<'_>, guess: &mut Guess) -> Option<String> {
    let mut features = wire.features();
    if features.is_empty() {
        return None;
    }
    if features.contains(&Feature::ThinkingUpdates) {
        // Summaries would otherwise be asked for in place of the updates.
        features.push(Feature::ThinkingSummaries);
    }
    // Leaving out images has not helped, so they come back.
    guess.images = ImageRules::default();
    guess.features.extend(features);

    let quoted = text::brief(refusal, QUOTED_REFUSAL_CHARACTERS);
    Some(format!("refuses the request ({quoted}), so it is sent again without optional features"))
}
