//! The built-in lists in `data/safety.yaml`, which also says what each is for.

use std::sync::LazyLock;

use longhaul_core::yaml;
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Safety {
    pub(super) read_only: Vec<String>,
    pub(super) deny: Vec<String>,
    pub(super) system: Vec<String>,
    pub(super) git_settings: Vec<String>,
    pub(crate) blocked: Vec<String>,
}

pub(crate) static SAFETY: LazyLock<Safety> = LazyLock::new(|| {
    yaml::parse("safety.yaml", include_str!("../../data/safety.yaml")).expect("the built-in lists are valid")
});
