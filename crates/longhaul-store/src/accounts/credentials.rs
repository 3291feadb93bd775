//! Users' logins and API tokens. Only their hashes are stored.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Account, Accounts, from_seconds, now, read_account};
use crate::Result;
use crate::database::{Connection, ONCE, Row, SYNCED, SqlResult, UNSYNCED, params, signed};

/// A login that has not been used for this long has ended.
const LOGIN_SECONDS: i64 = 30 * 24 * 60 * 60;
/// `last_used` is updated at most this often, so that most requests write nothing.
const LAST_USED_SECONDS: i64 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CredentialKind {
    Login,
    Token,
}

impl CredentialKind {
    fn name(self) -> &'static str {
        match self {
            Self::Login => "login",
            Self::Token => "token",
        }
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

fn read_credential(row: &Row) -> SqlResult<Credential> {
    Ok(Credential {
        id: row.unsigned("id")?,
        name: row.get("name")?,
        created: from_seconds(row.get("created")?),
        last_used: row.get::<Option<i64>>("last_used")?.map(from_seconds),
    })
}

impl Accounts {
    pub async fn add_credential(&self, user: u64, kind: CredentialKind, hash: String, name: &str) -> Result<u64> {
        let name = name.to_owned();
        let add = move |connection: &Connection| {
            let ended = "DELETE FROM credentials WHERE kind = 'login' AND coalesce(last_used, created) < ?";
            connection.execute(ended, params![now() - LOGIN_SECONDS])?;
            let sql =
                r#"INSERT INTO credentials ("user", kind, hash, name, created) VALUES (?, ?, ?, ?, ?) RETURNING id"#;
            connection.row(sql, params![signed(user), kind.name(), hash, name, now()], |row| row.unsigned(0))
        };
        let id = self.database.run(ONCE, add).await?;
        Ok(id.unwrap_or_default())
    }

    /// The user whose credential has this hash, unless that user is disabled or the login has ended.
    pub async fn holder(&self, kind: CredentialKind, hash: &str) -> Result<Option<Account>> {
        let sql = r#"SELECT users.*, coalesce(last_used, 0) < ? AS is_due
                     FROM credentials JOIN users ON "user" = users.id WHERE kind = ? AND hash = ? AND NOT disabled
                     AND (kind = 'token' OR coalesce(last_used, credentials.created) >= ?)"#;
        let sought = hash.to_owned();
        let find = move |connection: &Connection| {
            let values = params![now() - LAST_USED_SECONDS, kind.name(), sought, now() - LOGIN_SECONDS];
            connection.row(sql, values, |row| Ok((read_account(row)?, row.get::<bool>("is_due")?)))
        };
        let Some((user, is_due)) = self.read(find).await? else { return Ok(None) };

        if is_due {
            let sql = "UPDATE credentials SET last_used = ? WHERE hash = ?";
            let hash = hash.to_owned();
            // A full disk must not lock people out.
            let _ = self.change(UNSYNCED, move |connection| connection.execute(sql, params![now(), hash])).await;
        }
        Ok(Some(user))
    }

    pub async fn tokens(&self, user: u64) -> Result<Vec<Credential>> {
        let sql = r#"SELECT * FROM credentials WHERE "user" = ? AND kind = 'token' ORDER BY id"#;
        self.read(move |connection| connection.all(sql, params![signed(user)], read_credential)).await
    }

    pub async fn revoke_token(&self, user: u64, id: u64) -> Result<bool> {
        let sql = r#"DELETE FROM credentials WHERE "user" = ? AND id = ? AND kind = 'token'"#;
        self.change(SYNCED, move |connection| connection.execute(sql, params![signed(user), signed(id)])).await
    }

    pub async fn revoke_tokens(&self, user: u64) -> Result<bool> {
        let sql = r#"DELETE FROM credentials WHERE "user" = ? AND kind = 'token'"#;
        self.change(SYNCED, move |connection| connection.execute(sql, params![signed(user)])).await
    }

    pub async fn end_login(&self, hash: &str) -> Result<bool> {
        let sql = "DELETE FROM credentials WHERE hash = ? AND kind = 'login'";
        let hash = hash.to_owned();
        self.change(SYNCED, move |connection| connection.execute(sql, params![hash])).await
    }

    /// Ends all of a user's logins but the one with the hash `kept`.
    pub async fn end_logins(&self, user: u64, kept: &str) -> Result<bool> {
        let sql = r#"DELETE FROM credentials WHERE "user" = ? AND kind = 'login' AND hash != ?"#;
        let kept = kept.to_owned();
        self.change(SYNCED, move |connection| connection.execute(sql, params![signed(user), kept])).await
    }

    pub async fn revoke_all(&self, user: u64) -> Result<bool> {
        let sql = r#"DELETE FROM credentials WHERE "user" = ?"#;
        self.change(SYNCED, move |connection| connection.execute(sql, params![signed(user)])).await
    }
}
