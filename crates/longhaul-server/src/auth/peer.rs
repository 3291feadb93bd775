//! Where a request comes from, even behind a proxy.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use aide::OperationInput;
use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::guard::{came_by_https, header_text};

pub(crate) struct Peer {
    /// The key under which the client is throttled.
    pub(crate) address: String,
    /// Whether the client reached the proxy by HTTPS.
    pub(crate) is_secure: bool,
}

impl OperationInput for Peer {}

impl FromRequestParts<Arc<App>> for Peer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> ApiResult<Self> {
        let mut ip = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_canonical());
        // Only a proxy on this machine is trusted to name the client.
        let is_proxy = !app.options.public_urls.is_empty() && ip.is_some_and(|ip| ip.is_loopback());
        if is_proxy && let Some(forwarded) = forwarded_ip(&parts.headers) {
            ip = Some(forwarded);
        }

        let address = match ip {
            // One customer has a whole /64, so all of it counts as one address.
            Some(IpAddr::V6(ip)) => format!("{:x?}", &ip.segments()[..4]),
            other => format!("{other:?}"),
        };
        let is_secure = came_by_https(&app.options, &parts.headers);
        Ok(Self { address, is_secure })
    }
}

/// The last entry of `X-Forwarded-For`, which the proxy added. The client could have made up the others.
fn forwarded_ip(headers: &HeaderMap) -> Option<IpAddr> {
    let entries = header_text(headers, "x-forwarded-for")?;
    let last = entries.rsplit(',').next()?;
    last.trim().parse().ok()
}
