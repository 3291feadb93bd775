//! Routes for MCP servers. Those run outside the sandbox with the admin's rights, so they are the admin's alone.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::settings::McpServer;
use longhaul_engine::admin::{self, ServerReport};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::{checked_name, name_is_taken};
use super::{CreateQuery, NamePath, Routes};
use crate::auth::Admin;
use crate::error::{ApiError, DONE, Done, JsonResult};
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
struct ListedServer {
    name: String,
    command: Option<String>,
    remote: bool,
    disabled: bool,
    /// False for one that is defined elsewhere than in the home's `mcp.json`.
    editable: bool,
}

async fn list_mcp_servers(Admin(caller): Admin, Query(paging): Query<Paging>) -> JsonResult<Page<ListedServer>> {
    let servers = caller.config(None)?.settings().mcp_servers;
    let editable = admin::listed_mcp_servers(&caller.runtime)?;
    let listed = servers.into_iter().map(|(name, server)| ListedServer {
        editable: editable.contains(&name),
        name,
        command: server.command,
        remote: server.url.is_some(),
        disabled: server.disabled,
    });
    paging.page_of(listed)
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
    Path(NamePath { name }): Path<NamePath>,
    Query(CreateQuery { create }): Query<CreateQuery>,
    Json(given): Json<McpDefinition>,
) -> JsonResult<Done> {
    let McpDefinition { command, args, env, url, headers } = given;
    let command = command.filter(|text| !text.trim().is_empty());
    let url = url.filter(|text| !text.trim().is_empty());
    if command.is_some() == url.is_some() {
        return Err(ApiError::bad_request("Give either a `command` or a `url`."));
    }
    let name = checked_name(&name)?;

    let _guard = caller.editing.lock();
    if create && caller.config(None)?.settings().mcp_servers.contains_key(&name) {
        return Err(name_is_taken());
    }
    let server = McpServer { command, args, env, url, headers, ..McpServer::default() };
    admin::set_mcp_server(&caller.runtime, &name, Some(server))?;
    DONE
}

fn no_such_server(name: &str) -> ApiError {
    ApiError::not_found(format!("There is no MCP server {name}."))
}

async fn delete_mcp_server(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<Done> {
    let _guard = caller.editing.lock();
    let was_removed = admin::set_mcp_server(&caller.runtime, &name, None)?;
    if was_removed { DONE } else { Err(no_such_server(&name)) }
}

async fn test_mcp_server(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<ServerReport> {
    let config = caller.config(None)?;
    let mut reports = admin::mcp_servers(&caller.runtime, &config, Some(&name)).await;
    reports.pop().map(Json).ok_or_else(|| no_such_server(&name))
}
