//! Routes for the user's settings file, by setting or as text. API keys can be saved, but never read back.

use axum::Json;
use axum::extract::Query;
use longhaul_core::settings::names_models;
use longhaul_engine::admin::{self, Finding};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::run_options::Assignments;
use super::{Routes, State};
use crate::advice::reword;
use crate::auth::{Admin, Caller};
use crate::error::{ApiError, ApiResult, DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let settings = route!(
        get_with(get_settings, "Get the settings in force, and your settings file")
            .put_with(replace_settings, "Replace your settings file")
            .patch_with(change_settings, "Change some settings")
    );
    Routes::new()
        .api_route("/api/settings", settings)
        .api_route("/api/doctor", route!(get_with(examine, "Check the set-up, offline")))
}

#[derive(Serialize, JsonSchema)]
struct Settings {
    /// Empty while the file has an error.
    entries: Vec<Setting>,
    /// The error in the file.
    problem: Option<String>,
    #[serde(flatten)]
    file: SettingsText,
}

#[derive(Serialize, JsonSchema)]
struct Setting {
    key: String,
    value: Value,
    from: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SettingsText {
    /// Each saved key is a placeholder such as `saved-secret-1`. Left in its place, it keeps the key.
    yaml: String,
    /// Of the version that was read.
    revision: String,
}

/// The settings in force, each with its key, value and origin.
///
/// This is empty while the file has an error, because the file must still be shown so that it can be corrected.
fn entries(caller: &Caller) -> Vec<(String, Value, String)> {
    caller.config(None).map(|config| config.entries()).unwrap_or_default()
}

async fn get_settings(caller: Caller) -> JsonResult<Settings> {
    let (yaml, revision) = admin::settings_file(&caller.runtime).masked()?;
    let entries = entries(&caller).into_iter().map(|(key, value, from)| Setting { key, value, from }).collect();
    let problem = admin::settings_file(&caller.runtime).problem();
    Ok(Json(Settings { entries, problem, file: SettingsText { yaml, revision } }))
}

async fn replace_settings(
    caller: Caller,
    Json(SettingsText { yaml, revision }): Json<SettingsText>,
) -> JsonResult<Done> {
    let _guard = caller.editing.lock();
    admin::settings_file(&caller.runtime).replace(&yaml, &revision)?;
    DONE
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SettingsChange {
    /// An empty value removes its key.
    set: Assignments,
}

impl SettingsChange {
    pub(super) fn into_flags(self, caller: &Caller) -> ApiResult<Vec<String>> {
        self.set.without_stale_keys(&entries(caller)).into_flags(caller)
    }
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    /// The keys that were saved and have no effect, because a variable, a flag or the workspace's settings go first.
    overridden: Vec<String>,
}

async fn change_settings(caller: Caller, Json(change): Json<SettingsChange>) -> JsonResult<Saved> {
    let flags = change.into_flags(&caller)?;
    let values: Vec<(&str, &str)> = flags.iter().filter_map(|flag| flag.split_once('=')).collect();

    let _guard = caller.editing.lock();
    refuse_unknown_models(&caller, &flags)?;
    let file = admin::settings_file(&caller.runtime);
    file.set(values.iter().copied())?;

    let in_force = entries(&caller);
    let mut overridden = Vec::new();
    for (key, value) in values {
        let has_effect = in_force.iter().any(|(entry, _, from)| is_within(entry, key) && file.is_origin(from));
        if !value.is_empty() && !has_effect {
            overridden.push(key.to_owned());
        }
    }
    Ok(Json(Saved { overridden }))
}

/// Refuses a tier, role or fallback that `flags` would set to no model, since that keeps runs from starting.
fn refuse_unknown_models(caller: &Caller, flags: &[String]) -> ApiResult<()> {
    let keys = flags.iter().filter_map(|flag| flag.split_once('=')).map(|(key, _)| key);
    let keys: Vec<&str> = keys.filter(|key| names_models(key)).collect();
    if keys.is_empty() {
        return Ok(());
    }

    // A bare id may be meant for the default model's old server, or for its new one.
    let before = caller.config(None)?;
    let all_flags = [caller.flags.as_slice(), flags].concat();
    let after = caller.runtime.config(&caller.workspaces.for_settings(), &all_flags)?;
    let is_known = |name: &str| admin::is_known_model(&before, name) || admin::is_known_model(&after, name);

    for (key, value, _) in after.entries().into_iter().filter(|(key, _, _)| keys.contains(&key.as_str())) {
        let names = match value {
            Value::Array(names) => names,
            name => vec![name],
        };
        if let Some(name) = names.iter().filter_map(Value::as_str).find(|name| !is_known(name)) {
            return Err(ApiError::bad_request(format!(
                "{key}: there is no model {name}. Check its spelling, or write it as PROVIDER:ID."
            )));
        }
    }
    Ok(())
}

/// Whether the dotted `key` is `section`, or lies below it.
fn is_within(key: &str, section: &str) -> bool {
    key.strip_prefix(section).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

async fn examine(app: State, _: Admin, Query(paging): Query<Paging>) -> JsonResult<Page<Finding>> {
    let mut findings = admin::diagnose(&app.options.home, &app.options.workspace, &app.options.flags, false).await;
    for finding in &mut findings {
        finding.text = reword(&finding.text);
    }
    paging.page_of(findings)
}
