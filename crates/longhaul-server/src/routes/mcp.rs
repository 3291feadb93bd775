//! Routes for MCP servers. Those run outside the sandbox with the admin's rights, so they are the admin's alone.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::admin::{self, McpDefinition, McpMistakes, ServerReport, SignOut};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::{checked_name, name_is_taken};
use super::{CreateQuery, NamePath, Routes};
use crate::advice::reword;
use crate::auth::Admin;
use crate::error::{ApiError, DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let one = route!(
        get_with(get_mcp_server, "See how an MCP server is started or reached")
            .put_with(save_mcp_server, "Add an MCP server, or replace how it is started or reached")
            .delete_with(delete_mcp_server, "Remove an MCP server")
    );
    let login = route!(
        get_with(get_mcp_login, "See how a sign-in to an MCP server stands")
            .post_with(start_mcp_login, "Start to sign in to an MCP server")
            .put_with(finish_mcp_login, "Hand over the address at which the browser has ended")
            .delete_with(delete_mcp_login, "Sign out of an MCP server")
    );
    let file = route!(
        get_with(get_mcp_mistakes, "See what is wrong with mcp.json")
            .put_with(mend_mcp_file, "Replace a broken mcp.json")
    );
    Routes::new()
        .api_route("/api/mcp", route!(get_with(list_mcp_servers, "List the MCP servers")))
        .api_route("/api/mcp-file", file)
        .api_route("/api/mcp/{name}", one)
        .api_route("/api/mcp/{name}/login", login)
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
    /// Missing for one that cannot have a login.
    #[serde(skip_serializing_if = "Option::is_none")]
    signed_in: Option<bool>,
}

async fn list_mcp_servers(Admin(caller): Admin, Query(paging): Query<Paging>) -> JsonResult<Page<ListedServer>> {
    let config = caller.config(None)?;
    let servers = config.settings().mcp_servers;
    let editable = admin::listed_mcp_servers(&caller.runtime)?;
    let listed = servers.into_iter().map(|(name, server)| ListedServer {
        editable: editable.contains(&name),
        signed_in: admin::mcp_login(&config, &name).ok().map(|login| login.is_signed_in()),
        name,
        command: server.command,
        remote: server.url.is_some(),
        disabled: server.disabled,
    });
    paging.page_of(listed)
}

async fn get_mcp_mistakes(Admin(caller): Admin) -> JsonResult<McpMistakes> {
    Ok(Json(admin::mcp_mistakes(&caller.runtime)?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MendedFile {
    /// A placeholder that is left in its place keeps its value.
    text: String,
    /// Of the version that was read.
    revision: String,
}

async fn mend_mcp_file(Admin(caller): Admin, Json(mended): Json<MendedFile>) -> JsonResult<Done> {
    let _guard = caller.editing.lock();
    admin::mend_mcp_file(&caller.runtime, &mended.text, &mended.revision)?;
    DONE
}

async fn get_mcp_server(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<McpDefinition> {
    Ok(Json(admin::mcp_definition(&caller.runtime, &name)?))
}

async fn save_mcp_server(
    Admin(caller): Admin,
    Path(NamePath { name }): Path<NamePath>,
    Query(CreateQuery { create }): Query<CreateQuery>,
    Json(given): Json<McpDefinition>,
) -> JsonResult<Done> {
    let _guard = caller.editing.lock();
    // A name that was written by hand need not follow the rule for new ones.
    let is_listed = admin::listed_mcp_servers(&caller.runtime)?.contains(&name);
    let name = if is_listed { name } else { checked_name(&name)? };
    if create && caller.config(None)?.settings().mcp_servers.contains_key(&name) {
        return Err(name_is_taken());
    }
    admin::define_mcp_server(&caller.runtime, &name, given)?;
    DONE
}

fn no_such_server(name: &str) -> ApiError {
    ApiError::not_found(format!("There is no MCP server {name}."))
}

async fn delete_mcp_server(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<Done> {
    // Once the server is gone, nobody could sign out of it.
    let login = caller.config(None).ok().and_then(|config| admin::mcp_login(&config, &name).ok());
    let was_removed = {
        let _guard = caller.editing.lock();
        admin::set_mcp_server(&caller.runtime, &name, None)?
    };
    if !was_removed {
        return Err(no_such_server(&name));
    }

    caller.sign_ins.cancel(&name).await;
    if let Some(login) = login
        && login.is_signed_in()
    {
        login.sign_out().await?;
    }
    DONE
}

async fn test_mcp_server(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<ServerReport> {
    let config = caller.config(None)?;
    let mut reports = admin::mcp_servers(&caller.runtime, &config, Some(&name)).await;
    let mut report = reports.pop().ok_or_else(|| no_such_server(&name))?;
    report.problem = report.problem.as_deref().map(reword);
    Ok(Json(report))
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "McpLogin")]
struct LoginStatus {
    signed_in: bool,
    /// Whether a sign-in has been started, and has yet to end.
    waiting: bool,
    /// Why the latest sign-in has failed.
    problem: Option<String>,
}

async fn get_mcp_login(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<LoginStatus> {
    let config = caller.config(None)?;
    let login = admin::mcp_login(&config, &name)?;
    // This comes first, so that a sign-in which has ended is never without its outcome.
    let waiting = caller.sign_ins.waiting(&name).is_some();
    let problem = caller.sign_ins.problem(&name).map(|problem| config.mask(problem));
    Ok(Json(LoginStatus { signed_in: login.is_signed_in(), waiting, problem }))
}

#[derive(Serialize, JsonSchema)]
struct SignInLink {
    /// For the user to open in a browser, within 10 minutes.
    link: String,
}

async fn start_mcp_login(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<SignInLink> {
    let config = caller.config(None)?;
    caller.sign_ins.cancel(&name).await;
    let sign_in = admin::start_mcp_sign_in(&config, &name).await?;
    let link = sign_in.link().to_owned();
    caller.sign_ins.add(&name, sign_in);
    Ok(Json(SignInLink { link }))
}

/// It is needed only when the browser is on another machine than the server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FinalAddress {
    address: String,
}

async fn finish_mcp_login(
    Admin(caller): Admin,
    Path(NamePath { name }): Path<NamePath>,
    Json(FinalAddress { address }): Json<FinalAddress>,
) -> JsonResult<Done> {
    let Some(sign_in) = caller.sign_ins.waiting(&name) else {
        return Err(ApiError::conflict(format!("No sign-in to {name} is waiting. Start it again.")));
    };
    sign_in.paste(&address)?;
    DONE
}

#[derive(Serialize, JsonSchema)]
struct SignedOut {
    /// Whether the service has confirmed that the tokens no longer work. They are deleted in any case.
    revoked: bool,
}

async fn delete_mcp_login(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<SignedOut> {
    let config = caller.config(None)?;
    let login = admin::mcp_login(&config, &name)?;
    caller.sign_ins.cancel(&name).await;
    let outcome = login.sign_out().await?;
    Ok(Json(SignedOut { revoked: outcome == SignOut::Revoked }))
}
