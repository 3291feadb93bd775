//! The first start: choosing a model.

use anyhow::Result;
use console::Term;
use longhaul_engine::{Config, SettingsFile};

use crate::commands::Place;
use crate::view::{self, read_line};

const OTHER: &str = "another OpenAI-compatible server";
const LOCAL: &str = "a GGUF file or hub repository, run here with llama.cpp";

/// Asks for a model and saves it in the home's settings. False if the user leaves instead.
pub(super) async fn choose_model(place: &Place) -> Result<bool> {
    let Some(settings) = ask(&place.config(&[])?).await else { return Ok(false) };
    let flags: Vec<String> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    place.config(&flags)?.acting_model()?;
    let [file, _] = Config::files(&place.home, &place.workspace);
    SettingsFile::at(&file).set(settings.iter().map(|(key, value)| (key.as_str(), value.as_str())))?;
    view::remark(&format!("Saved in {}. `longhaul doctor --online` tests it.\n", file.display()));
    Ok(true)
}

async fn ask(config: &Config) -> Option<Vec<(String, String)>> {
    let providers = &config.catalogue().providers;
    let choices: Vec<&str> = providers.keys().map(String::as_str).chain([OTHER, LOCAL]).collect();
    let menu: String = choices.iter().zip(1..).map(|(choice, number)| format!("{number:>3}  {choice}\n")).collect();
    view::remark(&format!(
        "No model is set up yet. Where should it come from? (`longhaul demo` needs none.)\n\n{menu}"
    ));
    let choice = loop {
        let answer = read_line("Number or name:").await?.to_lowercase();
        let by_number = answer.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
        if let Some(choice) = by_number.or(choices.iter().find(|choice| **choice == answer)) {
            break *choice;
        }
    };
    let settings = match (choice, providers.get(choice)) {
        (_, Some(preset)) => {
            let id = required("Model", preset.id.as_deref()).await?;
            let key = if preset.key_env.is_some() { secret("API key (not shown):")? } else { String::new() };
            vec![("model.id".to_owned(), format!("{choice}:{id}")), (format!("providers.{choice}.api_key"), key)]
        }
        (OTHER, _) => vec![
            ("model.base_url".to_owned(), required("Base URL, with its /v1", None).await?),
            ("model.id".to_owned(), required("Model", None).await?),
            ("model.api_key".to_owned(), secret("API key, if it needs one (not shown):")?),
        ],
        _ => {
            let what = required("File, or OWNER/NAME", None).await?;
            vec![(
                "model.id".to_owned(),
                format!("local:{}", std::fs::canonicalize(&what).map_or(what, |file| file.display().to_string())),
            )]
        }
    };
    Some(settings.into_iter().filter(|(_, value)| !value.is_empty()).collect())
}

async fn required(what: &str, default: Option<&str>) -> Option<String> {
    let prompt = default.map_or_else(|| format!("{what}:"), |default| format!("{what} [{default}]:"));
    loop {
        match read_line(&prompt).await? {
            answer if !answer.is_empty() => return Some(answer),
            _ if default.is_some() => return default.map(str::to_owned),
            _ => {}
        }
    }
}

fn secret(prompt: &str) -> Option<String> {
    let terminal = Term::stderr();
    terminal
        .write_str(&format!("{prompt} "))
        .and_then(|()| terminal.read_secure_line())
        .ok()
        .map(|key| key.trim().to_owned())
}
