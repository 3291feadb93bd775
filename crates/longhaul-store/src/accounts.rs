//! A server's users, their credentials, spending and recent requests, and the runs that it drives for them.

use std::sync::Arc;

use jiff::Timestamp;
use longhaul_core::terms;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::database::{Access, Database, Link, ONCE, READ, Row, SYNCED, Sql, UNSYNCED, params, signed};
use crate::{Result, Store};

/// The id of the one admin, whose runs are those of the home itself.
pub const OWNER: u64 = 1;
pub(crate) const FILE: &str = "server.db";
pub(crate) const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/server/001_accounts.sql"), include_str!("../migrations/server/002_requests.sql")];
/// A login that has not been used for this long has ended.
const LOGIN_SECONDS: i64 = 30 * 24 * 60 * 60;
/// A use is noted at most this often, so that reading does not write.
const NOTE_SECONDS: i64 = 60;
/// How long a request's key is remembered.
const REQUEST_SECONDS: i64 = 7 * 24 * 60 * 60;

#[derive(Clone)]
pub struct Accounts(Arc<Database>);

#[derive(Debug, Clone, PartialEq)]
pub struct Account {
    pub id: u64,
    pub name: String,
    /// Its hash.
    pub password: Option<String>,
    pub disabled: bool,
    pub server_keys: bool,
    pub allowance: Allowance,
    pub created: Timestamp,
}

/// What a user may spend in a calendar month.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    /// US dollars.
    #[schemars(range(min = 0))]
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
}

/// What a user has spent this month, by UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Spent {
    pub cost: f64,
    pub tokens: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CredentialKind {
    Login,
    Token,
}

impl CredentialKind {
    fn name(self) -> &'static str {
        if self == Self::Login { "login" } else { "token" }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Credential {
    pub id: u64,
    pub name: String,
    #[schemars(with = "String")]
    pub created: Timestamp,
    #[schemars(with = "Option<String>")]
    pub last_used: Option<Timestamp>,
}

/// What is known of a request, by its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestClaim {
    /// It is new, and the caller is to carry it out.
    Granted,
    /// Another caller has claimed it, and has not finished.
    Pending,
    Done,
    /// The key came with another request.
    Mismatch,
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

fn this_month() -> String {
    Timestamp::now().strftime("%Y-%m").to_string()
}

fn account(row: &Row) -> Sql<Account> {
    Ok(Account {
        id: row.count("id")?,
        name: row.get("name")?,
        password: row.get("password")?,
        disabled: row.get("disabled")?,
        server_keys: row.get("server_keys")?,
        allowance: Allowance {
            cost: row.get("most_cost")?,
            tokens: row.get::<Option<i64>>("most_tokens")?.map(i64::unsigned_abs),
        },
        created: time(row.get("created")?),
    })
}

impl Store {
    /// The accounts of the server whose admin's store this is.
    pub fn accounts(&self) -> Result<Accounts> {
        match self.is_shared() {
            true => Ok(Accounts(Arc::clone(&self.journal))),
            false => Ok(Accounts(Arc::new(Database::open(&self.home.join(FILE), MIGRATIONS)?))),
        }
    }
}

// `user` is in quotes because PostgreSQL reserves the word.
impl Accounts {
    async fn read<T: Send + 'static>(&self, work: impl Fn(&Link) -> Sql<T> + Send + 'static) -> Result<T> {
        self.0.with_quickly(READ, work).await
    }

    /// Whether it changed anything.
    async fn change(&self, access: Access, work: impl Fn(&Link) -> Sql<u64> + Send + 'static) -> Result<bool> {
        Ok(self.0.with(access, work).await? > 0)
    }

    pub async fn all(&self) -> Result<Vec<Account>> {
        self.read(|link| link.all("SELECT * FROM users ORDER BY id", &[], account)).await
    }

    pub async fn get(&self, id: u64) -> Result<Option<Account>> {
        self.read(move |link| link.row("SELECT * FROM users WHERE id = ?", params![signed(id)], account)).await
    }

    pub async fn named(&self, name: &str) -> Result<Option<Account>> {
        let folded = terms::fold(name);
        self.read(move |link| link.row("SELECT * FROM users WHERE folded_name = ?", params![folded], account)).await
    }

    /// The new user's id, or `None` if the name is taken.
    pub async fn add(&self, name: &str, password: String, server_keys: bool, most: Allowance) -> Result<Option<u64>> {
        let sql = "INSERT INTO users (name, folded_name, password, server_keys, most_cost, most_tokens, created)
                   VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id";
        let (name, folded, tokens) = (name.to_owned(), terms::fold(name), most.tokens.map(signed));
        let add = move |link: &Link| {
            link.row(sql, params![name, folded, password, server_keys, most.cost, tokens, now()], |row| row.count(0))
        };
        self.0.with(ONCE, add).await
    }

