//! What every request passes through: the checks of Host and Origin, one error shape, and the protective headers.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use url::{Host, Url};

use crate::Options;
use crate::app::App;
use crate::error::{Outcome, Problem};

const POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; \
                      frame-ancestors 'none'; form-action 'self'";
const MOST_REJECTION_BYTES: usize = 4096;

pub(crate) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let start = Instant::now();
    // In a task of its own, a request is carried out whole even if its client leaves, and a panic is only an error.
    let answer = async {
        check(&app.options, &request)?;
        let response = tokio::spawn(next.run(request)).await.map_err(Problem::internal)?;
        if response.status().as_u16() < 400 { Ok(response) } else { Err(problem_in(response).await) }
    };
    let mut response = answer.await.unwrap_or_else(|problem: Problem| {
        let home = app.options.home.to_string_lossy();
        let mut problem = problem.owning_up(&home);
        problem.message = problem.message.replace(&*home, "LONGHAUL_HOME");
        problem.render()
    });
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    app.metrics.answered(response.status(), start.elapsed());
    response
}

async fn problem_in(mut response: Response) -> Problem {
    if let Some(problem) = response.extensions_mut().remove() {
        return problem;
    }
    match response.status() {
        StatusCode::NOT_FOUND => Problem::not_found("There is no such route. /docs lists them."),
        status @ StatusCode::METHOD_NOT_ALLOWED => Problem::new(status, "This route does not take that method."),
        StatusCode::PAYLOAD_TOO_LARGE => Problem::too_large("A JSON body is at most 2 MB, and a file at most 64 MB."),
        status if status.is_client_error() => {
            let said = axum::body::to_bytes(response.into_body(), MOST_REJECTION_BYTES).await.unwrap_or_default();
            let said = String::from_utf8_lossy(&said)
                .replace("Failed to deserialize the JSON body into the target type", "In the body")
                .replace("Failed to deserialize query string", "In the query");
            Problem::bad_request(if said.is_empty() { "The request is not valid.".to_owned() } else { said })
        }
        status => Problem::internal(format!("A route answered {status}.")),
    }
}

pub(crate) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn check(options: &Options, request: &Request) -> Outcome<()> {
    let headers = request.headers();
    let own = text(headers, "host").and_then(|host| Url::parse(&format!("http://{host}")).ok());
    // A stranger's page can get its own name to point here, but not an address, nor one of these names.
    let is_known = |own: &Url| match own.host() {
        Some(Host::Domain(name)) => {
            ["localhost", &options.host].contains(&name)
                || options.public_urls.iter().any(|url| url.host_str() == Some(name))
        }
        other => other.is_some(),
    };
    let own = own.filter(is_known).ok_or_else(|| {
        Problem::forbidden("The server does not know this host name as its own. Start it with --public-url.")
    })?;
    let is_own = |origin: &HeaderValue| {
        let origin = origin.to_str().ok().and_then(|origin| Url::parse(origin).ok());
        origin.is_some_and(|origin| {
            [&own].into_iter().chain(&options.public_urls).any(|url| url.origin() == origin.origin())
        })
    };
    // A page at another port of this host gets the cookie sent along, and sends no Origin for an image or a frame.
    let is_foreign = matches!(text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"))
        && request.uri().path().starts_with("/api/");
    if is_foreign || !headers.get(header::ORIGIN).is_none_or(is_own) {
        return Err(Problem::forbidden(
            "Requests from other sites' pages are refused. Behind a proxy, start the server with --public-url.",
        ));
    }
    Ok(())
}
