//! Serves the console's files and the Swagger UI, which are embedded in the binary.

use aide::swagger::Swagger;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use rust_embed::Embed;

use crate::auth::Caller;
use crate::error::{ApiError, ApiResult};
use crate::guard::header_text;

/// Swagger UI comes as one page with its script and style inline. Allowing those is safe, because it
/// shows only text that the server wrote.
const DOCS_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
                           img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'";

/// How much of a file's hash its ETag has.
const ETAG_DIGITS: usize = 16;

/// A debug build reads these from the folder, so that a change needs no build.
#[derive(Embed)]
#[folder = "console"]
struct Console;

pub(crate) async fn index(headers: HeaderMap) -> ApiResult<Response> {
    file(Path("index.html".to_owned()), headers).await
}

pub(crate) async fn file(Path(path): Path<String>, headers: HeaderMap) -> ApiResult<Response> {
    let file = Console::get(&path).ok_or_else(|| ApiError::not_found("The console has no such file."))?;
    let hash = blake3::Hash::from(file.metadata.sha256_hash()).to_hex();
    let tag = format!("\"{}\"", &hash[..ETAG_DIGITS]);
    let is_cached = header_text(&headers, "if-none-match").is_some_and(|known| known.contains(&tag));
    let caching = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".to_owned())];
    if is_cached {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    let content_type = format!("{}; charset=utf-8", file.metadata.mimetype());
    Ok((caching, [(header::CONTENT_TYPE, content_type)], file.data).into_response())
}

pub(crate) async fn docs(caller: ApiResult<Caller>, headers: HeaderMap) -> ApiResult<Response> {
    if let Err(error) = caller {
        // A browser is sent to the console, where it can log in.
        let is_browser = header_text(&headers, "accept").is_some_and(|accept| accept.starts_with("text/html"));
        if is_browser {
            return Ok(Redirect::to("/").into_response());
        }
        return Err(error);
    }

    let page = Swagger::new("/docs/openapi.json").with_title("Longhaul API").html();
    Ok(([(header::CONTENT_SECURITY_POLICY, DOCS_POLICY)], Html(page)).into_response())
}
