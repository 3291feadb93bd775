//! Paging, which every route that returns a list uses.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{ApiError, ApiResult, JsonResult};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 500;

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
    pub(crate) fn limit(&self) -> ApiResult<usize> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(ApiError::bad_request(format!("`limit` is from 1 to {MAX_LIMIT}.")));
        }
        Ok(limit)
    }

    /// The cursor as a number, whose meaning is up to the route.
    pub(crate) fn position(&self) -> ApiResult<Option<u32>> {
        let position = self.cursor.as_deref().map(str::parse).transpose();
        position.map_err(|_| ApiError::bad_request("`cursor` is the `next` of the page before."))
    }

    /// The cursor as the number of items to skip.
    pub(crate) fn offset(&self) -> ApiResult<usize> {
        Ok(self.position()?.unwrap_or_default() as usize)
    }

    /// Cuts the requested page out of a whole list.
    pub(crate) fn page_of<T>(&self, all: impl IntoIterator<Item = T>) -> JsonResult<Page<T>> {
        let offset = self.offset()?;
        let limit = self.limit()?;
        let mut rest = all.into_iter().skip(offset);
        let items = rest.by_ref().take(limit).collect();
        let has_more = rest.next().is_some();
        let next = if has_more { Some((offset + limit).to_string()) } else { None };
        Ok(Json(Page { items, next }))
    }
}
