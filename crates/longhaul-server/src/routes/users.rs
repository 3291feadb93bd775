//! The admin's management of users.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_store::{Account, Allowance, OWNER, Spent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Number, Routes, State};
use crate::app::App;
use crate::auth::Admin;
use crate::error::{DONE, Done, Outcome, Problem, Reply};
use crate::paging::{Page, Paging};

const MOST_USERS: usize = 1000;
const MOST_NAME_CHARACTERS: usize = 64;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/api/users", route!(get_with(list_users, "List users").post_with(create_user, "Add a user")))
        .api_route(
            "/api/users/{id}",
            route!(
                patch_with(change_user, "Change a user")
                    .delete_with(delete_user, "Delete a user, with their runs and files")
            ),
        )
        .api_route("/api/registration", route!(put_with(set_registration, "Open or close registration")))
}

#[derive(Serialize, JsonSchema)]
pub(super) struct User {
    id: u64,
    name: String,
    admin: bool,
    disabled: bool,
    /// Whether their runs may use the admin's keys.
    server_keys: bool,
    budget: Allowance,
    spent: Spent,
    created: String,
}

async fn account(app: &App, id: u64) -> Outcome<Account> {
    app.accounts.get(id).await?.ok_or_else(|| Problem::not_found(format!("There is no user {id}.")))
}

async fn member(app: &App, id: u64) -> Outcome<Account> {
    if id == OWNER {
        Err(Problem::forbidden("The owner's account cannot be changed here."))
    } else {
        account(app, id).await
    }
}

pub(super) async fn user(app: &App, id: u64) -> Outcome<User> {
    let Account { name, disabled, server_keys, allowance: budget, created, .. } = account(app, id).await?;
    let (spent, created) = (app.accounts.spent(id).await?, created.to_string());
    Ok(User { id, name, admin: id == OWNER, disabled, server_keys, budget, spent, created })
}

pub(super) fn checked_name(name: &str) -> Outcome<String> {
    let is_plain = |letter: char| letter.is_alphanumeric() || " .-_@+'()".contains(letter);
    let name = Some(name.trim())
        .filter(|name| (1..=MOST_NAME_CHARACTERS).contains(&name.chars().count()) && name.chars().all(is_plain));
    name.map(str::to_owned).ok_or_else(|| {
        Problem::bad_request(format!(
            "A name has from 1 to {MOST_NAME_CHARACTERS} letters, digits, spaces or any of .-_@+'()"
        ))
    })
}

pub(super) fn name_is_taken() -> Problem {
    Problem::conflict("That name is taken.")
}

fn checked(budget: Allowance) -> Outcome<Allowance> {
    Some(budget)
        .filter(|budget| budget.cost.is_none_or(|cost| cost >= 0.0))
        .ok_or_else(|| Problem::bad_request("A budget cannot be below 0."))
}

pub(super) async fn add_user(
    app: &App,
    name: &str,
    password: String,
    server_keys: bool,
    budget: Allowance,
) -> Outcome<u64> {
    if app.accounts.all().await?.len() >= MOST_USERS {
        return Err(Problem::bad_request(format!("A server has at most {MOST_USERS} users.")));
    }
    let (name, budget, hash) = (checked_name(name)?, checked(budget)?, app.passwords.hash(password).await?);
    app.accounts.add(&name, hash, server_keys, budget).await?.ok_or_else(name_is_taken)
}

async fn list_users(app: State, _: Admin, Query(paging): Query<Paging>) -> Reply<Page<User>> {
    let (Json(Page { items: accounts, next }), mut items) = (paging.of(app.accounts.all().await?)?, Vec::new());
    for account in accounts {
        items.push(user(&app, account.id).await?);
    }
    Ok(Json(Page { items, next }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewUser {
    name: String,
    password: String,
    #[serde(default)]
    server_keys: bool,
    #[serde(default)]
    budget: Allowance,
}

async fn create_user(app: State, _: Admin, Json(new): Json<NewUser>) -> Reply<User> {
    user(&app, add_user(&app, &new.name, new.password, new.server_keys, new.budget).await?).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UserChange {
    /// Disabling a user, like taking the server's keys away, cancels their runs.
    disabled: Option<bool>,
    server_keys: Option<bool>,
    budget: Option<Allowance>,
    /// A new one ends their logins and revokes their tokens.
    password: Option<String>,
}

async fn change_user(
    app: State,
    _: Admin,
    Path(Number { id }): Path<Number>,
    Json(change): Json<UserChange>,
) -> Reply<User> {
    let (before, budget, mut hash) = (member(&app, id).await?, change.budget.map(checked).transpose()?, None);
    if let Some(password) = change.password {
        hash = Some(app.passwords.hash(password).await?);
    }
    let is_reset = hash.is_some();
    let apply = move |account: &mut Account| {
        account.disabled = change.disabled.unwrap_or(account.disabled);
        account.server_keys = change.server_keys.unwrap_or(account.server_keys);
        account.allowance = budget.unwrap_or(account.allowance);
        account.password = hash.clone().or(account.password.take());
    };
    app.accounts.update(id, apply).await?;
    if is_reset {
        app.accounts.revoke_all(id).await?;
    } else if change.disabled == Some(true) {
        app.accounts.end_logins(id, "").await?;
    }
    let (after, tenant) = (account(&app, id).await?, app.tenant(&before).await?);
    // A live run has the keys that it started with.
    let stops_runs = (after.disabled && !before.disabled) || (before.server_keys && !after.server_keys);
    tenant.standing.update(after);
    if stops_runs {
        tenant.cancel_all().await?;
    }
    user(&app, id).await.map(Json)
}

async fn delete_user(app: State, _: Admin, Path(Number { id }): Path<Number>) -> Reply<Done> {
    let account = member(&app, id).await?;
    app.accounts.update(id, |account| account.disabled = true).await?;
    app.remove_member(&account).await?;
    DONE
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Registration {
    open: bool,
}

async fn set_registration(app: State, _: Admin, Json(Registration { open }): Json<Registration>) -> Reply<Done> {
    app.accounts.open_registration(open).await?;
    DONE
}