    /// Changes a user in one transaction. False if there is no such user, or the new name is taken.
    pub async fn update(&self, id: u64, change: impl Fn(&mut Account) + Send + 'static) -> Result<bool> {
        let update = move |link: &Link| {
            link.take_turn("users")?;
            let Some(mut user) = link.row("SELECT * FROM users WHERE id = ?", params![signed(id)], account)? else {
                return Ok(0);
            };
            change(&mut user);
            let sql = "UPDATE users SET (name, folded_name, password, disabled, server_keys, most_cost, most_tokens)
                       = (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                       WHERE id = ?8 AND NOT EXISTS (SELECT 1 FROM users WHERE folded_name = ?2 AND id != ?8)";
            let Account { name, password, disabled, server_keys, allowance: Allowance { cost, tokens }, .. } = user;
            link.execute(
                sql,
                params![
                    name,
                    terms::fold(&name),
                    password,
                    disabled,
                    server_keys,
                    cost,
                    tokens.map(signed),
                    signed(id)
                ],
            )
        };
        self.change(SYNCED, update).await
    }

    pub async fn remove(&self, id: u64) -> Result<bool> {
        self.change(SYNCED, move |link| link.execute("DELETE FROM users WHERE id = ?", params![signed(id)])).await
    }

    pub async fn add_credential(&self, user: u64, kind: CredentialKind, hash: String, name: &str) -> Result<u64> {
        let name = name.to_owned();
        let add = move |link: &Link| {
            let ended = "DELETE FROM credentials WHERE kind = 'login' AND coalesce(last_used, created) < ?";
            link.execute(ended, params![now() - LOGIN_SECONDS])?;
            let sql =
                r#"INSERT INTO credentials ("user", kind, hash, name, created) VALUES (?, ?, ?, ?, ?) RETURNING id"#;
            link.row(sql, params![signed(user), kind.name(), hash, name, now()], |row| row.count(0))
        };
        Ok(self.0.with(ONCE, add).await?.unwrap_or_default())
    }

    /// The user whose credential has this hash, unless that user is disabled or the login has ended.
    pub async fn holder(&self, kind: CredentialKind, hash: &str) -> Result<Option<Account>> {
        let sql = r#"SELECT users.*, coalesce(last_used, 0) < ? AS is_due
                     FROM credentials JOIN users ON "user" = users.id WHERE kind = ? AND hash = ? AND NOT disabled
                     AND (kind = 'token' OR coalesce(last_used, credentials.created) >= ?)"#;
        let (sought, hash) = (hash.to_owned(), hash.to_owned());
        let find = move |link: &Link| {
            let values = params![now() - NOTE_SECONDS, kind.name(), sought, now() - LOGIN_SECONDS];
            link.row(sql, values, |row| Ok((account(row)?, row.get::<bool>("is_due")?)))
        };
        let found = self.read(find).await?;
        if found.as_ref().is_some_and(|(_, is_due)| *is_due) {
            // A full disk must not lock people out.
            let sql = "UPDATE credentials SET last_used = ? WHERE hash = ?";
            let _ = self.change(UNSYNCED, move |link| link.execute(sql, params![now(), hash])).await;
        }
        Ok(found.map(|(user, _)| user))
    }

    pub async fn tokens(&self, user: u64) -> Result<Vec<Credential>> {
        let credential = |row: &Row| {
            Ok(Credential {
                id: row.count("id")?,
                name: row.get("name")?,
                created: time(row.get("created")?),
                last_used: row.get::<Option<i64>>("last_used")?.map(time),
            })
        };
        let sql = r#"SELECT * FROM credentials WHERE "user" = ? AND kind = 'token' ORDER BY id"#;
        self.read(move |link| link.all(sql, params![signed(user)], credential)).await
    }

    pub async fn revoke_token(&self, user: u64, id: u64) -> Result<bool> {
        let sql = r#"DELETE FROM credentials WHERE "user" = ? AND id = ? AND kind = 'token'"#;
        self.change(SYNCED, move |link| link.execute(sql, params![signed(user), signed(id)])).await
    }

    pub async fn end_login(&self, hash: &str) -> Result<bool> {
        let (sql, hash) = ("DELETE FROM credentials WHERE hash = ? AND kind = 'login'", hash.to_owned());
        self.change(SYNCED, move |link| link.execute(sql, params![hash])).await
    }

    /// Ends all of a user's logins but the one with the hash `kept`.
    pub async fn end_logins(&self, user: u64, kept: &str) -> Result<bool> {
        let (sql, kept) =
            (r#"DELETE FROM credentials WHERE "user" = ? AND kind = 'login' AND hash != ?"#, kept.to_owned());
        self.change(SYNCED, move |link| link.execute(sql, params![signed(user), kept])).await
    }

    pub async fn revoke_all(&self, user: u64) -> Result<bool> {
        let sql = r#"DELETE FROM credentials WHERE "user" = ?"#;
        self.change(SYNCED, move |link| link.execute(sql, params![signed(user)])).await
    }

    pub async fn spent(&self, user: u64) -> Result<Spent> {
        let sql = r#"SELECT cost, tokens FROM spending WHERE "user" = ? AND month = ?"#;
        let spent = |row: &Row| Ok(Spent { cost: row.get(0)?, tokens: row.count(1)? });
        Ok(self.read(move |link| link.row(sql, params![signed(user), this_month()], spent)).await?.unwrap_or_default())
    }

    pub async fn charge(&self, user: u64, Spent { cost, tokens }: Spent) -> Result<bool> {
        let sql = r#"INSERT INTO spending SELECT id, ?2, ?3, ?4 FROM users WHERE id = ?1 ON CONFLICT ("user", month)
                     DO UPDATE SET (cost, tokens) = (spending.cost + excluded.cost, spending.tokens + excluded.tokens)"#;
        let (once, tokens) = (Access::Write { synced: false, repeatable: false }, signed(tokens.min(u32::MAX.into())));
        self.change(once, move |link| link.execute(sql, params![signed(user), this_month(), cost, tokens])).await
    }

    pub async fn mark_driven(&self, user: u64, run: &str, is_driven: bool) -> Result<bool> {
        let (access, sql) = match is_driven {
            true => (SYNCED, "INSERT INTO driven SELECT id, ?2 FROM users WHERE id = ?1 ON CONFLICT DO NOTHING"),
            false => (UNSYNCED, r#"DELETE FROM driven WHERE "user" = ? AND run = ?"#),
        };
        let run = run.to_owned();
        self.change(access, move |link| link.execute(sql, params![signed(user), run])).await
    }

    pub async fn driven(&self, user: u64) -> Result<Vec<String>> {
        let sql = r#"SELECT run FROM driven WHERE "user" = ?"#;
        self.read(move |link| link.all(sql, params![signed(user)], |row| row.get(0))).await
    }

    /// Of all the processes that claim one key of a user, one is granted it.
    pub async fn claim_request(&self, user: u64, key_hash: &str, fingerprint: &str) -> Result<RequestClaim> {
        let key_hash = key_hash.to_owned();
        let fingerprint = fingerprint.to_owned();
        let claim = move |link: &Link| {
            link.execute("DELETE FROM requests WHERE created < ?", params![now() - REQUEST_SECONDS])?;
            let insert = "INSERT INTO requests VALUES (?, ?, ?, false, ?) ON CONFLICT DO NOTHING";
            if link.execute(insert, params![signed(user), key_hash, fingerprint, now()])? > 0 {
                return Ok(RequestClaim::Granted);
            }
            let select = r#"SELECT fingerprint, done FROM requests WHERE "user" = ? AND key_hash = ?"#;
            let earlier = link.row(select, params![signed(user), key_hash], |row| {
                Ok((row.get::<String>("fingerprint")?, row.get::<bool>("done")?))
            })?;
            Ok(match earlier {
                Some((other, _)) if other != fingerprint => RequestClaim::Mismatch,
                Some((_, true)) => RequestClaim::Done,
                // A claim that was released just now is granted at the next try.
                Some((_, false)) | None => RequestClaim::Pending,
            })
        };
        self.0.with(ONCE, claim).await
    }

    pub async fn finish_request(&self, user: u64, key_hash: &str) -> Result<bool> {
        let sql = r#"UPDATE requests SET done = true WHERE "user" = ? AND key_hash = ?"#;
        let key_hash = key_hash.to_owned();
        self.change(SYNCED, move |link| link.execute(sql, params![signed(user), key_hash])).await
    }

    /// Frees the key of a request that has failed.
    pub async fn release_request(&self, user: u64, key_hash: &str) -> Result<bool> {
        let sql = r#"DELETE FROM requests WHERE "user" = ? AND key_hash = ? AND NOT done"#;
        let key_hash = key_hash.to_owned();
        self.change(SYNCED, move |link| link.execute(sql, params![signed(user), key_hash])).await
    }

    pub async fn is_registration_open(&self) -> Result<bool> {
        Ok(self.read(|link| link.value("SELECT registration FROM options", &[])).await?.unwrap_or_default())
    }

    pub async fn open_registration(&self, is_open: bool) -> Result<bool> {
        self.change(SYNCED, move |link| link.execute("UPDATE options SET registration = ?", params![is_open])).await
    }
}
