//! `mcp`: what the configured servers offer.

use std::process::ExitCode;

use anyhow::{Result, bail};
use longhaul_core::text;
use longhaul_engine::ServerReport;

use super::Place;
use crate::args::McpAction;
use crate::view;

const DESCRIPTION_CHARACTERS: usize = 100;

pub(super) async fn mcp(place: &Place, action: Option<McpAction>) -> Result<ExitCode> {
    super::offer_trust(place).await?;
    let (runtime, config) = (place.runtime()?, place.config(&[])?);
    let only = if let Some(McpAction::Show { server }) = action { Some(server) } else { None };
    let servers = runtime.mcp_servers(&config, only.as_deref()).await;
    runtime.close().await;
    if config.untrusted().iter().any(|request| request.starts_with("mcp_servers.")) {
        view::remark("This folder's own servers are not started until you run `longhaul trust`.");
    }
    match (&only, &servers[..]) {
        (Some(name), []) => bail!("There is no MCP server {name}. `longhaul mcp` lists them."),
        _ if place.json => view::print_json(&servers)?,
        (None, []) => {
            view::remark("No MCP server is set up. Add one under mcp_servers in the settings, or in a .mcp.json.")
        }
        (Some(_), [server]) => show(server)?,
        _ => {
            let row = |server: &ServerReport| {
                let counts =
                    [server.tools.len(), server.resources.len(), server.prompts.len()].map(|count| count.to_string());
                [
                    &[server.name.clone(), server.problem.as_ref().map_or(&*server.protocol, |_| "failed").to_owned()]
                        [..],
                    &counts,
                ]
                .concat()
            };
            view::print_table(
                &["SERVER", "PROTOCOL", "TOOLS", "RESOURCES", "PROMPTS"],
                servers.iter().map(row).collect(),
            )?;
        }
    }
    servers.iter().filter_map(|server| server.problem.as_deref()).for_each(view::remark);
    Ok(if servers.iter().all(|server| server.problem.is_none()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show(server: &ServerReport) -> Result<()> {
    let tools = Vec::from_iter(
        server
            .tools
            .iter()
            .map(|(name, description)| format!("{name}: {}", text::brief(description, DESCRIPTION_CHARACTERS))),
    );
    let sections = [("Tools", &tools), ("Resources", &server.resources), ("Prompts", &server.prompts)];
    sections
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
        .try_for_each(|(title, lines)| view::print_text(&format!("{title}:\n  {}", lines.join("\n  "))))
}
