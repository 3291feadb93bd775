//! The variables that can set up a model, from a workspace's `.env` and from the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use longhaul_core::settings::{Catalogue, Layers, Settings};

use crate::disk::read_if_there;
use crate::{Error, Result};

/// These are read whatever the settings say.
const STANDARD_NAMES: [&str; 4] = ["OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL", "ANTHROPIC_BASE_URL"];

pub(super) struct Variables {
    file: PathBuf,
    /// The caller takes out those that are not trusted.
    pub(super) from_file: BTreeMap<String, String>,
    from_environment: BTreeMap<String, String>,
    /// The keys among the values. Those that are overridden or not trusted are here too, since they are still in the
    /// file, where a command can print them.
    pub(super) keys: Vec<String>,
}

impl Variables {
    /// Reads those that are `wanted`, and from `.env` also those that it would need trust for.
    pub(super) fn read(workspace: &Path, wanted: &BTreeSet<&str>, needing_trust: &BTreeSet<&str>) -> Result<Self> {
        let file = workspace.join(".env");
        let names: Vec<&str> = wanted.union(needing_trust).copied().collect();
        let from_file = read_dotenv(&file, &names)?;

        let mut from_environment = BTreeMap::new();
        for name in wanted {
            if let Ok(value) = std::env::var(name) {
                insert_unless_empty(&mut from_environment, name, &value);
            }
        }

        let all = from_file.iter().chain(&from_environment);
        let keys = all.filter(|(name, _)| is_key(name)).map(|(_, value)| value.clone()).collect();
        Ok(Self { file, from_file, from_environment, keys })
    }

    pub(super) fn add_to(&self, layers: &mut Layers) -> Result<()> {
        layers.add_variables(&self.file.to_string_lossy(), &self.from_file)?;
        layers.add_variables("the environment", &self.from_environment)?;
        Ok(())
    }

    /// Where both have a variable, the environment wins.
    pub(super) fn into_in_force(self) -> BTreeMap<String, String> {
        let mut variables = self.from_file;
        variables.extend(self.from_environment);
        variables
    }
}

/// The variables that can set up a model under these `settings`. No other is ever read from `.env`.
pub(super) fn variable_names<'a>(catalogue: &'a Catalogue, settings: &'a Settings) -> BTreeSet<&'a str> {
    let sections = catalogue.providers.values().chain(settings.model_sections());
    sections.filter_map(|section| section.key_env.as_deref()).chain(STANDARD_NAMES).collect()
}

/// Whether one of the [`variable_names`] holds a key, and not an address or a model's id.
pub(super) fn is_key(name: &str) -> bool {
    name == "OPENAI_API_KEY" || !STANDARD_NAMES.contains(&name)
}

/// An empty variable counts as unset.
fn insert_unless_empty(variables: &mut BTreeMap<String, String>, name: &str, value: &str) {
    let value = value.trim();
    if !value.is_empty() {
        variables.insert(name.to_owned(), value.to_owned());
    }
}

/// Goes line by line, so that what other programs keep in the file cannot get in the way, however it is written.
fn read_dotenv(path: &Path, names: &[&str]) -> Result<BTreeMap<String, String>> {
    let source = read_if_there(path)?.replace("\r\n", "\n");
    let mut variables = BTreeMap::new();
    for (index, line) in source.split(['\n', '\r']).enumerate() {
        let (written_name, rest) = split_name(line);
        let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(written_name)) else { continue };
        let Some(value) = parse_value(name, rest) else {
            let problem =
                format!("write it as {name}=VALUE, with single quotes around a value that has spaces or a `$`");
            return Err(Error::Setup(format!("{}, line {}: {problem}", path.display(), index + 1)));
        };
        insert_unless_empty(&mut variables, name, &value);
    }
    Ok(variables)
}

/// The name with which a line of `.env` begins, and the rest of the line.
fn split_name(line: &str) -> (&str, &str) {
    let line = line.trim().trim_start_matches("export ").trim_start();
    let end = line.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(line.len());
    line.split_at(end)
}

/// `rest` is what follows the name. The parser's own error is dropped, since it would quote the line, key and all.
fn parse_value(name: &str, rest: &str) -> Option<String> {
    // The parser would take an unknown `$NAME` as nothing.
    let is_literal = !rest.contains('$') || rest.trim_start_matches([' ', '=']).starts_with('\'');
    if !is_literal {
        return None;
    }
    let line = format!("{name}{rest}");
    let (_, value) = dotenvy::from_read_iter(line.as_bytes()).next()?.ok()?;
    Some(value)
}
