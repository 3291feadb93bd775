//! Which folders a user may work in.

use std::path::{Component, Path, PathBuf};

use longhaul_engine::Error;

use crate::error::{ApiError, ApiResult};

const DEFAULT_NAME: &str = "workspace";
/// An empty folder in the home.
const STAND_IN_NAME: &str = "no-workspace";
const MAX_NAME_BYTES: usize = 200;
const MAX_PER_MEMBER: usize = 200;

pub(crate) enum Workspaces {
    /// The owner may use any folder outside the `home`, which holds the members' workspaces.
    Anywhere { default: PathBuf, home: PathBuf },
    /// A member may use the folders directly in this one. Their commands can change those folders, but not this one.
    Within(PathBuf),
}

impl Workspaces {
    pub(crate) fn within(folder: PathBuf) -> longhaul_engine::Result<Self> {
        std::fs::create_dir_all(folder.join(DEFAULT_NAME))
            .map_err(|error| Error::Setup(format!("Cannot make a workspace: {error}")))?;
        Ok(Self::Within(folder))
    }

    pub(crate) fn default(&self) -> PathBuf {
        match self {
            Self::Anywhere { default, .. } => default.clone(),
            Self::Within(folder) => folder.join(DEFAULT_NAME),
        }
    }

    /// The folder in which to read settings that concern no workspace. That is the default one. If that has been moved
    /// away, an empty one stands in, so that the user can still set things up and choose another.
    pub(crate) fn for_settings(&self) -> PathBuf {
        let folder = match self {
            Self::Anywhere { default, home } if !default.is_dir() => home.join(STAND_IN_NAME),
            Self::Anywhere { default, .. } => return default.clone(),
            Self::Within(folder) => folder.join(DEFAULT_NAME),
        };
        // If this fails, whoever opens the folder says that it is missing.
        let _ = std::fs::create_dir_all(&folder);
        folder
    }

    /// The folder that `given` means, whether or not it exists.
    pub(crate) fn locate(&self, given: &str) -> ApiResult<PathBuf> {
        match self {
            Self::Anywhere { default, home } => locate_for_owner(given, default, home),
            Self::Within(folder) => locate_for_member(given, folder),
        }
    }

    /// An existing workspace, or the default.
    pub(crate) fn find(&self, given: Option<&str>) -> ApiResult<PathBuf> {
        let path = match given {
            None | Some("") => self.default(),
            Some(given) => self.locate(given)?,
        };
        if !path.is_dir() {
            let name = path.file_name().unwrap_or_default().display();
            return Err(ApiError::not_found(format!(
                "There is no workspace {name}. If its folder was moved or renamed, choose it where it is now."
            )));
        }
        Ok(path)
    }

    /// The folder for a workspace that is about to be made, if the user may have one more.
    pub(crate) fn locate_new(&self, given: &str) -> ApiResult<PathBuf> {
        let path = self.locate(given)?;
        if !path.exists() && self.member_folders().len() >= MAX_PER_MEMBER {
            return Err(ApiError::bad_request(format!("You can have at most {MAX_PER_MEMBER} workspaces.")));
        }
        Ok(path)
    }

    pub(crate) fn make(&self, given: &str) -> ApiResult<PathBuf> {
        let path = self.locate_new(given)?;
        std::fs::create_dir_all(&path)
            .map_err(|error| ApiError::bad_request(format!("Cannot make {given}: {error}")))?;
        Ok(path)
    }

    /// A folder to run the demo `name` in.
    pub(crate) fn for_demo(&self, name: &str) -> ApiResult<PathBuf> {
        if let Self::Within(_) = self {
            let mut names = (1..).map(|number| format!("demo-{name}-{number}"));
            let unused = names.find(|name| self.find(Some(name)).is_err()).unwrap_or_default();
            return self.make(&unused);
        }

        let scratch = tempfile::Builder::new()
            .prefix(&format!("demo-{name}-"))
            .tempdir()
            .map_err(|error| ApiError::unavailable(format!("Cannot make a scratch folder: {error}")))?;
        Ok(scratch.keep())
    }

    /// The workspaces that a member has made. The owner's are not kept in one place, so for the owner this is empty.
    pub(crate) fn member_folders(&self) -> Vec<PathBuf> {
        let Self::Within(folder) = self else { return Vec::new() };
        let Ok(entries) = std::fs::read_dir(folder) else { return Vec::new() };
        let mut folders: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        folders.sort();
        folders
    }
}

fn locate_for_owner(given: &str, default: &Path, home: &Path) -> ApiResult<PathBuf> {
    let path = if let Some(rest) = given.strip_prefix("~/")
        && let Some(user_home) = std::env::home_dir()
    {
        user_home.join(rest)
    } else {
        default.join(given)
    };
    let path = resolve_existing_part(&path);

    if path.components().any(|part| part == Component::ParentDir) {
        return Err(ApiError::bad_request("Give the folder's path without `..`."));
    }
    if path.starts_with(home) && path.as_path() != default {
        return Err(ApiError::forbidden("That folder is inside Longhaul's own data. Choose another."));
    }
    Ok(path)
}

/// Resolves links and `..` in as much of `path` as exists, and keeps the rest as it is.
fn resolve_existing_part(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if let Ok(resolved) = dunce::canonicalize(ancestor)
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            // Collecting the components drops the trailing slash that an empty `rest` leaves.
            return resolved.join(rest).components().collect();
        }
    }
    PathBuf::new()
}

/// `given` is a workspace's name, or its whole path as the API shows it.
fn locate_for_member(given: &str, folder: &Path) -> ApiResult<PathBuf> {
    let relative = Path::new(given).strip_prefix(folder).ok().and_then(Path::to_str);
    let name = relative.unwrap_or(given).trim();
    if !is_plain_name(name) {
        return Err(ApiError::forbidden("Your workspaces go by a plain name, such as `reports`, and not by a path."));
    }
    Ok(folder.join(name))
}

fn is_plain_name(name: &str) -> bool {
    let has_special = name.contains(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter));
    !has_special && (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with('.') && !name.ends_with('.')
}
