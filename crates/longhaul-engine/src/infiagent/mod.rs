//! All that Longhaul knows of InfiAgent's formats. They are translated here, at the edge.

mod calls;
pub(crate) mod extras;
mod library;
mod settings;

use std::path::PathBuf;

pub(crate) use self::calls::{Given, is_translated, translate};
pub(crate) use self::library::{Host, find_library, read_library};
pub use self::settings::Import;

/// Where InfiAgent keeps a user's libraries and settings.
pub fn data_root() -> PathBuf {
    let named = std::env::var_os("MLA_USER_DATA_ROOT").filter(|root| !root.is_empty());
    named.map_or_else(|| std::env::home_dir().unwrap_or_default().join("mla_v3"), PathBuf::from)
}

/// The value of the setting `system` for InfiAgent's `name`: a library in the data root, or else one of Longhaul's.
pub fn system_named(name: &str) -> String {
    // `Researcher` was once called `Default`.
    let names = [name].into_iter().chain((name == "Researcher").then_some("Default"));
    let library = names.map(|name| data_root().join("agent_library").join(name)).find(|folder| folder.is_dir());
    library.map(|folder| folder.display().to_string()).unwrap_or_else(|| match name {
        "Default" => "researcher".to_owned(),
        "OpenCowork" => "cowork".to_owned(),
        other => other.to_owned(),
    })
}

pub(crate) fn skill_folders() -> [PathBuf; 2] {
    [std::env::home_dir().unwrap_or_default().join(".agent").join("skills"), data_root().join("skills_library")]
}

/// The name under `models` of one of InfiAgent's. A dot would split its key.
fn model_name(theirs: &str) -> String {
    theirs.trim().replace(['.', ':', '='], "_")
}
