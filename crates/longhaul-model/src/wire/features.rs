//! Which optional features a request uses.

use longhaul_core::settings::{Api, Dialect};

use super::Outgoing;
use crate::lessons::Feature;

/// From this generation on Claude thinks unasked, and by default shows none of it.
const FIRST_TO_THINK_UNSEEN: u32 = 5;

impl Outgoing<'_> {
    pub(crate) fn features(&self) -> Vec<Feature> {
        Feature::ALL.into_iter().filter(|feature| self.uses(*feature)).collect()
    }

    pub(super) fn uses(&self, feature: Feature) -> bool {
        if self.lessons.refused_features.contains(&feature) {
            return false;
        }
        let has_tools = !self.prompt.tools.is_empty() && !self.profile.settings.extra_body.contains_key("tools");
        match feature {
            Feature::EagerInput => has_tools && self.api() == Api::Anthropic && self.is_claude(),
            Feature::ToolStream => has_tools && self.api() == Api::Chat && self.dialect() == Dialect::Glm,
            Feature::ThinkingUpdates => self.thinks_unseen(),
            Feature::ThinkingSummaries => self.thinks_unseen() && !self.uses(Feature::ThinkingUpdates),
            Feature::ToolAdditions => has_tools && !self.prompt.additions.is_empty() && self.takes_additions(),
        }
    }

    /// Gateways add their own prefixes to the id.
    pub(super) fn is_claude(&self) -> bool {
        self.profile.id.to_lowercase().contains("claude")
    }

    fn thinks_unseen(&self) -> bool {
        let is_ours_to_set =
            !self.profile.settings.extra_body.contains_key("thinking") && !self.lessons.drops("thinking");
        let is_recent = claude_generation(&self.profile.id).is_some_and(|number| number >= FIRST_TO_THINK_UNSEEN);
        self.api() == Api::Anthropic && is_ours_to_set && is_recent
    }

    /// Only the makers' own servers: another might pass over the tools in silence, and the model would lack them.
    fn takes_additions(&self) -> bool {
        matches!((self.api(), self.dialect()), (Api::Anthropic, Dialect::Anthropic) | (Api::Responses, Dialect::Openai))
    }
}

/// The first number after `claude`: 4 for `claude-haiku-4-5`.
fn claude_generation(id: &str) -> Option<u32> {
    let (_, rest) = id.split_once("claude")?;
    rest.split(['-', '.']).find_map(|word| word.parse().ok())
}
