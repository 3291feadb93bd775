//! Listing, adding and removing the channels that are sent word of runs.

use longhaul_core::settings::{Channel, Occasion, Secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::phone::{Pairing, try_channels};
use super::settings::settings_file;
use crate::config::Config;
use crate::services::messengers::Messenger;
use crate::services::messengers::chats::Chats;
use crate::{Error, Result, Runtime};

/// What can be shown of a channel. Even its address is a key.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Channel")]
pub struct ChannelSummary {
    name: String,
    service: String,
    /// `null` for all occasions.
    #[schemars(with = "Option<Vec<String>>")]
    when: Option<Vec<Occasion>>,
    /// `null` for a service that has no chats.
    paired_chats: Option<usize>,
    /// False for one that is set elsewhere than in the home's settings file.
    removable: bool,
    /// Why nothing can be sent to it.
    problem: Option<String>,
}

/// Which of `url`, `token`, `secret` and `app_id` it needs depends on its service.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewChannel {
    name: String,
    service: String,
    url: Option<String>,
    token: Option<String>,
    secret: Option<String>,
    app_id: Option<String>,
    /// Any of `question`, `paused`, `completed` and `failed`. Defaults to all.
    #[schemars(with = "Option<Vec<String>>")]
    when: Option<Vec<Occasion>>,
}

pub fn channels(runtime: &Runtime, config: &Config) -> Vec<ChannelSummary> {
    let mut summaries = Vec::new();
    for (name, channel) in &config.settings.notify {
        let chats = count_paired_chats(config, name, channel);
        summaries.push(ChannelSummary {
            name: name.clone(),
            service: channel.service.as_ref().unwrap_or(name).to_lowercase(),
            when: channel.when.clone(),
            removable: is_removable(runtime, config, name),
            problem: chats.as_ref().err().map(|error| config.mask(error.to_string())),
            paired_chats: chats.unwrap_or_default(),
        });
    }
    summaries
}

/// Fails for a channel that cannot be used.
fn count_paired_chats(config: &Config, name: &str, channel: &Channel) -> Result<Option<usize>> {
    if !Messenger::new(name, channel)?.has_chats() {
        return Ok(None);
    }
    Ok(Some(Chats::load(&config.home, name)?.recipients().len()))
}

/// Whether all of the channel's settings come from the home's file.
fn is_removable(runtime: &Runtime, config: &Config, name: &str) -> bool {
    let file = settings_file(runtime);
    let prefix = format!("notify.{name}.");
    let entries = config.entries();
    let mut own = entries.iter().filter(|(key, _, _)| key.starts_with(&prefix));
    own.all(|(_, _, from)| from == "default" || file.is_origin(from))
}

/// Saves a channel in the home's settings file. It is checked first, since no run starts while one cannot be used.
pub fn add_channel(runtime: &Runtime, config: &Config, new: NewChannel) -> Result<()> {
    let NewChannel { name, service, url, token, secret, app_id, when } = new;
    if config.settings.notify.contains_key(&name) {
        return Err(Error::Conflict(format!("There is a channel {name} already. Choose another name.")));
    }
    if when.as_ref().is_some_and(Vec::is_empty) {
        return Err(Error::Input("Choose at least one occasion to be told of.".to_owned()));
    }
    let channel = Channel {
        service: Some(service),
        url: as_secret(url)?,
        token: as_secret(token)?,
        secret: as_secret(secret)?,
        app_id,
        when,
        ..Channel::default()
    };
    Messenger::new(&name, &channel)?;

    let written = json!(channel);
    let mut settings = Vec::new();
    for field in ["service", "url", "token", "secret", "app_id", "when"] {
        let value = &written[field];
        if !value.is_null() {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            settings.push((format!("notify.{name}.{field}"), text));
        }
    }
    settings_file(runtime).set(settings.iter().map(|(key, value)| (key.as_str(), value.as_str())))
}

fn as_secret(text: Option<String>) -> Result<Option<Secret>> {
    let secret = text.map(Secret::try_from).transpose();
    secret.map_err(|problem| Error::Input(format!("The channel cannot be saved: {problem}.")))
}

/// Its chats are unpaired too, so that a later channel of the same name does not take their orders.
pub fn remove_channel(runtime: &Runtime, config: &Config, name: &str) -> Result<()> {
    let channel = config.settings.notify.get(name).ok_or_else(|| no_such_channel(name))?;
    if !is_removable(runtime, config, name) {
        return Err(Error::Input(format!("{name} is set by a workspace or a flag. Remove it there.")));
    }
    let key = format!("notify.{name}");
    settings_file(runtime).set([(key.as_str(), "")])?;

    if matches!(count_paired_chats(config, name, channel), Ok(Some(1..))) {
        Pairing::revoke_all(&config.home, name)?;
    }
    Ok(())
}

/// Sends a trial message to one channel. Gives what went wrong, if anything did.
pub async fn try_channel(mut config: Config, name: &str) -> Result<Option<String>> {
    config.settings.notify.retain(|other, _| other == name);
    let (_, problem) = try_channels(&config).await?.pop().ok_or_else(|| no_such_channel(name))?;
    Ok(problem)
}

fn no_such_channel(name: &str) -> Error {
    Error::NotFound(format!("There is no channel {name}."))
}
