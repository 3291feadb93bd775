//! A server's users, their credentials, spending and recent requests, and the runs that it drives for them.
//!
//! In the statements, the column `user` is in quotes because PostgreSQL reserves the word.

mod credentials;
mod requests;
mod spending;

use std::sync::Arc;

use jiff::Timestamp;
use longhaul_core::text::terms;

pub use self::credentials::{Credential, CredentialKind};
pub use self::requests::RequestClaim;
pub use self::spending::{Allowance, Spent};
use crate::database::{Access, Connection, Database, ONCE, READ, Row, SYNCED, SqlResult, UNSYNCED, params, signed};
use crate::{Result, Store};

/// The id of the one admin, whose runs are those of the home itself.
pub const OWNER: u64 = 1;
pub(crate) const FILE: &str = "server.db";
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/server/001_accounts.sql"),
    include_str!("../../migrations/server/002_requests.sql"),
];

#[derive(Clone)]
pub struct Accounts {
    database: Arc<Database>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Account {
    pub id: u64,
    pub name: String,
    /// The password's hash.
    pub password: Option<String>,
    pub disabled: bool,
    pub server_keys: bool,
    pub allowance: Allowance,
    pub created: Timestamp,
}

fn from_seconds(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}

fn now() -> i64 {
    Timestamp::now().as_second()
}

fn read_account(row: &Row) -> SqlResult<Account> {
    Ok(Account {
        id: row.unsigned("id")?,
        name: row.get("name")?,
        password: row.get("password")?,
        disabled: row.get("disabled")?,
        server_keys: row.get("server_keys")?,
        allowance: Allowance {
            cost: row.get("most_cost")?,
            tokens: row.get::<Option<i64>>("most_tokens")?.map(i64::unsigned_abs),
        },
        created: from_seconds(row.get("created")?),
    })
}

fn find_account(connection: &Connection, id: u64) -> SqlResult<Option<Account>> {
    connection.row("SELECT * FROM users WHERE id = ?", params![signed(id)], read_account)
}

impl Store {
    /// The accounts of the server whose admin's store this is.
    pub fn accounts(&self) -> Result<Accounts> {
        if self.is_shared() {
            return Ok(Accounts { database: Arc::clone(&self.database) });
        }
        let database = Database::open(&self.home.join(FILE), MIGRATIONS)?;
        Ok(Accounts { database: Arc::new(database) })
    }
}

impl Accounts {
    async fn read<T: Send + 'static>(&self, work: impl Fn(&Connection) -> SqlResult<T> + Send + 'static) -> Result<T> {
        self.database.run_inline(READ, work).await
    }

    /// Runs `work`, which counts the rows that it changes. Returns whether there were any.
    async fn change(
        &self,
        access: Access,
        work: impl Fn(&Connection) -> SqlResult<u64> + Send + 'static,
    ) -> Result<bool> {
        let changed = self.database.run(access, work).await?;
        Ok(changed > 0)
    }

    pub async fn all(&self) -> Result<Vec<Account>> {
        self.read(|connection| connection.all("SELECT * FROM users ORDER BY id", &[], read_account)).await
    }

    pub async fn get(&self, id: u64) -> Result<Option<Account>> {
        self.read(move |connection| find_account(connection, id)).await
    }

    pub async fn named(&self, name: &str) -> Result<Option<Account>> {
        let folded = terms::fold(name);
        let sql = "SELECT * FROM users WHERE folded_name = ?";
        self.read(move |connection| connection.row(sql, params![folded], read_account)).await
    }

    /// The new user's id, or `None` if the name is taken.
    pub async fn add(&self, name: &str, password: String, server_keys: bool, most: Allowance) -> Result<Option<u64>> {
        let sql = "INSERT INTO users (name, folded_name, password, server_keys, most_cost, most_tokens, created)
                   VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id";
        let folded = terms::fold(name);
        let name = name.to_owned();
        let tokens = most.tokens.map(signed);
        let add = move |connection: &Connection| {
            let values = params![name, folded, password, server_keys, most.cost, tokens, now()];
            connection.row(sql, values, |row| row.unsigned(0))
        };
        self.database.run(ONCE, add).await
    }

    /// Changes a user in one transaction. False if there is no such user, or the new name is taken.
    pub async fn update(&self, id: u64, change: impl Fn(&mut Account) + Send + 'static) -> Result<bool> {
        let update = move |connection: &Connection| {
            connection.advisory_lock("users")?;
            let Some(mut user) = find_account(connection, id)? else { return Ok(0) };
            change(&mut user);

            let sql = "UPDATE users SET (name, folded_name, password, disabled, server_keys, most_cost, most_tokens)
                       = (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                       WHERE id = ?8 AND NOT EXISTS (SELECT 1 FROM users WHERE folded_name = ?2 AND id != ?8)";
            let Account { name, password, disabled, server_keys, allowance, .. } = user;
            let folded = terms::fold(&name);
            let tokens = allowance.tokens.map(signed);
            connection.execute(
                sql,
                params![name, folded, password, disabled, server_keys, allowance.cost, tokens, signed(id)],
            )
        };
        self.change(SYNCED, update).await
    }

    pub async fn remove(&self, id: u64) -> Result<bool> {
        let sql = "DELETE FROM users WHERE id = ?";
        self.change(SYNCED, move |connection| connection.execute(sql, params![signed(id)])).await
    }

    /// Notes whether the server drives `run`, so that it can resume the run after a restart.
    pub async fn mark_driven(&self, user: u64, run: &str, is_driven: bool) -> Result<bool> {
        let run = run.to_owned();
        if is_driven {
            let sql = "INSERT INTO driven SELECT id, ?2 FROM users WHERE id = ?1 ON CONFLICT DO NOTHING";
            self.change(SYNCED, move |connection| connection.execute(sql, params![signed(user), run])).await
        } else {
            let sql = r#"DELETE FROM driven WHERE "user" = ? AND run = ?"#;
            self.change(UNSYNCED, move |connection| connection.execute(sql, params![signed(user), run])).await
        }
    }

    pub async fn driven(&self, user: u64) -> Result<Vec<String>> {
        let sql = r#"SELECT run FROM driven WHERE "user" = ?"#;
        self.read(move |connection| connection.all(sql, params![signed(user)], |row| row.get(0))).await
    }

    pub async fn is_registration_open(&self) -> Result<bool> {
        let is_open: Option<bool> =
            self.read(|connection| connection.value("SELECT registration FROM options", &[])).await?;
        Ok(is_open.unwrap_or_default())
    }

    pub async fn open_registration(&self, is_open: bool) -> Result<bool> {
        let sql = "UPDATE options SET registration = ?";
        self.change(SYNCED, move |connection| connection.execute(sql, params![is_open])).await
    }
}
