//! MCP servers and browsers. They outlast a stop of the turn, so that an approval does not cost their state.

use std::collections::HashMap;
use std::sync::Arc;

use longhaul_tools::Browser;
use longhaul_tools::mcp::Server;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Config, Runtime};

#[derive(Default)]
pub(crate) struct Services {
    servers: Mutex<Vec<Arc<Server>>>,
    /// By run and agent.
    browsers: Mutex<HashMap<(String, String), Browser>>,
    /// The runs that agents have set going, once for each drive.
    pub(crate) background: Mutex<Vec<String>>,
}

impl Services {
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

/// What an MCP server turned out to offer.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ServerReport {
    pub name: String,
    pub protocol: String,
    /// Each as an agent calls it, and its description.
    pub tools: Vec<(String, String)>,
    pub resources: Vec<String>,
    pub prompts: Vec<String>,
    pub problem: Option<String>,
}

#[doc(hidden)]
impl Runtime {
    /// Starts the MCP servers that `config` names, or `only` that one, and asks what they offer.
    pub async fn mcp_servers(&self, config: &Config, only: Option<&str>) -> Vec<ServerReport> {
        let report = async |server: Arc<Server>| {
            let name = server.name.clone();
            let offer = match server.refresh().await {
                Ok(offer) => offer,
                Err(problem) => return ServerReport { name, problem: Some(problem.0), ..ServerReport::default() },
            };
            let tools =
                offer.tools.iter().map(|tool| (tool.spec.name.clone(), tool.spec.description.clone())).collect();
            let resources = if offer.has_resources { server.resources().await.unwrap_or_default() } else { Vec::new() };
            let prompts = if offer.has_prompts { server.prompts().await.unwrap_or_default() } else { Vec::new() };
            ServerReport { name, protocol: offer.protocol.clone(), tools, resources, prompts, problem: None }
        };
        let servers =
            self.services.servers(config).into_iter().filter(|server| only.is_none_or(|only| server.name == only));
        futures_util::future::join_all(servers.map(report)).await
    }
}
