//! Which store a home uses, and whether a cluster drives its runs.

use std::path::Path;

use longhaul_core::settings::{Layers, Settings, is_deployment_flag};
use longhaul_store::Store;

use crate::disk::read_if_there;
use crate::{Error, Result};

const VARIABLES: [(&str, &str, &str); 3] = [
    ("LONGHAUL_STORE_URL", "store", "url"),
    ("LONGHAUL_TEMPORAL", "cluster", "temporal"),
    ("LONGHAUL_TEMPORAL_API_KEY", "cluster", "api_key"),
];

/// Only the process's own variables count, and never a workspace's `.env`.
pub(crate) fn add_variables(layers: &mut Layers) -> Result<()> {
    for (name, section, key) in VARIABLES {
        if let Some(value) = std::env::var(name).ok().filter(|value| !value.trim().is_empty()) {
            let source = serde_json::json!({section: {key: value.trim()}}).to_string();
            let added = layers.add_yaml(&format!("{name} in the environment"), &source);
            added.map_err(|error| longhaul_core::yaml::YamlError { line: None, ..error })?;
        }
    }
    Ok(())
}

/// The address as a whole, so that no variable holding it reaches a command, and its password alone.
pub(crate) fn keys(settings: &Settings) -> impl Iterator<Item = &str> {
    let address = settings.store.url.as_ref().map(|url| url.expose());
    let password = address
        .and_then(|url| url.split_once("://")?.1.rsplit_once('@')?.0.split_once(':'))
        .map(|(_, password)| password);
    let in_query = address.and_then(|url| url.split(['?', '&']).find_map(|pair| pair.strip_prefix("password=")));
    address.into_iter().chain(password).chain(in_query).chain(settings.cluster.api_key.as_ref().map(|key| key.expose()))
}

/// From the home's settings, the variables, and those of `flags` that concern it. With it come the keys in those.
pub(crate) fn open_store(home: &Path, flags: &[String]) -> Result<(Store, Vec<String>)> {
    let (mut layers, file) = (Layers::default(), home.join("config.yaml"));
    let source = read_if_there(&file)?;
    // A mistake in a file that has nothing to say here must not keep anybody from reading their runs.
    if ["store", "cluster"].iter().any(|section| source.to_lowercase().contains(section)) {
        layers.add_yaml(&file.to_string_lossy(), &source)?;
    }
    add_variables(&mut layers)?;
    layers.add_flags(&Vec::from_iter(flags.iter().filter(|flag| is_deployment_flag(flag)).cloned()))?;
    let settings = layers.settings().map_err(Error::Setup)?;
    let Settings { store, cluster, .. } = &settings;
    if cluster.temporal.is_some() && store.url.is_none() {
        return Err(Error::Setup(
            "A cluster keeps its runs in PostgreSQL. Set `store.url` beside `cluster.temporal`.".to_owned(),
        ));
    } else if let Some(folder) = cluster.queues.values().flatten().find(|folder| !folder.is_absolute()) {
        return Err(Error::Setup(format!(
            "cluster.queues: write {} as a whole path, from the root.",
            folder.display()
        )));
    }
    Ok((Store::choose(home, store, cluster)?, keys(&settings).map(str::to_owned).collect()))
}
