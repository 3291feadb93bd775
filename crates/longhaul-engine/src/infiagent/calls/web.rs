//! Translates the tools that search and fetch.

use serde_json::json;

use super::{Call, Translation, Translator};
use crate::infiagent::extras::{SAVE_AS, WITHOUT_IMAGES};

const PAPERS_PER_PAGE: u64 = 10;

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("web_search", search_web),
    ("arxiv_search", search_arxiv),
    ("google_scholar_search", search_scholar),
    ("crawl_page", fetch_page),
    ("file_download", |call| Ok(("download", json!({"url": call.get("url"), "path": call.path("save_path")})))),
];

fn search_web(call: &Call<'_>) -> Translation {
    let arguments = json!({
        "query": call.get("query"),
        "count": call.given.number("max_results"),
        SAVE_AS: call.path("save_path"),
    });
    Ok(("web_search", arguments))
}

fn search_arxiv(call: &Call<'_>) -> Translation {
    let sort = match call.given.text("sort_by") {
        Some("submittedDate") => Some("published"),
        Some("lastUpdatedDate") => Some("updated"),
        _ => None,
    };
    let arguments = json!({
        "query": call.get("query"),
        "index": "arxiv",
        "count": call.given.number("max_results").unwrap_or(PAPERS_PER_PAGE),
        "sort": sort,
        "ascending": call.given.text("sort_order") == Some("ascending"),
        SAVE_AS: call.path("save_path"),
    });
    Ok(("search_papers", arguments))
}

/// Crossref stands in for Google Scholar, which has no API.
fn search_scholar(call: &Call<'_>) -> Translation {
    let arguments = json!({
        "query": call.get("query"),
        "index": "crossref",
        "count": call.given.number("pages").unwrap_or(1).saturating_mul(PAPERS_PER_PAGE),
        "from_year": call.given.number("year_low"),
        "to_year": call.given.number("year_high"),
        SAVE_AS: call.path("save_path"),
    });
    Ok(("search_papers", arguments))
}

fn fetch_page(call: &Call<'_>) -> Translation {
    let mut arguments = json!({"url": call.get("url"), SAVE_AS: call.path("save_path")});
    if !call.given.is_true("download_images") {
        arguments[WITHOUT_IMAGES] = json!(true);
    }
    Ok(("fetch_page", arguments))
}
