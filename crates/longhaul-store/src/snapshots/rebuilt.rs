//! Telling the folders that a tool makes again from a user's own.

use std::path::Path;
use std::sync::LazyLock;

use longhaul_core::yaml;
use serde::Deserialize;

static SIGNS: LazyLock<Vec<Sign>> = LazyLock::new(|| {
    yaml::parse("rebuilt.yaml", include_str!("../../data/rebuilt.yaml")).expect("the built-in list is valid")
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sign {
    names: Vec<String>,
    holds: Vec<String>,
}

impl Sign {
    fn fits(&self, folder: &Path) -> bool {
        let is_named = |name: &String| folder.file_name().is_some_and(|own| own == name.as_str());
        (self.names.is_empty() || self.names.iter().any(is_named)) && self.holds.iter().any(|name| holds(folder, name))
    }
}

fn holds(folder: &Path, name: &str) -> bool {
    let Some(ending) = name.strip_prefix('*') else { return folder.join(name).exists() };
    let Ok(children) = std::fs::read_dir(folder) else { return false };
    children.flatten().any(|child| child.file_name().to_string_lossy().ends_with(ending))
}

pub(super) fn is_rebuilt(folder: &Path) -> bool {
    SIGNS.iter().any(|sign| sign.fits(folder))
}
