//! MCP servers. They run outside the sandbox with the admin's rights, so they are the admin's alone.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::settings::McpServer;
use longhaul_engine::ServerReport;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::users::{checked_name, name_is_taken};
use super::{Creating, Name, Routes};
use crate::auth::Admin;
use crate::error::{DONE, Done, Problem, Reply};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let one = route!(
        put_with(save_mcp_server, "Add or replace an MCP server")
            .delete_with(delete_mcp_server, "Remove an MCP server")
    );
    Routes::new()
        .api_route("/api/mcp", route!(get_with(list_mcp_servers, "List the MCP servers")))
        .api_route("/api/mcp/{name}", one)
        .api_route(
            "/api/mcp/{name}/test",
            route!(post_with(test_mcp_server, "Start an MCP server, and list what it offers")),
        )
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "McpServer")]
struct Listed {
    name: String,
    command: Option<String>,
    remote: bool,
    disabled: bool,
    /// False for one that is defined elsewhere than in the home's `mcp.json`.
    editable: bool,
}

async fn list_mcp_servers(Admin(caller): Admin, Query(paging): Query<Paging>) -> Reply<Page<Listed>> {
    let (servers, editable) = (caller.config(None)?.settings().mcp_servers, caller.runtime.listed_mcp_servers()?);
    paging.of(servers.into_iter().map(|(name, McpServer { command, url, disabled, .. })| Listed {
        editable: editable.contains(&name),
        name,
        command,
        remote: url.is_some(),
        disabled,
    }))
}

/// Of these, only `command` can be read back.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct McpDefinition {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

async fn save_mcp_server(
    Admin(caller): Admin,
    Path(Name { name }): Path<Name>,
    Query(Creating { create }): Query<Creating>,
    Json(given): Json<McpDefinition>,
) -> Reply<Done> {
    let McpDefinition { command, args, env, url, headers } = given;
    let [command, url] = [command, url].map(|text| text.filter(|text| !text.trim().is_empty()));
    if command.is_some() == url.is_some() {
        return Err(Problem::bad_request("Give either a `command` or a `url`."));
    }
    let name = checked_name(&name)?;
    let _turn = caller.editing.lock();
    if create && caller.config(None)?.settings().mcp_servers.contains_key(&name) {
        return Err(name_is_taken());
    }
    let server = McpServer { command, args, env, url, headers, ..McpServer::default() };
    caller.runtime.set_mcp_server(&name, Some(server))?;
    DONE
}

fn missing(name: &str) -> Problem {
    Problem::not_found(format!("There is no MCP server {name}."))
}

async fn delete_mcp_server(Admin(caller): Admin, Path(Name { name }): Path<Name>) -> Reply<Done> {
    let _turn = caller.editing.lock();
    if caller.runtime.set_mcp_server(&name, None)? { DONE } else { Err(missing(&name)) }
}

async fn test_mcp_server(Admin(caller): Admin, Path(Name { name }): Path<Name>) -> Reply<ServerReport> {
    caller.runtime.mcp_servers(&caller.config(None)?, Some(&name)).await.pop().map(Json).ok_or_else(|| missing(&name))
}
