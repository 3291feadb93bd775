//! The user's settings file, by key or as text. Keys go in, and never come out.

use axum::Json;
use axum::extract::Query;
use longhaul_engine::{Finding, Runtime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choices::Assignments;
use super::{Routes, State};
use crate::auth::{Admin, Caller};
use crate::error::{DONE, Done, Outcome, Reply};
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

/// None while the file has a wrong key or value: it must still be shown, so that it can be mended.
fn entries(caller: &Caller) -> Vec<(String, Value, String)> {
    caller.config(None).map(|config| config.entries()).unwrap_or_default()
}

async fn get_settings(caller: Caller) -> Reply<Settings> {
    let (yaml, revision) = caller.runtime.settings_file().masked()?;
    let entries = entries(&caller).into_iter().map(|(key, value, from)| Setting { key, value, from }).collect();
    Ok(Json(Settings { entries, file: SettingsText { yaml, revision } }))
}

async fn replace_settings(caller: Caller, Json(SettingsText { yaml, revision }): Json<SettingsText>) -> Reply<Done> {
    let _turn = caller.editing.lock();
    caller.runtime.settings_file().replace(&yaml, &revision)?;
    DONE
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SettingsChange {
    /// An empty value removes its key.
    set: Assignments,
}

impl SettingsChange {
    pub(super) fn into_flags(self, caller: &Caller) -> Outcome<Vec<String>> {
        self.set.without_stale_keys(&entries(caller)).into_flags(caller)
    }
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    /// The keys that were saved and have no effect, because a variable, a flag or the workspace's settings go first.
    overridden: Vec<String>,
}

async fn change_settings(caller: Caller, Json(change): Json<SettingsChange>) -> Reply<Saved> {
    let (flags, _turn) = (change.into_flags(&caller)?, caller.editing.lock());
    let (values, file) = (flags.iter().filter_map(|flag| flag.split_once('=')), caller.runtime.settings_file());
    file.set(values.clone())?;
    let now = entries(&caller);
    let is_in_force = |key: &str| {
        now.iter().any(|(set, _, from)| format!("{set}.").starts_with(&format!("{key}.")) && file.is_origin(from))
    };
    let overridden =
        values.filter(|(key, value)| !value.is_empty() && !is_in_force(key)).map(|(key, _)| key.to_owned());
    Ok(Json(Saved { overridden: overridden.collect() }))
}

async fn examine(app: State, _: Admin, Query(paging): Query<Paging>) -> Reply<Page<Finding>> {
    paging.of(Runtime::examine(&app.options.home, &app.options.workspace, &app.options.flags, false).await)
}
