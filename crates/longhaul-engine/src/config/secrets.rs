//! Gathering the keys that must be masked in all that a run stores or shows.

use std::path::Path;

use longhaul_core::secrets::{Secrets, is_secret_name};
use longhaul_core::settings::{Catalogue, McpServer, Settings};
use longhaul_tools::mcp;

use super::deployment;
use super::variables::Variables;

/// Wherever a key may have been written. One that is overridden or not trusted is masked too, since it is still in a
/// file that an agent can read.
pub(super) struct KeySources<'a> {
    pub(super) variables: &'a Variables,
    pub(super) catalogue: &'a Catalogue,
    /// By the home's files alone.
    pub(super) own: &'a Settings,
    /// By all the files, trusted or not.
    pub(super) written: &'a Settings,
    /// By the trusted files and the flags.
    pub(super) before_variables: &'a Settings,
    pub(super) in_force: &'a Settings,
}

impl KeySources<'_> {
    pub(super) fn secrets(&self) -> Secrets {
        let mut keys = self.variables.keys.clone();

        let providers = self.catalogue.providers.clone().into_iter().collect();
        let presets = Settings { providers, ..Settings::default() };
        for settings in [&presets, self.before_variables, self.own, self.written, self.in_force] {
            keys.extend(settings.keys());
        }
        for settings in [self.own, self.in_force] {
            keys.extend(deployment::keys(settings));
        }

        // A variable like `SSH_KEY` may hold only the path of a secret.
        for key in self.mcp_keys().into_iter().chain(secret_variables()) {
            if !Path::new(&key).exists() {
                keys.push(key);
            }
        }

        let environment: Vec<String> =
            std::env::vars_os().map(|(_, value)| value.to_string_lossy().into_owned()).collect();
        let secrets = Secrets::new(keys.iter().map(String::as_str));
        secrets.with_passwords_in(environment.iter().map(String::as_str))
    }

    /// A `${NAME}` is expanded only for a server that is in force.
    fn mcp_keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for key in self.in_force.mcp_servers.values().flat_map(McpServer::keys) {
            if let Ok(expanded) = mcp::expand(key) {
                keys.push(expanded);
            }
        }
        for key in self.written.mcp_servers.values().flat_map(McpServer::keys) {
            if !key.contains("${") {
                keys.push(key.to_owned());
            }
        }
        keys
    }
}

/// The values of this process's variables whose names suggest a secret.
fn secret_variables() -> Vec<String> {
    std::env::vars_os()
        .filter(|(name, _)| is_secret_name(&name.to_string_lossy()))
        .filter_map(|(_, value)| value.into_string().ok())
        .collect()
}
