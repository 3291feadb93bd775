//! Asking MCP servers what they offer, for people.

use futures_util::future::join_all;
use longhaul_tools::mcp::Server;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Runtime;
use crate::config::Config;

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

/// Starts the MCP servers that `config` names, or `only` that one, and asks what they offer.
pub async fn mcp_servers(runtime: &Runtime, config: &Config, only: Option<&str>) -> Vec<ServerReport> {
    let mut servers = runtime.services.connections.servers(config);
    if let Some(only) = only {
        servers.retain(|server| server.name == only);
    }
    let mut reports = Vec::new();
    for server in &servers {
        reports.push(report_on(server));
    }
    join_all(reports).await
}

async fn report_on(server: &Server) -> ServerReport {
    let name = server.name.clone();
    let offer = match server.refresh().await {
        Ok(offer) => offer,
        Err(problem) => return ServerReport { name, problem: Some(problem.0), ..ServerReport::default() },
    };
    let tools = offer.tools.iter().map(|tool| (tool.spec.name.clone(), tool.spec.description.clone())).collect();
    let resources = if offer.has_resources { server.resources().await.unwrap_or_default() } else { Vec::new() };
    let prompts = if offer.has_prompts { server.prompts().await.unwrap_or_default() } else { Vec::new() };
    ServerReport { name, protocol: offer.protocol.clone(), tools, resources, prompts, problem: None }
}
