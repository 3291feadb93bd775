//! Which optional features a request uses.

use longhaul_core::settings::{Api, Dialect};

use super::WireRequest;
use crate::quirks::Feature;

/// From this generation on Claude thinks without being asked, and by default shows none of it.
const FIRST_TO_HIDE_THINKING: u32 = 5;

impl WireRequest<'_> {
    pub(crate) fn features(&self) -> Vec<Feature> {
        Feature::ALL.into_iter().filter(|feature| self.uses(*feature)).collect()
    }

    pub(super) fn uses(&self, feature: Feature) -> bool {
        if self.quirks.refused_features.contains(&feature) {
            return false;
        }
        let has_tools = !self.prompt.tools.is_empty() && !self.profile.settings.extra_body.contains_key("tools");
        match feature {
            Feature::EagerInput => has_tools && self.api() == Api::Anthropic && self.is_claude(),
            Feature::ToolStream => has_tools && self.api() == Api::Chat && self.dialect() == Dialect::Glm,
            Feature::ThinkingUpdates => self.hides_thinking(),
            Feature::ThinkingSummaries => self.hides_thinking() && !self.uses(Feature::ThinkingUpdates),
            Feature::ToolAdditions => has_tools && !self.prompt.additions.is_empty() && self.takes_additions(),
        }
    }

    /// Gateways add their own prefixes to the id.
    pub(super) fn is_claude(&self) -> bool {
        self.profile.id.to_lowercase().contains("claude")
    }

    /// Whether the model hides its thinking by default, and a request may ask to see some of it.
    fn hides_thinking(&self) -> bool {
        let is_ours_to_set =
            !self.profile.settings.extra_body.contains_key("thinking") && !self.quirks.drops("thinking");
        let is_recent = claude_generation(&self.profile.id).is_some_and(|number| number >= FIRST_TO_HIDE_THINKING);
        self.api() == Api::Anthropic && is_ours_to_set && is_recent
    }

    /// Only Anthropic's and OpenAI's own servers do. Another might ignore the tools, and the model would lack them.
    fn takes_additions(&self) -> bool {
        matches!((self.api(), self.dialect()), (Api::Anthropic, Dialect::Anthropic) | (Api::Responses, Dialect::Openai))
    }
}

/// The first number after `claude`: 4 for `claude-haiku-4-5`.
fn claude_generation(id: &str) -> Option<u32> {
    let (_, rest) = id.split_once("claude")?;
    rest.split(['-', '.']).find_map(|word| word.parse().ok())
}
