//! The settings for what lies outside the workspace: the web, MCP servers, and where skills are installed from.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Address, Count, Secret, Span, or_default};
use crate::secrets::is_secret_name;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    pub search: SearchEngine,
    pub search_url: Option<Address>,
    pub api_key: Option<Secret>,
    pub arxiv_url: Option<Address>,
    pub crossref_url: Option<Address>,
    /// Hosts that need no approval.
    pub allow: Vec<String>,
    /// Private and local hosts that may be reached at all.
    pub allow_private: Vec<String>,
    pub timeout: Span,
    pub max_download_bytes: Count,
    /// The path of a Chrome, Chromium or Edge.
    pub browser: Option<String>,
}

impl Default for Web {
    fn default() -> Self {
        let (search, search_url, api_key, arxiv_url, crossref_url, allow, allow_private, browser) = Default::default();
        let (timeout, max_download_bytes) = (Span::seconds(60), Count(500_000_000));
        Self {
            search,
            search_url,
            api_key,
            arxiv_url,
            crossref_url,
            allow,
            allow_private,
            timeout,
            max_download_bytes,
            browser,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchEngine {
    #[default]
    Duckduckgo,
    Searxng,
    Brave,
    Tavily,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub args: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub headers: BTreeMap<String, String>,
    /// Other clients need it. Here `command` or `url` tells.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub disabled: bool,
    /// Its tools that need no approval, or `*`.
    #[serde(deserialize_with = "or_default")]
    pub allow: Vec<String>,
    pub timeout: Option<Span>,
    pub startup_timeout: Option<Span>,
}

impl McpServer {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Span::seconds(5 * 60)).0
    }

    pub fn startup_timeout(&self) -> Duration {
        self.startup_timeout.unwrap_or(Span::seconds(60)).0
    }

    /// The values that are named like keys, among variables, headers, flags and the parts of addresses.
    pub fn keys(&self) -> Vec<&str> {
        let values = || self.args.iter().chain(self.env.values()).chain(&self.url);
        let pairs = self.env.iter().chain(&self.headers).map(|(name, value)| (name.as_str(), value.as_str()));
        let flags = self
            .args
            .windows(2)
            .filter(|pair| pair[0].starts_with('-') && !pair[0].contains('='))
            .map(|pair| (&*pair[0], &*pair[1]));
        let assigned = values().flat_map(|value| value.split(['?', '&'])).filter_map(|piece| piece.split_once('='));
        let passwords =
            values().filter_map(|value| Some(value.split_once("://")?.1.split_once('@')?.0.split_once(':')?.1));
        let is_key = |(name, _): &(&str, &str)| is_secret_name(name) || name.to_lowercase().contains("auth");
        pairs.chain(flags).chain(assigned).filter(is_key).map(|(_, value)| value).chain(passwords).collect()
    }
}

/// Where a run's spans are sent, by OTLP over HTTP.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traces {
    pub endpoint: Option<Address>,
    #[serde(deserialize_with = "or_default")]
    pub headers: BTreeMap<String, Secret>,
    /// Send what was said, read and written, too.
    pub content: bool,
}
