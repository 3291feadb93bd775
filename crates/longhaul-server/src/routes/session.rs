//! Logging in and out, the owner's set-up, registration, passwords and API tokens.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use longhaul_store::{Account, Allowance, CredentialKind, OWNER};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::users::{User, add_user, checked_name, name_is_taken, user};
use super::{Id, Like, Number, Routes, State};
use crate::app::App;
use crate::auth::{COOKIE, Caller, Credential, Peer, digest, new_secret};
use crate::error::{DONE, Done, Outcome, Problem, Reply};
use crate::paging::{Page, Paging};

/// The most that browsers allow. The server ends a login that is not used long before.
const COOKIE_SECONDS: u64 = 400 * 24 * 60 * 60;
const MOST_TOKENS: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/api/session", route!(get_with(get_session, "Who is logged in, and how one can")))
        .api_route("/api/setup", route!(post_with(set_up_owner, "Give the owner a name and a password")))
        .api_route("/api/login", route!(post_with(log_in, "Log in")))
        .api_route("/api/logout", route!(post_with(log_out, "End this login")))
        .api_route("/api/register", route!(post_with(register, "Make an account, if registration is open")))
        .api_route("/api/password", route!(post_with(change_password, "Change the password, and end the other logins")))
        .api_route(
            "/api/tokens",
            route!(get_with(list_tokens, "List API tokens").post_with(add_token, "Make an API token")),
        )
        .api_route("/api/tokens/{id}", route!(delete_with(revoke_token, "Revoke an API token")))
        .route("/api/enter/{id}", axum::routing::get(enter))
}

#[derive(Serialize, JsonSchema)]
struct Session {
    user: Option<User>,
    /// The owner has no password yet.
    needs_owner: bool,
    registration: bool,
}

async fn get_session(app: State, headers: HeaderMap) -> Reply<Session> {
    let mut caller = None;
    if let Some(credential) = Credential::of(&headers)
        && let Some(account) = app.holder(&credential).await?
    {
        caller = Some(user(&app, account.id).await?);
    }
    let needs_owner = app.accounts.get(OWNER).await?.is_some_and(|owner| owner.password.is_none());
    Ok(Json(Session { user: caller, needs_owner, registration: app.accounts.is_registration_open().await? }))
}

fn cookie(peer: &Peer, secret: &str) -> [(header::HeaderName, String); 1] {
    let (seconds, secure) =
        (if secret.is_empty() { 0 } else { COOKIE_SECONDS }, if peer.is_secure { "; Secure" } else { "" });
    [(header::SET_COOKIE, format!("{COOKIE}={secret}; Path=/; HttpOnly; SameSite=Strict; Max-Age={seconds}{secure}"))]
}

async fn new_login(app: &App, id: u64) -> Outcome<String> {
    let secret = new_secret();
    app.accounts.add_credential(id, CredentialKind::Login, digest(&secret), "").await?;
    Ok(secret)
}

async fn logged_in(app: &App, peer: &Peer, id: u64) -> Outcome<Like<Json<User>>> {
    Ok(Like::new((cookie(peer, &new_login(app, id).await?), Json(user(app, id).await?))))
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
) -> Outcome<Like<Json<User>>> {
    let work = async {
        let (name, hash) = (checked_name(&name)?, app.passwords.hash(password).await?);
        // Each server of several offers a link, and only the first to be used may work.
        if !app.options.reset_owner && app.accounts.get(OWNER).await?.is_some_and(|owner| owner.password.is_some()) {
            return Err(Problem::conflict("The owner has been set up already. Log in."));
        }
        let set = move |owner: &mut Account| (owner.name, owner.password) = (name.clone(), Some(hash.clone()));
        let is_set = app.accounts.update(OWNER, set).await?;
        is_set.then_some(()).ok_or_else(name_is_taken)
    };
    app.setup.redeem(&code, work).await?;
    app.accounts.revoke_all(OWNER).await?;
    logged_in(&app, &peer, OWNER).await
}

async fn enter(app: State, peer: Peer, Path(Id { id: code }): Path<Id>) -> Outcome<Response> {
    let secret = app.entry.redeem(&code, new_login(&app, OWNER)).await?;
    Ok((cookie(&peer, &secret), Redirect::to("/")).into_response())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Login {
    name: String,
    password: String,
}

async fn log_in(app: State, peer: Peer, Json(Login { name, password }): Json<Login>) -> Outcome<Like<Json<User>>> {
    match app.check_password(&peer, &name, password).await? {
        None => Err(Problem::unauthorized("That name and password do not go together.")),
        Some(account) if account.disabled => Err(Problem::forbidden("The server's admin has disabled this account.")),
        Some(account) => logged_in(&app, &peer, account.id).await,
    }
}

async fn log_out(app: State, peer: Peer, caller: Caller) -> Outcome<Like<Json<Done>>> {
    app.accounts.end_login(&caller.credential.digest()).await?;
    Ok(Like::new((cookie(&peer, ""), DONE)))
}

async fn register(app: State, peer: Peer, Json(Login { name, password }): Json<Login>) -> Outcome<Like<Json<User>>> {
    if !app.accounts.is_registration_open().await? {
        return Err(Problem::forbidden("Registration is closed. Ask the server's admin for an account."));
    }
    app.throttles.registrations.take(&peer.address)?;
    logged_in(&app, &peer, add_user(&app, &name, password, false, Allowance::default()).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewPassword {
    current: String,
    new: String,
}

async fn change_password(app: State, peer: Peer, caller: Caller, Json(change): Json<NewPassword>) -> Reply<Done> {
    if app.check_password(&peer, &caller.account.name, change.current).await?.is_none() {
        return Err(Problem::forbidden("That is not the current password."));
    }
    let hash = app.passwords.hash(change.new).await?;
    app.accounts.update(caller.user, move |account| account.password = Some(hash.clone())).await?;
    app.accounts.end_logins(caller.user, &caller.credential.digest()).await?;
    DONE
}

async fn list_tokens(
    app: State,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Reply<Page<longhaul_store::Credential>> {
    paging.of(app.accounts.tokens(caller.user).await?)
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

async fn add_token(app: State, caller: Caller, Json(NewToken { name }): Json<NewToken>) -> Reply<Token> {
    if app.accounts.tokens(caller.user).await?.len() >= MOST_TOKENS {
        return Err(Problem::bad_request(format!("You have {MOST_TOKENS} tokens. Revoke some first.")));
    }
    let token = format!("lh_{}", new_secret());
    let id =
        app.accounts.add_credential(caller.user, CredentialKind::Token, digest(&token), &checked_name(&name)?).await?;
    Ok(Json(Token { id, token }))
}

async fn revoke_token(app: State, caller: Caller, Path(Number { id }): Path<Number>) -> Reply<Done> {
    if app.accounts.revoke_token(caller.user, id).await? {
        DONE
    } else {
        Err(Problem::not_found(format!("There is no token {id}.")))
    }
}
