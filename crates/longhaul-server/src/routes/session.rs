//! Routes for logging in and out, the owner's set-up, registration, passwords and API tokens.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use longhaul_store::{Account, Allowance, CredentialKind, OWNER};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::{checked_name, name_is_taken};
use super::users::{User, add_user, load_user};
use super::{DocumentedAs, IdPath, NumericIdPath, Routes, State};
use crate::app::App;
use crate::auth::peer::Peer;
use crate::auth::secrets::{digest, new_secret};
use crate::auth::{COOKIE, Caller, Credential};
use crate::error::{ApiError, ApiResult, DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

/// The most that browsers allow. The server itself ends an unused login much sooner.
const COOKIE_SECONDS: u64 = 400 * 24 * 60 * 60;
const MAX_TOKENS: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/api/session", route!(get_with(get_session, "Who is logged in, and how one can")))
        .api_route("/api/setup", route!(post_with(set_up_owner, "Give the owner a name and a password")))
        .api_route("/api/login", route!(post_with(log_in, "Log in")))
        .api_route("/api/logout", route!(post_with(log_out, "End this login")))
        .api_route("/api/register", route!(post_with(register, "Make an account, if registration is open")))
        .api_route(
            "/api/password",
            route!(post_with(change_password, "Change the password, end the other logins and revoke the API tokens")),
        )
        .api_route(
            "/api/tokens",
            route!(get_with(list_tokens, "List API tokens").post_with(add_token, "Make an API token")),
        )
        .api_route("/api/tokens/{id}", route!(delete_with(revoke_token, "Revoke an API token")))
        .route("/api/enter/{id}", axum::routing::get(log_in_by_link))
}

#[derive(Serialize, JsonSchema)]
struct Session {
    user: Option<User>,
    /// The owner has no password yet.
    needs_owner: bool,
    /// The set-up link that the server printed can still be used.
    setup_open: bool,
    registration: bool,
}

async fn get_session(app: State, headers: HeaderMap) -> JsonResult<Session> {
    let mut user = None;
    if let Some(credential) = Credential::from_headers(&headers)
        && let Some(account) = app.authenticate(&credential).await?
    {
        user = Some(load_user(&app, account.id).await?);
    }
    let needs_owner = app.accounts.get(OWNER).await?.is_some_and(|owner| owner.password.is_none());
    let registration = app.accounts.is_registration_open().await?;
    let setup_open = needs_owner || (app.options.reset_owner && app.setup_code.current().is_some());
    Ok(Json(Session { user, needs_owner, setup_open, registration }))
}

/// The header that sets the login cookie. An empty `secret` removes it.
fn cookie(peer: &Peer, secret: &str) -> [(header::HeaderName, String); 1] {
    let seconds = if secret.is_empty() { 0 } else { COOKIE_SECONDS };
    let secure = if peer.is_secure { "; Secure" } else { "" };
    [(header::SET_COOKIE, format!("{COOKIE}={secret}; Path=/; HttpOnly; SameSite=Strict; Max-Age={seconds}{secure}"))]
}

/// Stores a new login of the user `id`, and returns its secret.
async fn new_login(app: &App, id: u64) -> ApiResult<String> {
    let secret = new_secret();
    app.accounts.add_credential(id, CredentialKind::Login, digest(&secret), "").await?;
    Ok(secret)
}

