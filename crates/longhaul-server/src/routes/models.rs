//! The models that can be chosen, and trying one.

use axum::Json;
use longhaul_core::settings::{Count, ModelSettings};
use longhaul_engine::{Config, LocalModels, local_models};
use schemars::JsonSchema;
use serde::Serialize;

use super::settings::SettingsChange;
use super::{Routes, State};
use crate::app::blocking;
use crate::auth::{Admin, Caller};
use crate::error::Reply;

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

fn provider(config: &Config, name: &str, preset: &ModelSettings) -> Provider {
    let model = |(id, model): (&String, &ModelSettings)| Model {
        id: id.clone(),
        context_window: model.context_window.map(Count::get),
        price: model.price.or(preset.price).map(|price| Price { input: price.input.get(), output: price.output.get() }),
    };
    // OpenAI's variables may hold the key of some other server.
    let is_at_preset = |found: &ModelSettings| found.base_url == preset.base_url || name != "openai";
    Provider {
        name: name.to_owned(),
        default_model: preset.id.clone(),
        base_url: preset.base_url.as_ref().map(ToString::to_string),
        needs_key: preset.key_env.is_some(),
        has_key: config
            .model(&format!("{name}:any"))
            .is_ok_and(|found| found.settings.api_key.is_some() && is_at_preset(&found.settings)),
        local: preset.local == Some(true),
        models: config.catalogue().models.get(name).into_iter().flatten().map(model).collect(),
    }
}

async fn get_models(caller: Caller) -> Reply<Models> {
    let config = caller.config(None)?;
    let (current, tiers) = (config.acting_model(), ["fast", "default", "strong"].map(String::from));
    Ok(Json(Models {
        ready: current.is_ok(),
        problem: current.as_ref().err().map(ToString::to_string),
        current: current.ok().map(|model| model.name),
        named: tiers.into_iter().chain(config.settings().models.into_keys()).collect(),
        providers: config.catalogue().providers.iter().map(|(name, preset)| provider(&config, name, preset)).collect(),
    }))
}

async fn find_local_models(app: State, _: Admin) -> Json<LocalModels> {
    Json(blocking(move || local_models(&app.options.home)).await)
}

#[derive(Serialize, JsonSchema)]
struct Trial {
    /// Whether it answered with the tool call that it was asked for.
    ok: bool,
    text: String,
}

async fn test_model(app: State, caller: Caller, Json(change): Json<SettingsChange>) -> Reply<Trial> {
    let flags = [caller.flags.clone(), change.into_flags(&caller)?].concat();
    app.throttles.model_tests.take(&caller.user.to_string())?;
    let outcome = caller.runtime.try_model(&caller.workspaces.default(), &flags).await;
    Ok(Json(Trial { ok: outcome.is_ok(), text: outcome.unwrap_or_else(|problem| problem) }))
}
