//! The settings that a request can give a run.

use std::collections::BTreeMap;

use longhaul_core::settings::Approve;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Outcome, Problem};
use crate::tenant::Tenant;

const MOST_SETTINGS: usize = 200;

// These stay with the run until they are given again. A doc comment would describe every body that has them.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Choices {
    /// The system's name.
    scenario: Option<String>,
    /// The agent to talk to, instead of the system's entry.
    agent: Option<String>,
    /// `PROVIDER:ID`, a tier, or a name from the settings.
    model: Option<String>,
    subagent_model: Option<String>,
    approve: Option<Approve>,
    /// For each turn.
    budget: Option<Budget>,
    /// Any others. An empty value restores the default.
    #[serde(default)]
    settings: Assignments,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Budget {
    /// US dollars.
    cost: Option<f64>,
    tokens: Option<u64>,
    requests: Option<u64>,
    /// Such as `2h`.
    time: Option<String>,
}

/// Values by their dotted keys.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Assignments(BTreeMap<String, Value>);

impl Assignments {
    /// A key was given for one address, so a new address does not get it unless it is given again.
    pub(super) fn without_stale_keys(mut self, current: &[(String, Value, String)]) -> Self {
        let is_new = |key: &str, value: &Value| {
            let address = value.as_str().unwrap_or_default().trim().trim_end_matches('/');
            current.iter().any(|(known, old, _)| {
                known == key && old.as_str().is_some_and(|old| old.trim_end_matches('/') != address)
            })
        };
        let moved = self
            .0
            .iter()
            .filter(|(key, value)| is_new(key, value))
            .filter_map(|(key, _)| key.strip_suffix(".base_url"));
        for key in
            Vec::from_iter(moved.flat_map(|section| ["api_key", "headers"].map(|name| format!("{section}.{name}"))))
        {
            self.0.entry(key).or_insert(Value::Null);
        }
        self
    }

    /// As `KEY=VALUE`, if the user may set them all. What is taken away comes first, since it may be of an old model.
    pub(super) fn into_flags(self, tenant: &Tenant) -> Outcome<Vec<String>> {
        if self.0.len() > MOST_SETTINGS || self.0.keys().any(|key| key.contains('=') || key.split('.').count() > 8) {
            return Err(Problem::bad_request(format!(
                "Give at most {MOST_SETTINGS} settings, each by a key such as `budget.cost`."
            )));
        }
        let flag = |(key, value): (String, Value)| match value {
            Value::Null => format!("{key}="),
            Value::String(text) => format!("{key}={}", text.trim()),
            other => format!("{key}={other}"),
        };
        let mut flags = Vec::from_iter(self.0.into_iter().map(flag));
        flags.sort_by_key(|flag| flag.split_once('=').is_some_and(|(_, value)| !value.is_empty()));
        tenant.runtime.vet(&flags).map_err(Problem::from).map_err(|problem| problem.without("--set "))?;
        Ok(flags)
    }
}

impl Choices {
    pub(super) fn into_flags(mut self, tenant: &Tenant) -> Outcome<Vec<String>> {
        let budget = self.budget.unwrap_or_default();
        let named = [
            ("system", json!(self.scenario)),
            ("agent", json!(self.agent)),
            ("model.id", json!(self.model)),
            ("subagent_model", json!(self.subagent_model)),
            ("approve", json!(self.approve)),
            ("budget.cost", json!(budget.cost)),
            ("budget.tokens", json!(budget.tokens)),
            ("budget.requests", json!(budget.requests)),
            ("budget.time", json!(budget.time)),
        ];
        self.settings.0.extend(
            named.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.to_owned(), value)),
        );
        self.settings.into_flags(tenant)
    }

    /// For a run that is yet to start, on top of the server's own flags.
    pub(super) fn into_first_flags(self, tenant: &Tenant) -> Outcome<Vec<String>> {
        Ok([tenant.flags.clone(), self.into_flags(tenant)?].concat())
    }
}
