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
    holds: Option<String>,
    beside: Vec<String>,
}

impl Sign {
    fn fits(&self, folder: &Path) -> bool {
        let is_named = |name: &String| folder.file_name().is_some_and(|own| own == name.as_str());
        let is_beside = |file: &String| folder.with_file_name(file).is_file();
        (self.names.is_empty() || self.names.iter().any(is_named))
            && self.holds.as_ref().is_none_or(|file| folder.join(file).is_file())
            && (self.beside.is_empty() || self.beside.iter().any(is_beside))
    }
}

pub(super) fn is_rebuilt(folder: &Path) -> bool {
    SIGNS.iter().any(|sign| sign.fits(folder))
}
