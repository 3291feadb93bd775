//! All that Longhaul knows of InfiAgent's formats. They are translated here, at the edge.

mod calls;
pub(crate) mod extras;
mod library;
mod settings;

use std::path::PathBuf;

pub(crate) use self::calls::{LooseArguments, is_translated, translate};
pub(crate) use self::library::{LibraryHost, find_library, read_library};
pub use self::settings::Import;

/// The agent that InfiAgent starts with, unless it is given another.
pub(crate) const DEFAULT_AGENT: &str = "alpha_agent";

/// Where InfiAgent keeps a user's libraries and settings.
pub fn data_root() -> PathBuf {
    match std::env::var_os("MLA_USER_DATA_ROOT") {
        Some(root) if !root.is_empty() => PathBuf::from(root),
        _ => std::env::home_dir().unwrap_or_default().join("mla_v3"),
    }
}

/// The value of the setting `system` for InfiAgent's `name`: a library in the data root, or else one of Longhaul's.
pub fn system_named(name: &str) -> String {
    let libraries = data_root().join("agent_library");
    let mut candidates = vec![libraries.join(name)];
    // `Researcher` was once called `Default`.
    if name == "Researcher" {
        candidates.push(libraries.join("Default"));
    }
    if let Some(library) = candidates.iter().find(|folder| folder.is_dir()) {
        return library.display().to_string();
    }

    match name {
        "Default" => "researcher".to_owned(),
        "OpenCowork" => "cowork".to_owned(),
        other => other.to_owned(),
    }
}

/// Where InfiAgent looks for a user's skills.
pub(crate) fn skill_folders() -> [PathBuf; 2] {
    let home = std::env::home_dir().unwrap_or_default();
    [home.join(".agent").join("skills"), data_root().join("skills_library")]
}

/// The name that one of InfiAgent's models has under the setting `models`, without what would split a `KEY=VALUE`.
fn model_name(theirs: &str) -> String {
    theirs.trim().replace(['.', ':', '='], "_")
}
