//! Requests, under the address rule and the limits of size and time.

use std::time::Duration;

use longhaul_core::settings::{Span, Web};
use longhaul_core::text;
use reqwest::header::LOCATION;
use reqwest::{Client, ClientBuilder, Response};
use url::Url;

use super::address;
use crate::Failure;

const MOST_REDIRECTS: usize = 10;

pub(crate) fn client(url: &Url, patience: Duration, is_local: bool) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("Mozilla/5.0 (compatible; longhaul/", env!("CARGO_PKG_VERSION"), ")"))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(patience);
    let builder = if is_local { builder.no_proxy() } else { builder };
    // Loading the system's certificates takes longer than a local request.
    if is_local && url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

pub(super) fn failure(error: reqwest::Error) -> Failure {
    let host = error.url().and_then(Url::host_str).unwrap_or("The server").to_owned();
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    Failure(format!("{host} failed: {}.", Vec::from_iter(causes.map(ToString::to_string)).join(": ")))
}

/// Follows redirects, and checks every address on the way. A host that is `allowed` without a question cannot pass
/// the request on to one that is not.
pub(super) async fn get(web: &Web, allowed: &[String], mut url: Url) -> Result<Response, Failure> {
    let is_allowed = |url: &Url| {
        address::is_listed(allowed, url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
    };
    let was_unasked = is_allowed(&url);
    for _ in 0..=MOST_REDIRECTS {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let addresses = address::resolve(web, host, port).await?;
        let is_local = addresses.iter().any(|address| !address::is_public(address.ip()));
        let client = client(&url, web.timeout.0, is_local)
            .read_timeout(web.timeout.0)
            .resolve_to_addrs(host, &addresses)
            .build();
        let response = client.map_err(failure)?.get(url.clone()).send().await.map_err(failure)?;
        let next = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        let Some(next) = next else { return succeeded(response).await };
        let next = url
            .join(&String::from_utf8_lossy(next.as_bytes()))
            .map_err(|error| Failure(format!("{url} redirects to no valid address: {error}.")))?;
        url = address::parse(next.as_str())?;
        if was_unasked && !is_allowed(&url) {
            return Err(Failure(format!(
                "It redirects to {url}, whose host needs its own approval. Ask for that address if you want it."
            )));
        }
    }
    Err(Failure(format!("{url} redirects more than {MOST_REDIRECTS} times.")))
}

pub(super) async fn succeeded(mut response: Response) -> Result<Response, Failure> {
    let (status, host) = (response.status(), response.url().host_str().unwrap_or_default().to_owned());
    if status.is_success() {
        return Ok(response);
    }
    let said = text::brief(&text::decode(&response.chunk().await.ok().flatten().unwrap_or_default()).0, 200);
    Err(Failure(
        format!("{host} answered {status}. {}", if said.starts_with('<') { "" } else { &said }).trim_end().to_owned(),
    ))
}

/// Gives the body to `take` piece by piece, unless it is longer than `most` bytes, in which case `advice` says what to do.
pub(super) async fn drain(
    mut response: Response,
    most: u64,
    advice: &str,
    mut take: impl FnMut(&[u8]) -> std::io::Result<()>,
) -> Result<(), Failure> {
    let (too_long, mut received) = (|| Failure(format!("Not done: it is over {most} bytes. {advice}")), 0);
    if response.content_length().is_some_and(|length| length > most) {
        return Err(too_long());
    }
    while let Some(piece) = response.chunk().await.map_err(failure)? {
        received += piece.len() as u64;
        if received > most {
            return Err(too_long());
        }
        take(&piece).map_err(|error| Failure(format!("It could not be stored: {error}.")))?;
    }
    Ok(())
}

pub(super) async fn body(response: Response) -> Result<Vec<u8>, Failure> {
    const MOST_BYTES: u64 = 32_000_000;
    let mut bytes = Vec::new();
    drain(response, MOST_BYTES, "Use download.", |piece| std::io::Write::write_all(&mut bytes, piece))
        .await
        .map(|()| bytes)
}

pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    tokio::time::timeout(limit, work)
        .await
        .unwrap_or_else(|_| Err(Failure(format!("It was not finished after {} (web.timeout).", Span(limit)))))
}
