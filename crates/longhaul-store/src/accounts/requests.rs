//! The idempotency keys of recent requests, so that one that is sent twice is carried out once.

use super::{Accounts, now};
use crate::Result;
use crate::database::{Connection, ONCE, SYNCED, params, signed};

/// How long a request's key is remembered.
const REQUEST_SECONDS: i64 = 7 * 24 * 60 * 60;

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

impl Accounts {
    /// Of all the processes that claim one key of a user, one is granted it.
    pub async fn claim_request(&self, user: u64, key_hash: &str, fingerprint: &str) -> Result<RequestClaim> {
        let key_hash = key_hash.to_owned();
        let fingerprint = fingerprint.to_owned();
        let claim = move |connection: &Connection| {
            connection.execute("DELETE FROM requests WHERE created < ?", params![now() - REQUEST_SECONDS])?;
            let insert = "INSERT INTO requests VALUES (?, ?, ?, false, ?) ON CONFLICT DO NOTHING";
            if connection.execute(insert, params![signed(user), key_hash, fingerprint, now()])? > 0 {
                return Ok(RequestClaim::Granted);
            }

            let select = r#"SELECT fingerprint, done FROM requests WHERE "user" = ? AND key_hash = ?"#;
            let earlier = connection.row(select, params![signed(user), key_hash], |row| {
                Ok((row.get::<String>("fingerprint")?, row.get::<bool>("done")?))
            })?;
            // A claim that was released just now is granted at the next try.
            let Some((earlier_fingerprint, is_done)) = earlier else { return Ok(RequestClaim::Pending) };
            if earlier_fingerprint != fingerprint {
                Ok(RequestClaim::Mismatch)
            } else if is_done {
                Ok(RequestClaim::Done)
            } else {
                Ok(RequestClaim::Pending)
            }
        };
        self.database.run(ONCE, claim).await
    }

    pub async fn finish_request(&self, user: u64, key_hash: &str) -> Result<bool> {
        let sql = r#"UPDATE requests SET done = true WHERE "user" = ? AND key_hash = ?"#;
        let key_hash = key_hash.to_owned();
        self.change(SYNCED, move |connection| connection.execute(sql, params![signed(user), key_hash])).await
    }

    /// Frees the key of a request that has failed.
    pub async fn release_request(&self, user: u64, key_hash: &str) -> Result<bool> {
        let sql = r#"DELETE FROM requests WHERE "user" = ? AND key_hash = ? AND NOT done"#;
        let key_hash = key_hash.to_owned();
        self.change(SYNCED, move |connection| connection.execute(sql, params![signed(user), key_hash])).await
    }
}
