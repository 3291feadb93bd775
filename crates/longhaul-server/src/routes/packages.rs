//! Installing and removing packages, which the routes for skills and for systems share.

use std::path::Path;

use axum::Json;
use longhaul_engine::admin::{Install, PackageKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::auth::Caller;
use crate::error::{ApiError, DONE, Done, JsonResult, os_error_in};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PackageSource {
    /// A git address, a folder or zip file on the server, or a name in the index.
    pub(super) source: String,
    /// Which of those that it has. Defaults to all.
    pub(super) only: Option<String>,
    #[serde(default)]
    pub(super) replace: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Installed {
    installed: Vec<String>,
}

pub(super) fn folder_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Installs skills or systems for the caller. It blocks.
pub(super) fn install(caller: &Caller, kind: PackageKind, package: PackageSource) -> JsonResult<Installed> {
    let PackageSource { source, mut only, replace } = package;
    // A bare word is a name in the index, which says by itself which package is meant.
    let is_path_or_address = source.contains(['/', '\\', ':']);
    if only.is_none() && is_path_or_address {
        only = Some("*".to_owned());
    }

    let request = Install { source, only, replace, here: !caller.is_admin(), ..Install::default() };
    let folders = caller.config(None)?.install(kind, &request)?;
    Ok(Json(Installed { installed: folders.iter().map(|folder| folder_name(folder)).collect() }))
}

/// Removes a skill or a system from the caller's own home.
pub(super) fn uninstall(caller: &Caller, kind: PackageKind, name: &str) -> JsonResult<Done> {
    match caller.config(None)?.uninstall(kind, name, !caller.is_admin()) {
        Ok(_) => DONE,
        Err(error) if os_error_in(&error.to_string()).is_some() => Err(error.into()),
        Err(_) => Err(ApiError::not_found(format!("You have nothing of your own called {name} that can be removed."))),
    }
}
