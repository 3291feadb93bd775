//! A server's users, their credentials and spending, and the runs that it drives for them.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use longhaul_core::terms;
use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::database::{Database, make_private_folder, signed, write};

/// The id of the one admin, whose runs are those of the home itself.
pub const OWNER: u64 = 1;
const MIGRATIONS: &[&str] = &[include_str!("../migrations/server/001_accounts.sql")];
/// A login that has not been used for this long has ended.
const LOGIN_SECONDS: i64 = 30 * 24 * 60 * 60;
/// A use is noted at most this often, so that reading does not write.
const NOTE_SECONDS: i64 = 60;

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

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}

fn account(row: &Row) -> rusqlite::Result<Account> {
    Ok(Account {
        id: row.get::<_, i64>("id")?.unsigned_abs(),
        name: row.get("name")?,
        password: row.get("password")?,
        disabled: row.get("disabled")?,
        server_keys: row.get("server_keys")?,
        allowance: Allowance {
            cost: row.get("most_cost")?,
            tokens: row.get::<_, Option<i64>>("most_tokens")?.map(i64::unsigned_abs),
        },
        created: time(row.get("created")?),
    })
}

impl Accounts {
    pub fn open(home: &Path) -> Result<Self> {
        make_private_folder(home)?;
        Ok(Self(Arc::new(Database::open(&home.join("server.db"), MIGRATIONS)?)))
    }

