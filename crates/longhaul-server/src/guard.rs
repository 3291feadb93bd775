//! What every request passes through: the checks of Host and Origin, one error shape, and the protective headers.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use url::{Host, Url};

use crate::Options;
use crate::app::App;
use crate::error::{ApiError, ApiResult};

const POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; \
                      frame-ancestors 'none'; form-action 'self'";
/// How much of one of axum's own error messages is read.
const MAX_REJECTION_BYTES: usize = 4096;

pub(crate) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let start = Instant::now();
    let mut response = match check_and_run(&app.options, request, next).await {
        Ok(response) => response,
        Err(error) => {
            let home = app.options.home.to_string_lossy();
            error.with_server_fault_status(&home).replace_in_message(&home, "LONGHAUL_HOME").render()
        }
    };
    add_security_headers(response.headers_mut());
    app.metrics.record_response(response.status(), start.elapsed());
    response
}

async fn check_and_run(options: &Options, request: Request, next: Next) -> ApiResult<Response> {
    let own_url = check_host(options, request.headers())?;
    check_origin(options, &own_url, &request)?;

    // In a task of its own, a request is carried out whole even if its client leaves, and a panic is only an error.
    let response = tokio::spawn(next.run(request)).await.map_err(ApiError::internal)?;
    if response.status() >= StatusCode::BAD_REQUEST {
        return Err(error_of(response).await);
    }
    Ok(response)
}

/// Adds those that the route has not set itself.
fn add_security_headers(headers: &mut HeaderMap) {
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    for (name, value) in defaults {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
}

/// The error that a route attached to `response`, or else axum's own error in plainer words.
async fn error_of(mut response: Response) -> ApiError {
    if let Some(error) = response.extensions_mut().remove::<ApiError>() {
        return error;
    }
    match response.status() {
        StatusCode::NOT_FOUND => ApiError::not_found("There is no such route. /docs lists them."),
        status @ StatusCode::METHOD_NOT_ALLOWED => ApiError::new(status, "This route does not take that method."),
        StatusCode::PAYLOAD_TOO_LARGE => ApiError::too_large("A JSON body is at most 2 MB, and a file at most 64 MB."),
        status if status.is_client_error() => {
            let body = axum::body::to_bytes(response.into_body(), MAX_REJECTION_BYTES).await.unwrap_or_default();
            let message = String::from_utf8_lossy(&body)
                .replace("Failed to deserialize the JSON body into the target type", "In the body")
                .replace("Failed to deserialize query string", "In the query");
            if message.is_empty() {
                return ApiError::bad_request("The request is not valid.");
            }
            ApiError::bad_request(message)
        }
        status => ApiError::internal(format!("A route answered {status}.")),
    }
}

pub(crate) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Refuses a `Host` that is not the server's own. Returns the address that the request was sent to.
fn check_host(options: &Options, headers: &HeaderMap) -> ApiResult<Url> {
    if let Some(host) = header_text(headers, "host")
        && let Ok(url) = Url::parse(&format!("http://{host}"))
        && is_own_host(options, &url)
    {
        return Ok(url);
    }
    Err(ApiError::forbidden("The server does not know this host name as its own. Start it with --public-url."))
}

/// Another site can make its own name resolve to this server (DNS rebinding). It cannot do so with an IP address, nor
/// with one of these names.
fn is_own_host(options: &Options, url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            name == "localhost"
                || name == options.host
                || options.public_urls.iter().any(|public| public.host_str() == Some(name))
        }
        Some(Host::Ipv4(_) | Host::Ipv6(_)) => true,
        None => false,
    }
}

/// Refuses a request that another site's page has made.
fn check_origin(options: &Options, own_url: &Url, request: &Request) -> ApiResult<()> {
    let headers = request.headers();
    // A page at another port of this host gets the cookie sent along, and sends no Origin for an image or a frame.
    let is_foreign_fetch = matches!(header_text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"))
        && request.uri().path().starts_with("/api/");
    let has_foreign_origin = headers.get(header::ORIGIN).is_some_and(|origin| !is_own_origin(options, own_url, origin));
    if is_foreign_fetch || has_foreign_origin {
        return Err(ApiError::forbidden(
            "Requests from other sites' pages are refused. Behind a proxy, start the server with --public-url.",
        ));
    }
    Ok(())
}

fn is_own_origin(options: &Options, own_url: &Url, value: &HeaderValue) -> bool {
    let Ok(text) = value.to_str() else { return false };
    let Ok(url) = Url::parse(text) else { return false };
    let origin = url.origin();
    if options.public_urls.iter().any(|public| public.origin() == origin) {
        return true;
    }
    // Anyone on the way can forge a page of the same name without TLS.
    own_url.origin() == origin && !is_https_only(options, own_url)
}

/// Whether the client has sent this request by HTTPS, which only a proxy can have taken.
pub(crate) fn came_by_https(options: &Options, headers: &HeaderMap) -> bool {
    match header_text(headers, "origin") {
        Some(origin) => origin.starts_with("https:"),
        None => check_host(options, headers).is_ok_and(|own_url| is_https_only(options, &own_url)),
    }
}

/// Whether `own_url` stands for public URLs, and all of those have HTTPS. A proxy may leave the port out of `Host`.
fn is_https_only(options: &Options, own_url: &Url) -> bool {
    let mut schemes = Vec::new();
    for public in &options.public_urls {
        let is_same_port = own_url.port().is_none() || own_url.port() == public.port_or_known_default();
        if is_same_port && own_url.host_str() == public.host_str() {
            schemes.push(public.scheme());
        }
    }
    schemes.contains(&"https") && !schemes.contains(&"http")
}
