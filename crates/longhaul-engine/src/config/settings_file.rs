//! Changing a settings file: by key, or as text in which placeholders stand for the saved keys.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use longhaul_core::settings::{Layers, Settings, flatten, with_keys, with_placeholders};
use serde_json::{Value, json};
use yaml_edit::path::YamlPath;
use yaml_edit::{Document, YamlFile};

use super::home::Home;
use super::members::{MEMBER_ORIGIN, check_member_settings};
use super::{BUILT_IN_CATALOGUE, SETTINGS_FILE};
use crate::disk::{read_if_there, revision_of, write_atomically};
use crate::{Error, Result};

const MODEL_ID: &str = "model.id";

pub struct SettingsFile {
    path: PathBuf,
    belongs_to_member: bool,
}

impl SettingsFile {
    pub(crate) fn of_home(home: &Home) -> Self {
        Self { belongs_to_member: home.membership.is_some(), ..Self::at(&home.path.join(SETTINGS_FILE)) }
    }

    pub fn at(path: &Path) -> Self {
        // A link is followed, so that a file kept among the user's dotfiles stays there.
        let path = longhaul_tools::real_path(path).unwrap_or_else(|_| path.to_owned());
        Self { path, belongs_to_member: false }
    }

    /// Whether a setting whose origin is `from` was set in this file.
    pub fn is_origin(&self, from: &str) -> bool {
        from == MEMBER_ORIGIN || longhaul_tools::real_path(from).ok() == longhaul_tools::real_path(&self.path).ok()
    }

    /// Changes these values, all or none. An empty value removes its key. No other byte changes, unless a new `model.id`
    /// leaves the old one's address and key behind, which are then moved to a section of their own.
    pub fn set<'a>(&self, values: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
        let values: Vec<(&str, &str)> = values.into_iter().collect();
        let source = read_if_there(&self.path)?;
        let edited = match values.iter().rfind(|(key, _)| *key == MODEL_ID) {
            Some((_, id)) if !id.trim().is_empty() => self.with_default_model(source, id.trim(), &values)?,
            _ => self.with_values(source, &values)?,
        };
        self.write(&edited)
    }

    /// Adds `host` to those that commands may reach.
    pub(crate) fn allow_host(&self, host: &str) -> Result<()> {
        let written = self.layers(&read_if_there(&self.path)?)?.settings();
        let mut hosts = written.map(|settings| settings.sandbox.hosts).unwrap_or_default();
        hosts.push(host.to_owned());
        self.set([("sandbox.hosts", json!(hosts).to_string().as_str())])
    }

    /// `source` with `values`, which make `id` the default model. Their order does not matter to that.
    fn with_default_model(&self, source: String, id: &str, values: &[(&str, &str)]) -> Result<String> {
        // The new id may name a provider that comes with it. Its own settings must not be taken for the old model's.
        let mut first = Vec::new();
        let mut last = Vec::new();
        for &(key, value) in values.iter().filter(|(key, _)| *key != MODEL_ID) {
            if key.starts_with("model.") {
                last.push((key, value));
            } else {
                first.push((key, value));
            }
        }
        let source = self.with_values(source, &first)?;

        let layers = self.layers(&source)?;
        let old = layers.settings().map_err(Error::Setup)?;
        let wanted = layers.with_default_model(id, &last).map_err(Error::Input)?;
        let source = self.checked(MODEL_ID, edit_differences(source, &old, &wanted), &wanted)?;
        self.with_values(source, &last)
    }

    fn with_values(&self, mut source: String, values: &[(&str, &str)]) -> Result<String> {
        for (key, value) in values {
            source = self.with_value(&source, key, value)?;
        }
        Ok(source)
    }

    /// `source`, edited to mean what it would under the flag `KEY=VALUE`.
    fn with_value(&self, source: &str, key: &str, value: &str) -> Result<String> {
        let mut layers = self.layers(source)?;
        let flag = format!("{key}={value}");
        layers.add_flags(&[flag]).map_err(|error| Error::Input(format!("{key}: {}", error.problem)))?;
        let wanted = layers.settings().map_err(Error::Input)?;
        self.checked(key, edit_yaml(source, key, &typed(key, value, &wanted)), &wanted)
    }

    /// Reads the result of editing `key` back before it is used, so that a file is never spoilt.
    fn checked(&self, key: &str, edited: Option<String>, wanted: &Settings) -> Result<String> {
        if let Some(edited) = edited
            && self.layers(&edited).is_ok_and(|written| written.settings().as_ref() == Ok(wanted))
        {
            return Ok(edited);
        }
        Err(Error::Input(format!("{key} cannot be set from here. Edit {} instead.", self.path.display())))
    }

    /// The keys of those `values` that the file sets to something else.
    pub(crate) fn conflicts(&self, values: &IndexMap<String, String>) -> Result<Vec<String>> {
        let old = self.layers(&read_if_there(&self.path)?)?;
        let mut conflicts = Vec::new();
        for (key, value) in values {
            if old.origin(key).is_none() {
                continue;
            }
            let mut new = old.clone();
            let is_valid = new.add_flags(&[format!("{key}={value}")]).is_ok();
            if is_valid && new.settings() != old.settings() {
                conflicts.push(key.clone());
            }
        }
        Ok(conflicts)
    }

    /// The text with a placeholder for each key, and the revision of the file that it was made from.
    pub fn masked(&self) -> Result<(String, String)> {
        let source = read_if_there(&self.path)?;
        let masked = with_placeholders(&self.path.to_string_lossy(), &source);
        Ok((masked, revision_of(&source)))
    }

    /// Why the file cannot be used, if it cannot.
    pub fn problem(&self) -> Option<String> {
        let checked = read_if_there(&self.path).and_then(|source| {
            if self.belongs_to_member {
                return check_member_settings(&source);
            }
            Layers::default().add_yaml(SETTINGS_FILE, &source).map_err(Error::from)
        });
        checked.err().map(|error| error.to_string())
    }

    /// Replaces this `revision` of the file with `masked`, whose placeholders become their keys again.
    pub fn replace(&self, masked: &str, revision: &str) -> Result<()> {
        let old = read_if_there(&self.path)?;
        if revision_of(&old) != revision {
            return Err(Error::Conflict(
                "The settings have been changed since you opened them. Open them again.".to_owned(),
            ));
        }

        // Errors quote values, so they must come from the text that has no keys in it.
        self.layers(masked)?;
        let new = with_keys(&self.path.to_string_lossy(), masked, &old)?;
        // A YAML alias can still carry a key from its own setting to one that is shown.
        if self.shown_settings(&new) != self.shown_settings(masked) {
            return Err(Error::Input("A saved key does not fit there any more. Type it again.".to_owned()));
        }
        self.write(&new)
    }

    fn layers(&self, source: &str) -> Result<Layers> {
        let mut layers = Layers::new(&BUILT_IN_CATALOGUE);
        layers.add_yaml(&self.path.to_string_lossy(), source)?;
        Ok(layers)
    }

    /// What a user would be shown of `source`. `None` if it is not valid.
    fn shown_settings(&self, source: &str) -> Option<Settings> {
        let settings = self.layers(source).ok()?.settings().ok()?;
        Some(settings.without_secrets())
    }

    fn write(&self, source: &str) -> Result<()> {
        if self.belongs_to_member {
            check_member_settings(source)?;
        }
        write_atomically(&self.path, source)
    }
}