async fn log_in_as(app: &App, peer: &Peer, id: u64) -> ApiResult<DocumentedAs<Json<User>>> {
    let secret = new_login(app, id).await?;
    let user = load_user(app, id).await?;
    Ok(DocumentedAs::new((cookie(peer, &secret), Json(user))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Setup {
    /// From the link that the server printed.
    code: String,
    name: String,
    password: String,
}

async fn set_up_owner(
    app: State,
    peer: Peer,
    Json(Setup { code, name, password }): Json<Setup>,
) -> ApiResult<DocumentedAs<Json<User>>> {
    app.setup_code.redeem(&code, store_owner(&app, &name, password)).await?;
    app.accounts.revoke_all(OWNER).await?;
    log_in_as(&app, &peer, OWNER).await
}

async fn store_owner(app: &App, name: &str, password: String) -> ApiResult<()> {
    let name = checked_name(name)?;
    let hash = app.passwords.hash(password).await?;
    // Each server of several offers a link, and only the first to be used may work.
    if !app.options.reset_owner && app.accounts.get(OWNER).await?.is_some_and(|owner| owner.password.is_some()) {
        return Err(ApiError::conflict("The owner has been set up already. Log in."));
    }

    let change = move |owner: &mut Account| {
        owner.name = name.clone();
        owner.password = Some(hash.clone());
    };
    let is_stored = app.accounts.update(OWNER, change).await?;
    if !is_stored {
        return Err(name_is_taken());
    }
    Ok(())
}

async fn log_in_by_link(app: State, peer: Peer, Path(IdPath { id: code }): Path<IdPath>) -> ApiResult<Response> {
    let secret = app.login_code.redeem(&code, new_login(&app, OWNER)).await?;
    Ok((cookie(&peer, &secret), Redirect::to("/")).into_response())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Login {
    name: String,
    password: String,
}

async fn log_in(
    app: State,
    peer: Peer,
    Json(Login { name, password }): Json<Login>,
) -> ApiResult<DocumentedAs<Json<User>>> {
    match app.check_password(&peer, &name, password).await? {
        None => Err(ApiError::unauthorized("That name and password do not go together.")),
        Some(account) if account.disabled => Err(ApiError::forbidden("The server's admin has disabled this account.")),
        Some(account) => log_in_as(&app, &peer, account.id).await,
    }
}

async fn log_out(app: State, peer: Peer, caller: Caller) -> ApiResult<DocumentedAs<Json<Done>>> {
    app.accounts.end_login(&caller.credential.digest()).await?;
    Ok(DocumentedAs::new((cookie(&peer, ""), DONE)))
}

async fn register(
    app: State,
    peer: Peer,
    Json(Login { name, password }): Json<Login>,
) -> ApiResult<DocumentedAs<Json<User>>> {
    if !app.accounts.is_registration_open().await? {
        return Err(ApiError::forbidden("Registration is closed. Ask the server's admin for an account."));
    }
    app.throttles.registrations.take(&peer.address)?;
    let id = add_user(&app, &name, password, false, Allowance::default()).await?;
    log_in_as(&app, &peer, id).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewPassword {
    current: String,
    new: String,
    /// Leaves the API tokens working. Otherwise all are revoked, even the one that makes this request.
    #[serde(default)]
    keep_tokens: bool,
}

async fn change_password(app: State, peer: Peer, caller: Caller, Json(change): Json<NewPassword>) -> JsonResult<Done> {
    if app.check_password(&peer, &caller.account.name, change.current).await?.is_none() {
        return Err(ApiError::forbidden("That is not the current password."));
    }
    let hash = app.passwords.hash(change.new).await?;
    app.accounts.update(caller.user, move |account| account.password = Some(hash.clone())).await?;
    app.accounts.end_logins(caller.user, &caller.credential.digest()).await?;
    if !change.keep_tokens {
        app.accounts.revoke_tokens(caller.user).await?;
    }
    DONE
}

async fn list_tokens(
    app: State,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<longhaul_store::Credential>> {
    paging.page_of(app.accounts.tokens(caller.user).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Token {
    id: u64,
    /// It is shown only this once.
    token: String,
}

async fn add_token(app: State, caller: Caller, Json(NewToken { name }): Json<NewToken>) -> JsonResult<Token> {
    if app.accounts.tokens(caller.user).await?.len() >= MAX_TOKENS {
        return Err(ApiError::bad_request(format!("You have {MAX_TOKENS} tokens. Revoke some first.")));
    }
    let name = checked_name(&name)?;
    let token = format!("lh_{}", new_secret());
    let id = app.accounts.add_credential(caller.user, CredentialKind::Token, digest(&token), &name).await?;
    Ok(Json(Token { id, token }))
}

async fn revoke_token(app: State, caller: Caller, Path(NumericIdPath { id }): Path<NumericIdPath>) -> JsonResult<Done> {
    let was_revoked = app.accounts.revoke_token(caller.user, id).await?;
    if !was_revoked {
        return Err(ApiError::not_found(format!("There is no token {id}.")));
    }
    DONE
}
