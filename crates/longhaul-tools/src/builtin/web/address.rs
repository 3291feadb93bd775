//! Which addresses an agent may reach: the public internet, and what the user has listed.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use longhaul_core::settings::Web;
use url::{Host, Url};

use crate::Failure;

/// False for this machine, private and link-local networks, cloud metadata, and whatever is not one public host.
///
/// 198.18.0.0/15 counts as public: proxies that take over a machine's DNS give every public name an address there.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [168, 63, 129, 16]
        ),
        IpAddr::V6(address) => match address.segments() {
            // These carry an IPv4 address: mapped, through NAT64, and 6to4.
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
            }
            // Teredo tunnels.
            [0x2001, 0, ..] => false,
            // Only 2000::/3 is assigned to public hosts.
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}

/// Whether `list` has `*`, the host, a domain above it, or the host with this port.
pub fn is_listed(list: &[String], host: &str, port: u16) -> bool {
    let host = host.trim_end_matches('.').to_lowercase();
    let is_name = matches!(Host::parse(&host), Ok(Host::Domain(_)));
    list.iter().map(|entry| entry.trim().to_lowercase()).any(|entry| {
        let entry = entry.rsplit("://").next().unwrap_or_default().trim_end_matches('/').trim_start_matches("*.");
        entry == "*"
            || entry == host
            || entry == format!("{host}:{port}")
            || (is_name && host.ends_with(&format!(".{entry}")))
    })
}

/// [`is_listed`] for the host and port of `url`.
pub(super) fn is_url_listed(list: &[String], url: &Url) -> bool {
    is_listed(list, url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// Parses a web address from a model, which may have left out the scheme.
pub(super) fn parse(given: &str) -> Result<Url, Failure> {
    let given = given.trim();
    let with_scheme = if given.contains("://") { given.to_owned() } else { format!("https://{given}") };
    let url = Url::parse(&with_scheme).map_err(|error| Failure(format!("{given} is not a web address: {error}.")))?;
    if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() {
        return Err(Failure(format!("Not done: {given} is not a plain http or https address.")));
    }
    Ok(url)
}

/// Where `host` is, if an agent may go there. The caller connects to these very addresses, so that a name cannot
/// mean one thing when it is checked and another when it is used. It is empty if only a proxy can know.
pub(super) async fn resolve(web: &Web, host: &str, port: u16) -> Result<Vec<SocketAddr>, Failure> {
    let found: Vec<SocketAddr> = match tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await {
        Ok(found) => found.collect(),
        Err(_) if proxy().is_some() && host.contains('.') => Vec::new(),
        Err(error) => return Err(Failure(format!("{host} cannot be found: {error}."))),
    };
    if found.iter().all(|address| is_public(address.ip())) || is_listed(&web.allow_private, host, port) {
        return Ok(found);
    }
    Err(Failure(format!(
        "Not done: {host}:{port} is a private or local address. Only the user can allow it, in web.allow_private."
    )))
}

/// The HTTP proxy that the environment names.
pub(super) fn proxy() -> Option<Url> {
    let named = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))?;
    let with_scheme = if named.contains("://") { named } else { format!("http://{named}") };
    Url::parse(&with_scheme).ok()
}
