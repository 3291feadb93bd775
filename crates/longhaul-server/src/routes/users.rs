//! Routes by which the admin manages users.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_store::{Account, Allowance, OWNER, Spent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::{checked_name, name_is_taken};
use super::{NumericIdPath, Routes, State};
use crate::app::App;
use crate::auth::Admin;
use crate::error::{ApiError, ApiResult, DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

const MAX_USERS: usize = 1000;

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

async fn find_account(app: &App, id: u64) -> ApiResult<Account> {
    app.accounts.get(id).await?.ok_or_else(|| ApiError::not_found(format!("There is no user {id}.")))
}

async fn find_member(app: &App, id: u64) -> ApiResult<Account> {
    if id == OWNER {
        return Err(ApiError::forbidden("The owner's account cannot be changed here."));
    }
    find_account(app, id).await
}

pub(super) async fn load_user(app: &App, id: u64) -> ApiResult<User> {
    let account = find_account(app, id).await?;
    let spent = app.accounts.spent(id).await?;
    Ok(User {
        id,
        name: account.name,
        admin: id == OWNER,
        disabled: account.disabled,
        server_keys: account.server_keys,
        budget: account.allowance,
        spent,
        created: account.created.to_string(),
    })
}

fn checked_budget(budget: Allowance) -> ApiResult<Allowance> {
    let is_valid = budget.cost.is_none_or(|cost| cost >= 0.0);
    if !is_valid {
        return Err(ApiError::bad_request("A budget cannot be below 0."));
    }
    Ok(budget)
}

pub(super) async fn add_user(
    app: &App,
    name: &str,
    password: String,
    server_keys: bool,
    budget: Allowance,
) -> ApiResult<u64> {
    if app.accounts.all().await?.len() >= MAX_USERS {
        return Err(ApiError::bad_request(format!("A server has at most {MAX_USERS} users.")));
    }
    let name = checked_name(name)?;
    let budget = checked_budget(budget)?;
    let hash = app.passwords.hash(password).await?;
    app.accounts.add(&name, hash, server_keys, budget).await?.ok_or_else(name_is_taken)
}

async fn list_users(app: State, _: Admin, Query(paging): Query<Paging>) -> JsonResult<Page<User>> {
    let Json(page) = paging.page_of(app.accounts.all().await?)?;
    let mut items = Vec::new();
    for account in page.items {
        items.push(load_user(&app, account.id).await?);
    }
    Ok(Json(Page { items, next: page.next }))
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

async fn create_user(app: State, _: Admin, Json(new): Json<NewUser>) -> JsonResult<User> {
    let id = add_user(&app, &new.name, new.password, new.server_keys, new.budget).await?;
    load_user(&app, id).await.map(Json)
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
    Path(NumericIdPath { id }): Path<NumericIdPath>,
    Json(change): Json<UserChange>,
) -> JsonResult<User> {
    let before = find_member(&app, id).await?;
    let budget = change.budget.map(checked_budget).transpose()?;
    let hash = match change.password {
        Some(password) => Some(app.passwords.hash(password).await?),
        None => None,
    };
    let has_new_password = hash.is_some();

    let apply = move |account: &mut Account| {
        account.disabled = change.disabled.unwrap_or(account.disabled);
        account.server_keys = change.server_keys.unwrap_or(account.server_keys);
        account.allowance = budget.unwrap_or(account.allowance);
        if let Some(hash) = &hash {
            account.password = Some(hash.clone());
        }
    };
    app.accounts.update(id, apply).await?;
    if has_new_password {
        app.accounts.revoke_all(id).await?;
    } else if change.disabled == Some(true) {
        app.accounts.end_logins(id, "").await?;
    }

    let after = find_account(&app, id).await?;
    let tenant = app.tenant(&before).await?;
    let was_disabled = after.disabled && !before.disabled;
    // A live run keeps the keys that it started with, so it has to be stopped.
    let lost_keys = before.server_keys && !after.server_keys;
    tenant.budget.set_account(after);
    if was_disabled || lost_keys {
        tenant.cancel_all().await?;
    }
    load_user(&app, id).await.map(Json)
}

async fn delete_user(app: State, _: Admin, Path(NumericIdPath { id }): Path<NumericIdPath>) -> JsonResult<Done> {
    let account = find_member(&app, id).await?;
    app.accounts.update(id, |account| account.disabled = true).await?;
    app.remove_member(&account).await?;
    DONE
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Registration {
    open: bool,
}

async fn set_registration(app: State, _: Admin, Json(Registration { open }): Json<Registration>) -> JsonResult<Done> {
    app.accounts.open_registration(open).await?;
    DONE
}
