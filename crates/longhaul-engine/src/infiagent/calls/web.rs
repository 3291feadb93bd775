//! The tools that search and fetch.

use serde_json::json;

use super::Translator;
use crate::infiagent::extras::{SAVE_AS, WITHOUT_IMAGES};

const PAPERS_A_PAGE: u64 = 10;

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("web_search", |call| {
        Ok((
            "web_search",
            json!({"query": call.get("query"), "count": call.given.number("max_results"), SAVE_AS: call.path("save_path")}),
        ))
    }),
    ("arxiv_search", |call| {
        let sort = match call.given.text("sort_by") {
            Some("submittedDate") => Some("published"),
            Some("lastUpdatedDate") => Some("updated"),
            _ => None,
        };
        let arguments = json!({
            "query": call.get("query"),
            "index": "arxiv",
            "count": call.given.number("max_results").unwrap_or(PAPERS_A_PAGE),
            "sort": sort,
            "ascending": call.given.text("sort_order") == Some("ascending"),
            SAVE_AS: call.path("save_path"),
        });
        Ok(("search_papers", arguments))
    }),
    ("google_scholar_search", |call| {
        let arguments = json!({
            "query": call.get("query"),
            "index": "crossref",
            "count": call.given.number("pages").unwrap_or(1).saturating_mul(PAPERS_A_PAGE),
            "from_year": call.given.number("year_low"),
            "to_year": call.given.number("year_high"),
            SAVE_AS: call.path("save_path"),
        });
        Ok(("search_papers", arguments))
    }),
    ("crawl_page", |call| {
        let plain = (!call.given.is("download_images")).then_some(true);
        Ok(("fetch_page", json!({"url": call.get("url"), SAVE_AS: call.path("save_path"), WITHOUT_IMAGES: plain})))
    }),
    ("file_download", |call| Ok(("download", json!({"url": call.get("url"), "path": call.path("save_path")})))),
];
