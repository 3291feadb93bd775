//! Which folders a user may work in.

use std::path::{Path, PathBuf};

use longhaul_engine::Error;

use crate::error::{Outcome, Problem};

const DEFAULT: &str = "workspace";
const MOST_NAME_BYTES: usize = 200;
const MOST_PER_MEMBER: usize = 200;

pub(crate) enum Workspaces {
    /// The owner's: any folder but those in the `home`, where the members' are.
    Anywhere { default: PathBuf, home: PathBuf },
    /// A member's: the folders directly in this one. Their commands can change what is in those, but not this one.
    Within(PathBuf),
}

impl Workspaces {
    pub(crate) fn within(folder: PathBuf) -> longhaul_engine::Result<Self> {
        std::fs::create_dir_all(folder.join(DEFAULT))
            .map_err(|error| Error::Setup(format!("Cannot make a workspace: {error}")))?;
        Ok(Self::Within(folder))
    }

    pub(crate) fn default(&self) -> PathBuf {
        match self {
            Self::Anywhere { default, .. } => default.clone(),
            Self::Within(folder) => folder.join(DEFAULT),
        }
    }

    /// The folder that `given` means, whether or not it exists.
    pub(crate) fn locate(&self, given: &str) -> Outcome<PathBuf> {
        match self {
            Self::Anywhere { default, home } => {
                let own = given.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, user)| user.join(rest));
                let path = own.unwrap_or_else(|| default.join(given));
                let resolve =
                    |existing: &Path| Some(dunce::canonicalize(existing).ok()?.join(path.strip_prefix(existing).ok()?));
                let path: PathBuf = path.ancestors().find_map(resolve).unwrap_or_default().components().collect();
                if path.components().any(|part| part == std::path::Component::ParentDir) {
                    Err(Problem::bad_request("Give the folder's path without `..`."))
                } else if path.starts_with(home) && path != *default {
                    Err(Problem::forbidden("That folder is inside Longhaul's own data. Choose another."))
                } else {
                    Ok(path)
                }
            }
            Self::Within(folder) => {
                let name = Path::new(given).strip_prefix(folder).ok().and_then(Path::to_str).unwrap_or(given).trim();
                let is_plain = !name.contains(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter));
                let is_name = is_plain
                    && (1..=MOST_NAME_BYTES).contains(&name.len())
                    && !name.starts_with('.')
                    && !name.ends_with('.');
                is_name.then(|| folder.join(name)).ok_or_else(|| {
                    Problem::forbidden("Your workspaces go by a plain name, such as `reports`, and not by a path.")
                })
            }
        }
    }

    /// An existing workspace, or the default.
    pub(crate) fn find(&self, given: Option<&str>) -> Outcome<PathBuf> {
        let Some(given) = given.filter(|given| !given.is_empty()) else { return Ok(self.default()) };
        Some(self.locate(given)?)
            .filter(|path| path.is_dir())
            .ok_or_else(|| Problem::not_found(format!("There is no workspace {given}.")))
    }

    /// Where a workspace that is about to be made goes.
    pub(crate) fn with_room_for(&self, given: &str) -> Outcome<PathBuf> {
        let path = self.locate(given)?;
        if !path.exists() && self.own().len() >= MOST_PER_MEMBER {
            return Err(Problem::bad_request(format!("You can have at most {MOST_PER_MEMBER} workspaces.")));
        }
        Ok(path)
    }

    pub(crate) fn make(&self, given: &str) -> Outcome<PathBuf> {
        let path = self.with_room_for(given)?;
        std::fs::create_dir_all(&path)
            .map_err(|error| Problem::bad_request(format!("Cannot make {given}: {error}")))?;
        Ok(path)
    }

    /// A folder to run the demo `name` in.
    pub(crate) fn for_demo(&self, name: &str) -> Outcome<PathBuf> {
        if let Self::Within(_) = self {
            let fresh = (1..).map(|number| format!("demo-{name}-{number}")).find(|name| self.find(Some(name)).is_err());
            return self.make(&fresh.unwrap_or_default());
        }
        let scratch = tempfile::Builder::new().prefix(&format!("demo-{name}-")).tempdir();
        Ok(scratch.map_err(|error| Problem::unavailable(format!("Cannot make a scratch folder: {error}")))?.keep())
    }

    /// Those that a member has made.
    pub(crate) fn own(&self) -> Vec<PathBuf> {
        let Self::Within(folder) = self else { return Vec::new() };
        let mut own =
            Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()));
        own.sort();
        own
    }
}
