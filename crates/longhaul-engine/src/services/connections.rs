//! MCP servers and browsers. They outlast a stop of the turn, so that an approval does not cost their state.

use std::collections::HashMap;
use std::sync::Arc;

use longhaul_tools::Browser;
use longhaul_tools::mcp::Server;
use parking_lot::Mutex;

use crate::config::Config;

#[derive(Default)]
pub(crate) struct Connections {
    servers: Mutex<Vec<Arc<Server>>>,
    /// By run and agent.
    browsers: Mutex<HashMap<(String, String), Browser>>,
}

impl Connections {
    /// The servers that `config` names. None is started yet.
    pub(crate) fn servers(&self, config: &Config) -> Vec<Arc<Server>> {
        let (mut known, wanted) = (self.servers.lock(), &config.settings.mcp_servers);
        // One whose settings have changed ends when the last call to it has.
        known.retain(|server| {
            server.workspace != config.workspace || wanted.get(&server.name) == Some(&server.settings)
        });
        let server = |(name, settings): (&String, &longhaul_core::settings::McpServer)| {
            let found =
                known.iter().find(|server| server.workspace == config.workspace && server.name == *name).cloned();
            found.unwrap_or_else(|| {
                let new = Arc::new(Server::new(
                    name.clone(),
                    settings.clone(),
                    config.workspace.clone(),
                    config.secrets.clone(),
                ));
                known.push(Arc::clone(&new));
                new
            })
        };
        wanted.iter().filter(|(_, settings)| !settings.disabled).map(server).collect()
    }

    pub(crate) fn browser(&self, run: &str, agent: &str) -> Browser {
        self.browsers.lock().entry((run.to_owned(), agent.to_owned())).or_default().clone()
    }

    pub(crate) fn close_browser(&self, run: &str, agent: &str) {
        self.browsers.lock().remove(&(run.to_owned(), agent.to_owned()));
    }

    pub(crate) fn close_browsers(&self, run: &str) {
        self.browsers.lock().retain(|(owner, _), _| owner != run);
    }

    pub(crate) async fn close(&self) {
        self.browsers.lock().clear();
        let servers = std::mem::take(&mut *self.servers.lock());
        futures_util::future::join_all(servers.iter().map(|server| server.close())).await;
    }
}