/// The `text` of a flag for `key`, with the type that it looks to have. `wanted` says whether it is a list or mere text.
fn typed(key: &str, text: &str, wanted: &Settings) -> Value {
    let parsed = flatten(&json!(wanted)).remove(key).unwrap_or_default();
    if text.is_empty() {
        Value::Null
    } else if parsed.is_array() || parsed.as_str() == Some(text) {
        parsed
    } else if let Ok(integer) = text.parse::<i64>() {
        json!(integer)
    } else if let Ok(number) = text.parse::<f64>()
        && number.is_finite()
        && (number.to_string() == text || key.ends_with("temperature"))
    {
        json!(number)
    } else if let Ok(flag) = text.parse::<bool>() {
        json!(flag)
    } else {
        json!(text)
    }
}

/// Edits `source`, which means `old`, to mean `new`. A setting such as `model.price` is removed whole or not at all.
fn edit_differences(mut source: String, old: &Settings, new: &Settings) -> Option<String> {
    let old = values_by_key("", &json!(old));
    let new = values_by_key("", &json!(new));
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(*value)) {
        source = edit_yaml(&source, key, value)?;
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        let setting: Vec<&str> = key.split('.').take(2).collect();
        source = edit_yaml(&source, &setting.join("."), &Value::Null)?;
    }
    Some(source)
}

/// What is set in `section`, by dotted keys that start with `prefix`.
fn values_by_key(prefix: &str, section: &Value) -> BTreeMap<String, Value> {
    let mut found = BTreeMap::new();
    for (name, value) in section.as_object().into_iter().flatten() {
        // These stay whole, since a name in them may hold a dot, and a null has a meaning.
        let stays_whole = name == "headers" || name == "extra_body";
        match value {
            Value::Null => {}
            Value::Object(fields) if fields.is_empty() || !stays_whole => {
                found.extend(values_by_key(&format!("{prefix}{name}."), value));
            }
            _ => {
                found.insert(format!("{prefix}{name}"), value.clone());
            }
        }
    }
    found
}

/// Sets `key` in the YAML `source`. A null removes it.
fn edit_yaml(source: &str, key: &str, value: &Value) -> Option<String> {
    let file: YamlFile = source.parse().ok()?;
    let document = file.ensure_document();

    match value {
        Value::Null => {
            // The key need not be there.
            let _ = document.try_remove_path(key);
        }
        Value::Bool(flag) => document.try_set_path(key, *flag).ok()?,
        Value::Number(number) => match number.as_i64() {
            Some(integer) => document.try_set_path(key, integer).ok()?,
            None => document.try_set_path(key, number.as_f64()?).ok()?,
        },
        Value::String(text) => document.try_set_path(key, text.as_str()).ok()?,
        Value::Array(_) => {
            let items: Document = value.to_string().parse().ok()?;
            document.try_set_path(key, items.as_sequence()?).ok()?;
        }
        Value::Object(_) => {
            let fields: Document = value.to_string().parse().ok()?;
            document.try_set_path(key, fields.as_mapping()?).ok()?;
        }
    }
    Some(file.to_string())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::{Home, SETTINGS_FILE, SettingsFile};

    #[test]
    fn a_linked_settings_file_is_changed_where_it_is_kept() {
        let home = tempfile::tempdir().unwrap();
        let kept = home.path().join("dotfile.yaml");
        let link = home.path().join(SETTINGS_FILE);
        fs::write(&kept, "approve: ask\n").unwrap();
        symlink(&kept, &link).unwrap();

        SettingsFile::of_home(&Home::own(home.path())).set([("approve", "auto")]).unwrap();

        assert!(link.is_symlink());
        assert!(fs::read_to_string(&kept).unwrap().contains("auto"));
    }
}
