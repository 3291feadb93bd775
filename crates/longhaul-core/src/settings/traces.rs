//! The settings for exporting traces.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Address, Secret, or_default};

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
