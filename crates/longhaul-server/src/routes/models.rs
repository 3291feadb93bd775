//! Routes that list the models which can be chosen, and test one.

use axum::Json;
use longhaul_core::settings::{Count, ModelSettings};
use longhaul_engine::admin::{self, Config, LocalModels, local_models};
use longhaul_store::blocking;
use schemars::JsonSchema;
use serde::Serialize;

use super::settings::SettingsChange;
use super::{Routes, State};
use crate::advice::reword;
use crate::auth::{Admin, Caller};
use crate::error::JsonResult;

const TIERS: [&str; 3] = ["fast", "default", "strong"];

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/api/models", route!(get_with(get_models, "Get the default model, and the providers' presets")))
        .api_route("/api/models/local", route!(get_with(find_local_models, "Look for GGUF files on the server")))
        .api_route(
            "/api/models/test",
            route!(post_with(test_model, "Try the default model, with settings that are not saved")),
        )
}

#[derive(Serialize, JsonSchema)]
struct Models {
    ready: bool,
    current: Option<String>,
    /// Why there is no default model.
    problem: Option<String>,
    /// The tiers, and the names under `models`.
    named: Vec<String>,
    /// The models that can be used now: those that the settings name, and those of each provider that has a key.
    usable: Vec<String>,
    providers: Vec<Provider>,
}

#[derive(Serialize, JsonSchema)]
struct Provider {
    name: String,
    default_model: Option<String>,
    base_url: Option<String>,
    needs_key: bool,
    has_key: bool,
    local: bool,
    models: Vec<Model>,
}

#[derive(Serialize, JsonSchema)]
struct Model {
    id: String,
    context_window: Option<u64>,
    price: Option<Price>,
}

/// US dollars per million tokens.
#[derive(Serialize, JsonSchema)]
struct Price {
    input: f64,
    output: f64,
}

fn describe_model(id: &str, model: &ModelSettings, preset: &ModelSettings) -> Model {
    let price = model.price.or(preset.price);
    Model {
        id: id.to_owned(),
        context_window: model.context_window.map(Count::get),
        price: price.map(|price| Price { input: price.input.get(), output: price.output.get() }),
    }
}

fn describe_provider(config: &Config, name: &str, preset: &ModelSettings) -> Provider {
    let models = config
        .catalogue()
        .models
        .get(name)
        .into_iter()
        .flatten()
        .map(|(id, model)| describe_model(id, model, preset))
        .collect();
    Provider {
        name: name.to_owned(),
        default_model: preset.id.clone(),
        base_url: preset.base_url.as_ref().map(ToString::to_string),
        needs_key: preset.key_env.is_some(),
        has_key: admin::has_key(config, name),
        local: preset.local == Some(true),
        models,
    }
}

async fn get_models(caller: Caller) -> JsonResult<Models> {
    let config = caller.config(None)?;
    let current = config.acting_model();
    let tiers = TIERS.map(String::from);
    Ok(Json(Models {
        ready: current.is_ok(),
        problem: current.as_ref().err().map(|error| reword(&error.to_string())),
        current: current.ok().map(|model| model.name),
        named: tiers.into_iter().chain(config.settings().models.into_keys()).collect(),
        usable: admin::usable_models(&config).into_iter().map(|model| model.name).collect(),
        providers: config
            .catalogue()
            .providers
            .iter()
            .map(|(name, preset)| describe_provider(&config, name, preset))
            .collect(),
    }))
}

async fn find_local_models(app: State, _: Admin) -> Json<LocalModels> {
    Json(blocking(move || local_models(&app.options.home)).await)
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Trial")]
struct ModelTest {
    /// Whether it answered with the tool call that it was asked for.
    ok: bool,
    text: String,
}

async fn test_model(app: State, caller: Caller, Json(change): Json<SettingsChange>) -> JsonResult<ModelTest> {
    let flags = [caller.flags.clone(), change.into_flags(&caller)?].concat();
    app.throttles.model_tests.take(&caller.user.to_string())?;
    let test = match admin::try_model(&caller.runtime, &caller.workspaces.for_settings(), &flags).await {
        Ok(text) => ModelTest { ok: true, text },
        Err(text) => ModelTest { ok: false, text: reword(&text) },
    };
    Ok(Json(test))
}