    async fn rows<T: Send + 'static>(
        &self,
        sql: &'static str,
        values: impl Params + Send + 'static,
        row: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.0.with_quickly(move |connection| connection.prepare_cached(sql)?.query_map(values, row)?.collect()).await
    }

    /// Whether it changed anything.
    async fn change(&self, synced: bool, sql: &'static str, values: impl Params + Send + 'static) -> Result<bool> {
        let change = move |transaction: &Transaction| Ok(transaction.prepare_cached(sql)?.execute(values)? > 0);
        self.0.with(move |connection| write(connection, synced, change)).await
    }

    async fn insert(&self, sql: &'static str, values: impl Params + Send + 'static) -> Result<Option<u64>> {
        let insert = move |transaction: &Transaction| transaction.query_row(sql, values, |row| row.get(0)).optional();
        Ok(self.0.with(move |connection| write(connection, true, insert)).await?.map(i64::unsigned_abs))
    }

    pub async fn all(&self) -> Result<Vec<Account>> {
        self.rows("SELECT * FROM users ORDER BY id", (), account).await
    }

    pub async fn get(&self, id: u64) -> Result<Option<Account>> {
        Ok(self.rows("SELECT * FROM users WHERE id = ?", (signed(id),), account).await?.pop())
    }

    pub async fn named(&self, name: &str) -> Result<Option<Account>> {
        Ok(self.rows("SELECT * FROM users WHERE folded_name = ?", (terms::fold(name),), account).await?.pop())
    }

    /// The new user's id, or `None` if the name is taken.
    pub async fn add(&self, name: &str, password: String, server_keys: bool, most: Allowance) -> Result<Option<u64>> {
        let sql = "INSERT OR IGNORE INTO users VALUES (NULL, ?, ?, ?, 0, ?, ?, ?, unixepoch()) RETURNING id";
        let values = (name.to_owned(), terms::fold(name), password, server_keys, most.cost, most.tokens.map(signed));
        self.insert(sql, values).await
    }

    /// Changes a user in one transaction. False if there is no such user, or the new name is taken.
    pub async fn update(&self, id: u64, change: impl FnOnce(&mut Account) + Send + 'static) -> Result<bool> {
        let update = move |transaction: &Transaction| {
            let found = transaction.query_row("SELECT * FROM users WHERE id = ?", [signed(id)], account).optional()?;
            let Some(mut user) = found else { return Ok(false) };
            change(&mut user);
            let sql = "UPDATE OR IGNORE users SET (name, folded_name, password, disabled, server_keys, most_cost, most_tokens)
                       = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?";
            let Account { name, password, disabled, server_keys, allowance: Allowance { cost, tokens }, .. } = user;
            let values =
                (&name, terms::fold(&name), password, disabled, server_keys, cost, tokens.map(signed), signed(id));
            Ok(transaction.execute(sql, values)? > 0)
        };
        self.0.with(move |connection: &mut Connection| write(connection, true, update)).await
    }

    pub async fn remove(&self, id: u64) -> Result<bool> {
        self.change(true, "DELETE FROM users WHERE id = ?", (signed(id),)).await
    }

    pub async fn add_credential(&self, user: u64, kind: CredentialKind, hash: String, name: &str) -> Result<u64> {
        let ended = "DELETE FROM credentials WHERE kind = 'login' AND coalesce(last_used, created) < unixepoch() - ?";
        self.change(false, ended, (LOGIN_SECONDS,)).await?;
        let sql = "INSERT INTO credentials VALUES (NULL, ?, ?, ?, ?, unixepoch(), NULL) RETURNING id";
        Ok(self.insert(sql, (signed(user), kind.name(), hash, name.to_owned())).await?.unwrap_or_default())
    }

    /// The user whose credential has this hash, unless that user is disabled or the login has ended.
    pub async fn holder(&self, kind: CredentialKind, hash: &str) -> Result<Option<Account>> {
        let sql = "SELECT users.*, coalesce(last_used, 0) < unixepoch() - ? AS is_due
                   FROM credentials JOIN users ON user = users.id WHERE kind = ? AND hash = ? AND NOT disabled
                   AND (kind = 'token' OR coalesce(last_used, credentials.created) >= unixepoch() - ?)";
        let values = (NOTE_SECONDS, kind.name(), hash.to_owned(), LOGIN_SECONDS);
        let found = self.rows(sql, values, |row| Ok((account(row)?, row.get::<_, bool>("is_due")?))).await?.pop();
        if found.as_ref().is_some_and(|(_, is_due)| *is_due) {
            // A full disk must not lock people out.
            let sql = "UPDATE credentials SET last_used = unixepoch() WHERE hash = ?";
            let _ = self.change(false, sql, (hash.to_owned(),)).await;
        }
        Ok(found.map(|(user, _)| user))
    }

    pub async fn tokens(&self, user: u64) -> Result<Vec<Credential>> {
        let credential = |row: &Row| {
            Ok(Credential {
                id: row.get::<_, i64>("id")?.unsigned_abs(),
                name: row.get("name")?,
                created: time(row.get("created")?),
                last_used: row.get::<_, Option<i64>>("last_used")?.map(time),
            })
        };
        self.rows("SELECT * FROM credentials WHERE user = ? AND kind = 'token'", (signed(user),), credential).await
    }

    pub async fn revoke_token(&self, user: u64, id: u64) -> Result<bool> {
        let sql = "DELETE FROM credentials WHERE user = ? AND id = ? AND kind = 'token'";
        self.change(true, sql, (signed(user), signed(id))).await
    }

    pub async fn end_login(&self, hash: &str) -> Result<bool> {
        self.change(true, "DELETE FROM credentials WHERE hash = ? AND kind = 'login'", (hash.to_owned(),)).await
    }

    /// Ends all of a user's logins but the one with the hash `kept`.
    pub async fn end_logins(&self, user: u64, kept: &str) -> Result<bool> {
        let sql = "DELETE FROM credentials WHERE user = ? AND kind = 'login' AND hash != ?";
        self.change(true, sql, (signed(user), kept.to_owned())).await
    }

    pub async fn revoke_all(&self, user: u64) -> Result<bool> {
        self.change(true, "DELETE FROM credentials WHERE user = ?", (signed(user),)).await
    }

    pub async fn spent(&self, user: u64) -> Result<Spent> {
        let sql = "SELECT cost, tokens FROM spending WHERE user = ? AND month = strftime('%Y-%m')";
        let spent = |row: &Row| Ok(Spent { cost: row.get(0)?, tokens: row.get::<_, i64>(1)?.unsigned_abs() });
        Ok(self.rows(sql, (signed(user),), spent).await?.pop().unwrap_or_default())
    }

    pub async fn charge(&self, user: u64, Spent { cost, tokens }: Spent) -> Result<bool> {
        let sql = "INSERT INTO spending SELECT id, strftime('%Y-%m'), ?2, ?3 FROM users WHERE id = ?1
                   ON CONFLICT DO UPDATE SET cost = cost + ?2, tokens = tokens + ?3";
        self.change(false, sql, (signed(user), cost, signed(tokens.min(u32::MAX.into())))).await
    }

    pub async fn mark_driven(&self, user: u64, run: &str, is_driven: bool) -> Result<bool> {
        let sql = if is_driven {
            "INSERT OR IGNORE INTO driven SELECT id, ?2 FROM users WHERE id = ?1"
        } else {
            "DELETE FROM driven WHERE user = ? AND run = ?"
        };
        self.change(is_driven, sql, (signed(user), run.to_owned())).await
    }

    pub async fn driven(&self, user: u64) -> Result<Vec<String>> {
        self.rows("SELECT run FROM driven WHERE user = ?", (signed(user),), |row| row.get(0)).await
    }

    pub async fn is_registration_open(&self) -> Result<bool> {
        Ok(self.rows("SELECT registration FROM options", (), |row| row.get(0)).await?.pop().unwrap_or_default())
    }

    pub async fn open_registration(&self, is_open: bool) -> Result<bool> {
        self.change(true, "UPDATE options SET registration = ?", (is_open,)).await
    }
}
