//! The settings that a request can give a run.

use std::collections::BTreeMap;

use longhaul_core::settings::{Amount, Approve, Count, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{ApiError, ApiResult};
use crate::tenant::Tenant;

use longhaul_engine::admin;

const MAX_SETTINGS: usize = 200;
const MAX_KEY_PARTS: usize = 8;

// These stay with the run until they are given again. This is no doc comment, because the OpenAPI document
// would show that as the description of every body that has these fields.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct RunOptions {
    /// The system's name.
    scenario: Option<String>,
    /// The agent to talk to, instead of the system's entry.
    agent: Option<String>,
    /// `PROVIDER:ID`, a tier, or a name from the settings.
    model: Option<String>,
    subagent_model: Option<String>,
    approve: Option<Approve>,
    /// What an auditor must find to be true for the turn to be complete.
    goal: Option<String>,
    /// Whether agents only read until a plan is approved.
    plan: Option<bool>,
    /// Whether nobody is there, so that questions are put aside and outages are waited out.
    unattended: Option<bool>,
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

/// What a run takes its next step with.
#[derive(Serialize, JsonSchema)]
pub(super) struct OptionsInForce {
    /// As it was chosen, which may be by a tier or a name.
    model: Option<String>,
    subagent_model: Option<String>,
    approve: Approve,
    /// Unless it has been met.
    goal: Option<String>,
    /// Whether a plan has yet to be approved.
    plan: bool,
    unattended: bool,
    budget: Budget,
}

impl From<Settings> for OptionsInForce {
    fn from(settings: Settings) -> Self {
        let budget = Budget {
            cost: settings.budget.most_dollars().map(Amount::get),
            tokens: settings.budget.tokens.map(Count::get),
            requests: settings.budget.requests.map(Count::get),
            time: settings.budget.time.map(String::from),
        };
        Self {
            model: settings.roles.act.or(settings.model.id),
            subagent_model: settings.subagent_model,
            approve: settings.approve,
            goal: settings.goal,
            plan: settings.plan,
            unattended: settings.unattended,
            budget,
        }
    }
}

/// Values by their dotted keys.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(super) struct Assignments(BTreeMap<String, Value>);

impl Assignments {
    /// Where a `base_url` changes, removes the API key and the headers beside it, unless they are given again. They were
    /// meant for the old address, and must not be sent to the new one.
    pub(super) fn without_stale_keys(mut self, current: &[(String, Value, String)]) -> Self {
        let mut stale = Vec::new();
        for (key, value) in &self.0 {
            if let Some(section) = key.strip_suffix(".base_url")
                && changes_address(current, key, value)
            {
                stale.push(format!("{section}.api_key"));
                stale.push(format!("{section}.key_command"));
                stale.push(format!("{section}.headers"));
            }
        }
        for key in stale {
            self.0.entry(key).or_insert(Value::Null);
        }
        self
    }

    /// The settings as `KEY=VALUE` flags, if the user may set them all.
    pub(super) fn into_flags(self, tenant: &Tenant) -> ApiResult<Vec<String>> {
        let has_bad_key = self.0.keys().any(|key| key.contains('=') || key.split('.').count() > MAX_KEY_PARTS);
        if self.0.len() > MAX_SETTINGS || has_bad_key {
            return Err(ApiError::bad_request(format!(
                "Give at most {MAX_SETTINGS} settings, each by a key such as `budget.cost`."
            )));
        }

        let mut flags: Vec<String> = self.0.iter().map(|(key, value)| to_flag(key, value)).collect();
        // Removals come first, since they may be meant for the model that another flag replaces.
        flags.sort_by_key(|flag| flag.split_once('=').is_some_and(|(_, value)| !value.is_empty()));

        // The engine's messages name the command line's flag, which a request does not have.
        admin::check_flags(&tenant.runtime, &flags)
            .map_err(|error| ApiError::from(error).replace_in_message("--set ", ""))?;
        Ok(flags)
    }
}

/// Whether `key` has an address among the `current` settings, and `value` is a different one.
fn changes_address(current: &[(String, Value, String)], key: &str, value: &Value) -> bool {
    let address = value.as_str().unwrap_or_default().trim().trim_end_matches('/');
    current
        .iter()
        .filter(|(current_key, _, _)| current_key == key)
        .filter_map(|(_, old, _)| old.as_str())
        .any(|old| old.trim_end_matches('/') != address)
}

fn to_flag(key: &str, value: &Value) -> String {
    match value {
        Value::Null => format!("{key}="),
        Value::String(text) => format!("{key}={}", text.trim()),
        other => format!("{key}={other}"),
    }
}

impl RunOptions {
    pub(super) fn into_flags(mut self, tenant: &Tenant) -> ApiResult<Vec<String>> {
        let budget = self.budget.unwrap_or_default();
        let named = [
            ("system", json!(self.scenario)),
            ("agent", json!(self.agent)),
            ("model.id", json!(self.model)),
            ("subagent_model", json!(self.subagent_model)),
            ("approve", json!(self.approve)),
            ("goal", json!(self.goal)),
            ("plan", json!(self.plan)),
            ("unattended", json!(self.unattended)),
            ("budget.cost", json!(budget.cost)),
            ("budget.tokens", json!(budget.tokens)),
            ("budget.requests", json!(budget.requests)),
            ("budget.time", json!(budget.time)),
        ];
        for (key, value) in named {
            if !value.is_null() {
                self.settings.0.insert(key.to_owned(), value);
            }
        }
        self.settings.into_flags(tenant)
    }

    /// The flags for a new run: the server's own, and then these.
    pub(super) fn into_start_flags(self, tenant: &Tenant) -> ApiResult<Vec<String>> {
        Ok([tenant.flags.clone(), self.into_flags(tenant)?].concat())
    }
}
