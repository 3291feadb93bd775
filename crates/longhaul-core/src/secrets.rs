//! Keeps known keys out of the journal, the prompt and commands' environments.

use std::cmp::Reverse;

use crate::settings::Secret;

/// Shorter "keys" are placeholders such as `ollama`, and masking them would damage ordinary text.
const SHORTEST_SECRET: usize = 12;

/// Whether the name of a variable, header or field says that it holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    // Git's `GIT_CONFIG_KEY_0` names a setting, and git fails without it.
    if name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    // These carry the keys of a tracing service.
    if name.starts_with("OTEL_") && name.ends_with("_HEADERS") {
        return true;
    }
    name.split(['_', '-']).any(|word| {
        matches!(word, "AUTHORIZATION" | "COOKIE" | "KEY" | "KEYS" | "PASS" | "PAT" | "CREDENTIAL" | "CREDENTIALS")
            || ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"].iter().any(|end| word.ends_with(end))
    })
}

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let bare = values.map(|value| value.trim().trim_start_matches("Bearer ").trim_start_matches("Basic "));
        let mut secrets: Vec<String> = bare.filter(|value| value.len() >= SHORTEST_SECRET).map(str::to_owned).collect();
        // One may be part of another.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    pub fn with<'a>(&self, more: impl Iterator<Item = &'a str>) -> Self {
        Self::new(self.0.iter().map(String::as_str).chain(Vec::from_iter(more)))
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    /// Do this before cutting text: part of a key is no longer recognised.
    pub fn mask(&self, text: String) -> String {
        self.0
            .iter()
            .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, Secret::MASK) } else { text })
    }
}
