//! `config`: listing, reading, writing and importing settings.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use longhaul_core::settings::{Catalogue, Layers, ModelSettings};
use longhaul_core::text;
use longhaul_engine::admin::{self, Config, SettingsFile};
use longhaul_engine::infiagent::{Import, data_root};
use serde_json::{Map, Value, json};

use super::text_or_stdin;
use crate::args::ConfigAction;
use crate::context::CliContext;
use crate::view::{self, humanize};

pub(super) fn config(cli: &CliContext, action: Option<ConfigAction>, flags: Vec<String>) -> Result<ExitCode> {
    let workspace = std::path::absolute(&cli.workspace)?;
    let [home_file, workspace_file] = Config::files(&cli.home, &workspace);
    match action {
        None => list(&cli.config(&flags)?, cli.json)?,
        Some(ConfigAction::Models) => list_models(&cli.config(&flags)?, cli.json)?,
        Some(ConfigAction::Get { key, settings }) => get(cli, &key, &[flags, settings.into_flags()].concat())?,
        Some(ConfigAction::Set { key, value, here: false }) => {
            // Makes the home, with its private mode.
            cli.runtime()?;
            set(&home_file, &key, value)?;
        }
        Some(ConfigAction::Set { key, value, here: true }) => {
            ensure!(cli.workspace.is_dir(), "{} is not a folder.", cli.workspace.display());
            set(&workspace_file, &key, value)?;
            if !cli.config(&flags)?.untrusted().is_empty() {
                view::remark("Some of this folder's settings are not in force until you run `longhaul trust`.");
            }
        }
        Some(ConfigAction::Import { path, llm_config, app_config, force }) => {
            let files = files_to_import(path, llm_config, app_config)?;
            import(cli, Import::read(files)?, force)?;
        }
        Some(ConfigAction::Path) if cli.json => {
            view::print_json(&json!({"home": home_file, "workspace": workspace_file}))?;
        }
        Some(ConfigAction::Path) => {
            view::print_text(&format!("{}\n{}", home_file.display(), workspace_file.display()))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn show_config(cli: &CliContext, flags: Vec<String>) -> Result<ExitCode> {
    config(cli, None, flags)
}

fn list(config: &Config, as_json: bool) -> Result<()> {
    let entries = config.entries().into_iter();
    if as_json {
        let object: Map<String, Value> =
            entries.map(|(key, value, origin)| (key, json!({"value": value, "from": origin}))).collect();
        return view::print_json(&object);
    }
    let rows = entries.map(|(key, value, origin)| vec![key, humanize::value(&value), origin]).collect();
    view::print_table(&["KEY", "VALUE", "FROM"], rows)
}

fn get(cli: &CliContext, key: &str, flags: &[String]) -> Result<()> {
    // Checks the key, so that a misspelt one is not taken for one that is unset.
    Layers::default().add_flags(&[format!("{key}=")]).map_err(|error| anyhow!(error.problem))?;

    let entries = cli.config(flags)?.entries();
    let Some((_, value, _)) = entries.iter().find(|(name, ..)| name == key) else {
        bail!("{key} has no value of its own. `longhaul config` lists those that do.")
    };
    if cli.json { view::print_json(value) } else { view::print_text(&humanize::value(value)) }
}

fn set(file: &Path, key: &str, value: String) -> Result<()> {
    let value = text_or_stdin(value)?;
    SettingsFile::at(file).set([(key, value.as_str())])?;
    view::remark(&format!("Set {key} in {}.", file.display()));
    Ok(())
}

/// InfiAgent's two settings files: those that are named, or else those at `root`. With nothing named, the root is
/// InfiAgent's usual one.
fn files_to_import(
    mut root: Option<PathBuf>,
    llm_config: Option<PathBuf>,
    app_config: Option<PathBuf>,
) -> Result<[Option<PathBuf>; 2]> {
    if root.is_none() && llm_config.is_none() && app_config.is_none() {
        root = Some(data_root());
    }
    let [found_llm_config, found_app_config] = root.as_deref().map(Import::files_at).unwrap_or_default();
    let files = [llm_config.or(found_llm_config), app_config.or(found_app_config)];
    ensure!(
        files.iter().any(Option::is_some),
        "There is no llm_config.yaml or app_config.json in {}.",
        root.unwrap_or_default().display()
    );
    Ok(files)
}

fn import(cli: &CliContext, mut import: Import, replaces: bool) -> Result<()> {
    let imported = admin::import(&cli.runtime()?, &mut import, replaces)?;
    if cli.json {
        return view::print_json(&json!({"imported": imported, "skipped": import.skipped}));
    }

    let count = text::count(imported.len() as u64, "setting");
    let mut text = format!("Imported {count}; `longhaul config` lists them.");
    if !import.skipped.is_empty() {
        text += &format!(" Not carried over:{}", view::indented_list(&import.skipped));
    }
    view::print_text(&text)
}

fn list_models(config: &Config, as_json: bool) -> Result<()> {
    let models = catalogue_models(config.catalogue());
    if as_json {
        let objects: Vec<Value> = models.iter().map(model_object).collect();
        return view::print_json(&objects);
    }
    let rows = models.iter().map(model_row).collect();
    view::print_table(&["MODEL", "WINDOW", "IN / OUT PER MILLION", "KEY"], rows)
}

struct CatalogueModel<'a> {
    /// As `PROVIDER:ID`.
    name: String,
    settings: ModelSettings,
    provider: &'a ModelSettings,
}

fn catalogue_models(catalogue: &Catalogue) -> Vec<CatalogueModel<'_>> {
    let mut models = Vec::new();
    for (provider_name, provider) in &catalogue.providers {
        let Some(listed) = catalogue.models.get(provider_name) else {
            // A provider that lists no models still gets a line.
            let name = format!("{provider_name}:MODEL");
            models.push(CatalogueModel { name, settings: ModelSettings::default(), provider });
            continue;
        };
        for (id, settings) in listed {
            let name = format!("{provider_name}:{id}");
            models.push(CatalogueModel { name, settings: settings.clone(), provider });
        }
    }
    models
}

fn model_object(model: &CatalogueModel<'_>) -> Value {
    json!({
        "name": model.name,
        "context_window": model.settings.context_window,
        "price": model.settings.price.or(model.provider.price),
        "key_env": model.provider.key_env,
    })
}

fn model_row(model: &CatalogueModel<'_>) -> Vec<String> {
    let window = match model.settings.context_window {
        Some(window) => window.get().to_string(),
        None => "unknown".to_owned(),
    };
    let price = match model.settings.price.or(model.provider.price) {
        Some(price) => format!("${} / ${}", price.input.get(), price.output.get()),
        None => "unknown".to_owned(),
    };
    vec![model.name.clone(), window, price, model.provider.key_env.clone().unwrap_or_default()]
}
