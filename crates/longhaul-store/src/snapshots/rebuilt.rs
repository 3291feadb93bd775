//! Telling the folders that a tool makes again from a user's own.

use std::path::Path;
use std::sync::LazyLock;

use longhaul_core::yaml;
use serde::Deserialize;

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    yaml::parse("rebuilt.yaml", include_str!("../../data/rebuilt.yaml")).expect("the built-in list is valid")
});

/// A folder matches if it has one of `names`, where any are given, and holds one of the files in `holds`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rule {
    names: Vec<String>,
    holds: Vec<String>,
}

impl Rule {
    fn matches(&self, folder: &Path) -> bool {
        let is_named = |name: &String| folder.file_name().is_some_and(|own| own == name.as_str());
        if !self.names.is_empty() && !self.names.iter().any(is_named) {
            return false;
        }
        self.holds.iter().any(|name| holds(folder, name))
    }
}

fn holds(folder: &Path, name: &str) -> bool {
    let Some(ending) = name.strip_prefix('*') else { return folder.join(name).exists() };
    let Ok(children) = std::fs::read_dir(folder) else { return false };
    children.flatten().any(|child| child.file_name().to_string_lossy().ends_with(ending))
}

pub(super) fn is_rebuilt(folder: &Path) -> bool {
    RULES.iter().any(|rule| rule.matches(folder))
}
