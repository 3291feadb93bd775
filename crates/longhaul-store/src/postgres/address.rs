//! A `postgres://` address, and the TLS that goes with it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Result, StoreError};

const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long without an acknowledgement, a connection counts as broken.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(15);

/// It displays without its user and password.
pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

fn invalid(problem: impl fmt::Display) -> StoreError {
    StoreError::Unusable { path: "store.url".into(), problem: problem.to_string() }
}

impl Address {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(invalid(
                "write it like postgres://USER:PASSWORD@HOST:5432/DATABASE, or leave it out for SQLite.",
            ));
        }

        // The client knows neither `sslrootcert` nor the modes that verify, so those options are read here.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (tls_options, other_options): (Vec<_>, Vec<_>) =
            query.split('&').partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let tls_query = tls_options.join("&");
        let ssl_mode = query_value(&tls_query, "sslmode");
        let root_file = query_value(&tls_query, "sslrootcert");

        let mut config: Config = format!("{base}?{}", other_options.join("&")).parse().map_err(|error| {
            invalid(format!(
                "{}. Write any of @ : / ? # % in a password as %40, %3A and so on.",
                super::explain(&error)
            ))
        })?;
        let is_encrypted = match ssl_mode.as_deref() {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => root_file.is_some() || !config.get_hosts().iter().all(is_local),
            Some(_) => return Err(invalid("sslmode is `verify-full` or `disable`.")),
        };
        config.ssl_mode(if is_encrypted { SslMode::Require } else { SslMode::Disable });
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.tcp_user_timeout(NETWORK_TIMEOUT).keepalives_idle(NETWORK_TIMEOUT);
        if config.get_application_name().is_none() {
            config.application_name("longhaul");
        }

        let roots = match root_file.as_deref() {
            None | Some("system") => Vec::new(),
            Some(file) => read_certificates(file)?,
        };
        let tls = tls_config(is_encrypted, roots).map_err(invalid)?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

fn query_value(query: &str, name: &str) -> Option<String> {
    let (_, value) = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name)?;
    Some(value.into_owned())
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn read_certificates(file: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| invalid(format!("sslrootcert={file} is not a PEM file of certificates: {error}")))
}

/// Whenever there is TLS, the server's certificate and name are checked.
fn tls_config(
    is_used: bool,
    roots: Vec<CertificateDer<'static>>,
) -> std::result::Result<rustls::ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        rustls::ClientConfig::builder_with_provider(Arc::clone(&provider)).with_safe_default_protocol_versions()?;
    // Loading the system's roots takes time, and fails where there are none.
    let builder = if is_used {
        let verifier = Verifier::new_with_extra_roots(roots, provider)?;
        builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
    } else {
        builder.with_root_certificates(rustls::RootCertStore::empty())
    };
    Ok(builder.with_no_client_auth())
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.as_str(),
            _ => "",
        };
        let port = self.config.get_ports().first().copied().unwrap_or(DEFAULT_PORT);
        write!(formatter, "postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}
