//! The first start: choosing a model.

use anyhow::Result;
use console::Term;
use longhaul_core::settings::{Cloud, ModelSettings};
use longhaul_engine::admin::{Config, SettingsFile};

use crate::context::CliContext;
use crate::view::{self, read_line};

const OTHER_SERVER: &str = "another OpenAI-compatible server";
const LOCAL_MODEL: &str = "a GGUF file or hub repository, run here with llama.cpp";
/// What is taken away when a model is replaced. Otherwise the new key could go to the old address, or the reverse.
const OF_THE_OLD_MODEL: [&str; 11] = [
    "roles.act",
    "model.id",
    "model.base_url",
    "model.api_key",
    "model.key_env",
    "model.api",
    "model.dialect",
    "model.headers",
    "model.extra_body",
    "model.price",
    "model.context_window",
];

/// Settings as keys and values. The functions that ask for them return `None` if the user leaves.
type Entries = Vec<(String, String)>;

/// Asks for a model and saves it in the home's settings. False if the user leaves instead.
pub(crate) async fn choose_model(cli: &CliContext) -> Result<bool> {
    let config = cli.config(&[])?;
    let Some(mut settings) = ask_for_model(&config).await else { return Ok(false) };
    settings.retain(|(_, value)| !value.is_empty());
    if config.names_a_model() {
        let removals = OF_THE_OLD_MODEL.map(|key| (key.to_owned(), String::new()));
        settings = removals.into_iter().chain(settings).collect();
    }

    // Settings that give no usable model are not saved.
    let flags: Vec<String> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    cli.config(&flags)?.acting_model()?;

    let [file, _] = Config::files(&cli.home, &cli.workspace);
    SettingsFile::at(&file).set(settings.iter().map(|(key, value)| (key.as_str(), value.as_str())))?;
    view::remark(&format!("Saved in {}. `longhaul doctor --online` tests it.\n", file.display()));
    Ok(true)
}

async fn ask_for_model(config: &Config) -> Option<Entries> {
    let providers = &config.catalogue().providers;
    let choices: Vec<&str> = providers.keys().map(String::as_str).chain([OTHER_SERVER, LOCAL_MODEL]).collect();
    let menu: String = choices.iter().zip(1..).map(|(choice, number)| format!("{number:>3}  {choice}\n")).collect();
    let question = if config.names_a_model() {
        "This replaces your default model. Where should the new one come from?"
    } else {
        "No model is set up yet. Where should it come from? (`longhaul demo` needs none.)"
    };
    view::remark(&format!("{question}\n\n{menu}"));

    let choice = read_choice(&choices).await?;
    match providers.get(choice) {
        Some(preset) => ask_for_provider(config, choice, preset).await,
        None if choice == OTHER_SERVER => ask_for_server(config).await,
        None => ask_for_local_model().await,
    }
}

async fn ask_for_provider(config: &Config, provider: &str, preset: &ModelSettings) -> Option<Entries> {
    let mut entries = Entries::new();
    for setting in config.missing_address_settings(provider) {
        let value = read_required(&format!("Your {setting}"), None).await?;
        entries.push((format!("providers.{provider}.{setting}"), value));
    }
    let id = read_required("Model", preset.id.as_deref()).await?;
    entries.push(("model.id".to_owned(), format!("{provider}:{id}")));

    if let Some(cloud) = config.catalogue().clouds.get(provider) {
        entries.push(ask_for_cloud_key(provider, preset, cloud).await?);
    } else if preset.key_env.is_some() {
        entries.push((format!("providers.{provider}.api_key"), read_secret("API key (not shown):")?));
    }
    Some(entries)
}

/// The entry for a key that lasts, if the cloud has such keys and the user has one, or else for a command.
async fn ask_for_cloud_key(provider: &str, preset: &ModelSettings, cloud: &Cloud) -> Option<(String, String)> {
    if preset.key_env.is_some() {
        let key = read_secret("API key (not shown), or nothing to get keys from a command:")?;
        if !key.is_empty() {
            return Some((format!("providers.{provider}.api_key"), key));
        }
    }
    let command = read_required("Command that prints a key", cloud.key_command.as_deref()).await?;
    Some((format!("providers.{provider}.key_command"), command))
}

async fn ask_for_server(config: &Config) -> Option<Entries> {
    let base_url = read_required("Base URL, with its /v1", None).await?;
    let mut id = read_required("Model", None).await?;
    // At this server, `qwen:7b` is a model, and must not get the key of the provider `qwen`.
    if id.split(':').next().is_some_and(|prefix| config.catalogue().providers.contains_key(prefix)) {
        id = format!("openai:{id}");
    }
    let key = read_secret("API key, if it needs one (not shown):")?;
    Some(vec![("model.base_url".to_owned(), base_url), ("model.id".to_owned(), id), ("model.api_key".to_owned(), key)])
}

async fn ask_for_local_model() -> Option<Entries> {
    let answer = read_required("File, or OWNER/NAME", None).await?;
    let source = match std::fs::canonicalize(&answer) {
        Ok(file) => file.display().to_string(),
        Err(_) => answer,
    };
    Some(vec![("model.id".to_owned(), format!("local:{source}"))])
}

/// Asks until the answer is one of `choices`, or its number from 1.
async fn read_choice<'a>(choices: &[&'a str]) -> Option<&'a str> {
    loop {
        let answer = read_line("Number or name:").await?.to_lowercase();
        if let Ok(number) = answer.parse::<usize>()
            && (1..=choices.len()).contains(&number)
        {
            return Some(choices[number - 1]);
        }
        if let Some(&choice) = choices.iter().find(|choice| **choice == answer) {
            return Some(choice);
        }
    }
}

async fn read_required(what: &str, default: Option<&str>) -> Option<String> {
    let prompt = match default {
        Some(default) => format!("{what} [{default}]:"),
        None => format!("{what}:"),
    };
    loop {
        let answer = read_line(&prompt).await?;
        if !answer.is_empty() {
            return Some(answer);
        }
        if let Some(default) = default {
            return Some(default.to_owned());
        }
    }
}

fn read_secret(prompt: &str) -> Option<String> {
    let terminal = Term::stderr();
    terminal.write_str(&format!("{prompt} ")).ok()?;
    let secret = terminal.read_secure_line().ok()?;
    Some(secret.trim().to_owned())
}
