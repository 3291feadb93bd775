//! Every list comes in pages.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Outcome, Problem, Reply};

const DEFAULT_LIMIT: usize = 100;
const MOST_LIMIT: usize = 500;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// Defaults to 100.
    #[schemars(range(min = 1, max = 500))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    /// `null` on the last page.
    pub(crate) next: Option<String>,
}

impl Paging {
    pub(crate) fn limit(&self) -> Outcome<usize> {
        let limit = Some(self.limit.unwrap_or(DEFAULT_LIMIT)).filter(|limit| (1..=MOST_LIMIT).contains(limit));
        limit.ok_or_else(|| Problem::bad_request(format!("`limit` is from 1 to {MOST_LIMIT}.")))
    }

    pub(crate) fn position(&self) -> Outcome<Option<u32>> {
        let position = self.cursor.as_deref().map(str::parse).transpose();
        position.map_err(|_| Problem::bad_request("`cursor` is the `next` of the page before."))
    }

    /// The page of a list that is at hand.
    pub(crate) fn of<T>(&self, all: impl IntoIterator<Item = T>) -> Reply<Page<T>> {
        let (start, limit) = (self.position()?.unwrap_or_default() as usize, self.limit()?);
        let mut rest = all.into_iter().skip(start);
        let items = rest.by_ref().take(limit).collect();
        Ok(Json(Page { items, next: rest.next().map(|_| (start + limit).to_string()) }))
    }
}
