//! The console's files and the API's browser, all from within the binary.

use aide::swagger::Swagger;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use rust_embed::Embed;

use crate::auth::Caller;
use crate::error::{Outcome, Problem};
use crate::guard::text;

/// Swagger UI comes as one page with its script and style inline. It shows only the server's own words.
const DOCS_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
                           img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'";

/// A debug build reads these from the folder, so that a change needs no build.
#[derive(Embed)]
#[folder = "console"]
struct Console;

pub(crate) async fn index(headers: HeaderMap) -> Outcome<Response> {
    file(Path("index.html".to_owned()), headers).await
}

pub(crate) async fn file(Path(path): Path<String>, headers: HeaderMap) -> Outcome<Response> {
    let file = Console::get(&path).ok_or_else(|| Problem::not_found("The console has no such file."))?;
    let tag = format!("\"{}\"", &blake3::Hash::from(file.metadata.sha256_hash()).to_hex()[..16]);
    let is_cached = text(&headers, "if-none-match").is_some_and(|known| known.contains(&tag));
    let caching = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".to_owned())];
    if is_cached {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    Ok((caching, [(header::CONTENT_TYPE, format!("{}; charset=utf-8", file.metadata.mimetype()))], file.data)
        .into_response())
}

pub(crate) async fn docs(caller: Outcome<Caller>, headers: HeaderMap) -> Outcome<Response> {
    if caller.is_err() && text(&headers, "accept").is_some_and(|accept| accept.starts_with("text/html")) {
        return Ok(Redirect::to("/").into_response());
    }
    caller?;
    let page = Swagger::new("/docs/openapi.json").with_title("Longhaul API").html();
    Ok(([(header::CONTENT_SECURITY_POLICY, DOCS_POLICY)], Html(page)).into_response())
}
