//! Changing a settings file: by key, or as text in which placeholders stand for the saved keys.

use std::path::{Path, PathBuf};

use longhaul_core::settings::{Layers, flatten, with_keys, with_placeholders};
use serde_json::{Value, json};
use yaml_edit::path::YamlPath;
use yaml_edit::{Document, YamlFile};

use crate::disk::{read_if_there, write_whole};
use crate::{Error, Result};

pub struct SettingsFile {
    path: PathBuf,
    is_a_member_s: bool,
}

impl SettingsFile {
    pub(crate) fn of_home(home: &super::home::Home) -> Self {
        Self { path: home.path.join("config.yaml"), is_a_member_s: home.tenancy.is_some() }
    }

    pub fn at(path: &Path) -> Self {
        // Through a link, so that a file kept among the user's dotfiles stays there.
        Self { path: dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned()), is_a_member_s: false }
    }

    /// Whether a setting that comes `from` there is this file's.
    pub fn is_origin(&self, from: &str) -> bool {
        from == crate::config::home::SETTINGS || dunce::canonicalize(from).ok() == dunce::canonicalize(&self.path).ok()
    }

    fn layers(&self, source: &str) -> Result<Layers> {
        let mut layers = Layers::default();
        layers.add_yaml(&self.path.to_string_lossy(), source)?;
        Ok(layers)
    }

    /// Changes these values and no other byte, all or none. An empty value removes its key.
    pub fn set<'a>(&self, values: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
        let mut source = read_if_there(&self.path)?;
        for (key, value) in values {
            let mut wanted = self.layers(&source)?;
            let flag = [format!("{key}={value}")];
            wanted.add_flags(&flag).map_err(|error| Error::Input(format!("{key}: {}", error.problem)))?;
            // The result is read back before it is written, so a file is never spoilt.
            let means_that =
                |new: &String| self.layers(new).is_ok_and(|written| written.settings() == wanted.settings());
            let list = wanted
                .settings()
                .ok()
                .and_then(|settings| flatten(&json!(settings)).remove(key))
                .filter(Value::is_array);
            source =
                edited(&source, key, value, list.map(|list| list.to_string())).filter(means_that).ok_or_else(|| {
                    Error::Input(format!("{key} cannot be set from here. Edit {} instead.", self.path.display()))
                })?;
        }
        self.write(&source)
    }

    /// Those of `values` that the file has otherwise.
    pub(crate) fn conflicts(&self, values: &indexmap::IndexMap<String, String>) -> Result<Vec<String>> {
        let old = self.layers(&read_if_there(&self.path)?)?;
        let differs = |(key, value): &(&String, &String)| {
            let mut new = old.clone();
            old.origin(key).is_some()
                && new.add_flags(&[format!("{key}={value}")]).is_ok()
                && new.settings() != old.settings()
        };
        Ok(values.iter().filter(differs).map(|(key, _)| key.clone()).collect())
    }

    /// The text with a placeholder for each key, and a mark of this version of the file.
    pub fn masked(&self) -> Result<(String, String)> {
        let source = read_if_there(&self.path)?;
        Ok((with_placeholders(&self.path.to_string_lossy(), &source)?, revision(&source)))
    }

    /// Replaces the version `of` with `masked`, whose placeholders become their keys again.
    pub fn replace(&self, masked: &str, of: &str) -> Result<()> {
        let old = read_if_there(&self.path)?;
        if revision(&old) != of {
            return Err(Error::Conflict(
                "The settings have been changed since you opened them. Open them again.".to_owned(),
            ));
        }
        // Errors quote values, so they must be of the text that has no keys in it.
        self.layers(masked)?;
        let new = with_keys(&self.path.to_string_lossy(), masked, &old)?;
        // An alias can still carry a key from its place to one that is shown.
        let shown = |source: &str| Some(self.layers(source).ok()?.settings().ok()?.without_secrets());
        if shown(&new) != shown(masked) {
            return Err(Error::Input("A saved key does not fit there any more. Type it again.".to_owned()));
        }
        self.write(&new)
    }

    fn write(&self, source: &str) -> Result<()> {
        if self.is_a_member_s {
            crate::config::home::check_yaml(source)?;
        }
        write_whole(&self.path, source)
    }
}

fn revision(source: &str) -> String {
    blake3::hash(source.as_bytes()).to_hex()[..16].to_owned()
}

/// `list` is the value as a JSON array, for a key that takes one.
fn edited(old: &str, key: &str, value: &str, list: Option<String>) -> Option<String> {
    let file: YamlFile = old.parse().ok()?;
    let document = file.ensure_document();
    let outcome = match (value.parse::<i64>(), value.parse::<f64>(), value.parse::<bool>()) {
        _ if value.is_empty() => document.try_remove_path(key).map(drop).or(Ok(())),
        _ if let Some(items) = list => document.try_set_path(key, items.parse::<Document>().ok()?.as_sequence()?),
        (Ok(whole), ..) => document.try_set_path(key, whole),
        (_, Ok(number), _) if number.to_string() == value || key.ends_with("temperature") => {
            document.try_set_path(key, number)
        }
        (.., Ok(flag)) => document.try_set_path(key, flag),
        _ => document.try_set_path(key, value),
    };
    outcome.ok().map(|()| file.to_string())
}
