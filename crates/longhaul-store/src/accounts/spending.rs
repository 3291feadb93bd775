//! What each user may spend in a month, and has spent.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Accounts;
use crate::Result;
use crate::database::{Access, Row, SqlResult, params, signed};

/// The most for one charge, so that a provider's absurd count cannot make the month's sum overflow.
const MAX_TOKENS_CHARGED: u64 = u32::MAX as u64;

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

fn this_month() -> String {
    Timestamp::now().strftime("%Y-%m").to_string()
}

fn read_spent(row: &Row) -> SqlResult<Spent> {
    Ok(Spent { cost: row.get(0)?, tokens: row.unsigned(1)? })
}

impl Accounts {
    pub async fn spent(&self, user: u64) -> Result<Spent> {
        let sql = r#"SELECT cost, tokens FROM spending WHERE "user" = ? AND month = ?"#;
        let spent =
            self.read(move |connection| connection.row(sql, params![signed(user), this_month()], read_spent)).await?;
        Ok(spent.unwrap_or_default())
    }

    pub async fn charge(&self, user: u64, Spent { cost, tokens }: Spent) -> Result<bool> {
        let sql = r#"INSERT INTO spending SELECT id, ?2, ?3, ?4 FROM users WHERE id = ?1 ON CONFLICT ("user", month)
                     DO UPDATE SET (cost, tokens) = (spending.cost + excluded.cost, spending.tokens + excluded.tokens)"#;
        let access = Access::Write { synced: false, repeatable: false };
        let tokens = signed(tokens.min(MAX_TOKENS_CHARGED));
        self.change(access, move |connection| {
            connection.execute(sql, params![signed(user), this_month(), cost, tokens])
        })
        .await
    }
}
