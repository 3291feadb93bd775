//! The user's settings file, by key or as text. Keys go in, and never come out.

use axum::Json;
use axum::extract::Query;
use longhaul_engine::{Finding, Runtime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choices::Assignments;
use super::{Routes, State};
use crate::app::lock;
use crate::auth::{Admin, Caller};
use crate::error::{DONE, Done, Reply};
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

async fn get_settings(caller: Caller) -> Reply<Settings> {
    // A broken file must still be shown, so that it can be mended.
    let entries = caller.config(None).map(|config| config.entries()).unwrap_or_default();
    let (yaml, revision) = caller.runtime.settings_file().masked()?;
    let entries = entries.into_iter().map(|(key, value, from)| Setting { key, value, from }).collect();
    Ok(Json(Settings { entries, file: SettingsText { yaml, revision } }))
}

async fn replace_settings(caller: Caller, Json(SettingsText { yaml, revision }): Json<SettingsText>) -> Reply<Done> {
    let _turn = lock(&caller.editing);
    caller.runtime.settings_file().replace(&yaml, &revision)?;
    DONE
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SettingsChange {
    /// An empty value removes its key.
    pub(super) set: Assignments,
}

async fn change_settings(caller: Caller, Json(SettingsChange { set }): Json<SettingsChange>) -> Reply<Done> {
    let (flags, _turn) = (set.into_flags(&caller)?, lock(&caller.editing));
    caller.runtime.settings_file().set(flags.iter().filter_map(|flag| flag.split_once('=')))?;
    DONE
}

async fn examine(app: State, _: Admin, Query(paging): Query<Paging>) -> Reply<Page<Finding>> {
    paging.of(Runtime::examine(&app.options.home, &app.options.workspace, &app.options.flags, false).await)
}
