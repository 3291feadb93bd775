//! `config`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use longhaul_core::settings::{Layers, ModelSettings};
use longhaul_engine::infiagent::{Import, data_root};
use longhaul_engine::{Config, SettingsFile};
use serde_json::{Value, json};

use super::{Place, or_standard_input};
use crate::args::ConfigAction;
use crate::view;

pub(super) fn config(place: &Place, action: Option<ConfigAction>, flags: Vec<String>) -> Result<ExitCode> {
    let load = || place.config(&flags);
    let [home_file, workspace_file] = Config::files(&place.home, &std::path::absolute(&place.workspace)?);
    match action {
        None => list(&load()?, place.json)?,
        Some(ConfigAction::Models) => models(&load()?, place.json)?,
        Some(ConfigAction::Get { key, settings }) => {
            // Has the key checked, so that a misspelt one is not taken for one that is unset.
            Layers::default().add_flags(&[format!("{key}=")]).map_err(|error| anyhow::anyhow!(error.problem))?;
            let entry = place
                .config(&[flags.clone(), settings.into_flags()].concat())?
                .entries()
                .into_iter()
                .find(|(name, ..)| *name == key);
            let (_, value, _) = entry
                .with_context(|| format!("{key} has no value of its own. `longhaul config` lists those that do."))?;
            if place.json { view::print_json(&value)? } else { view::print_text(&plain(&value))? }
        }
        Some(ConfigAction::Set { key, value, here }) => {
            let file = if here { workspace_file } else { home_file };
            anyhow::ensure!(!here || place.workspace.is_dir(), "{} is not a folder.", place.workspace.display());
            if !here {
                // Makes the home, with its private mode.
                place.runtime()?;
            }
            SettingsFile::at(&file).set([(key.as_str(), or_standard_input(value)?.as_str())])?;
            view::remark(&format!("Set {key} in {}.", file.display()));
            if here && !load()?.untrusted().is_empty() {
                view::remark("Some of this folder's settings are not in force until you run `longhaul trust`.");
            }
        }
        Some(ConfigAction::Import { path, llm_config, app_config, force }) => {
            let root = path.or_else(|| (llm_config.is_none() && app_config.is_none()).then(data_root));
            let [models, app] = root.as_deref().map(Import::files_at).unwrap_or_default();
            let files = [llm_config.or(models), app_config.or(app)];
            anyhow::ensure!(
                files != [None, None],
                "There is no llm_config.yaml or app_config.json in {}.",
                root.unwrap_or_default().display()
            );
            import(place, Import::read(files)?, force)?;
        }
        Some(ConfigAction::Path) if place.json => {
            view::print_json(&json!({"home": home_file, "workspace": workspace_file}))?
        }
        Some(ConfigAction::Path) => {
            view::print_text(&format!("{}\n{}", home_file.display(), workspace_file.display()))?
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn show_config(place: &Place, flags: Vec<String>) -> Result<ExitCode> {
    config(place, None, flags)
}

fn import(place: &Place, mut import: Import, replaces: bool) -> Result<()> {
    let imported = place.runtime()?.import(&mut import, replaces)?;
    if place.json {
        return view::print_json(&json!({"imported": imported, "skipped": import.skipped}));
    }
    let skipped = String::from_iter(import.skipped.iter().map(|what| format!("\n  {what}")));
    let count = longhaul_core::text::count(imported.len() as u64, "setting");
    view::print_text(&format!(
        "Imported {count}; `longhaul config` lists them.{}{skipped}",
        if skipped.is_empty() { "" } else { " Not carried over:" }
    ))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn list(config: &Config, as_json: bool) -> Result<()> {
    let entries = config.entries().into_iter();
    if as_json {
        return view::print_json(&Value::from_iter(
            entries.map(|(key, value, origin)| (key, json!({"value": value, "from": origin}))),
        ));
    }
    view::print_table(
        &["KEY", "VALUE", "FROM"],
        entries.map(|(key, value, origin)| vec![key, plain(&value), origin]).collect(),
    )
}

fn models(config: &Config, as_json: bool) -> Result<()> {
    let (catalogue, unlisted) = (config.catalogue(), ModelSettings::default());
    let mut models = Vec::new();
    for (provider, preset) in &catalogue.providers {
        let listed = catalogue.models.get(provider).into_iter().flatten().map(|(id, model)| (id.as_str(), model));
        for (id, model) in listed.chain((!catalogue.models.contains_key(provider)).then_some(("MODEL", &unlisted))) {
            models.push((
                format!("{provider}:{id}"),
                model.context_window,
                model.price.or(preset.price),
                preset.key_env.clone(),
            ));
        }
    }
    if as_json {
        let object = |(name, window, price, key)| json!({"name": name, "context_window": window, "price": price, "key_env": key});
        return view::print_json(&Value::from_iter(models.into_iter().map(object)));
    }
    let rows = models.into_iter().map(|(name, window, price, key)| {
        let price =
            price.map_or("unknown".to_owned(), |price| format!("${} / ${}", price.input.get(), price.output.get()));
        vec![
            name,
            window.map_or("unknown".to_owned(), |window| window.get().to_string()),
            price,
            key.unwrap_or_default(),
        ]
    });
    view::print_table(&["MODEL", "WINDOW", "IN / OUT PER MILLION", "KEY"], rows.collect())
}
