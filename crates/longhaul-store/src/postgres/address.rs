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
        // The client knows neither `sslrootcert` nor the modes that verify.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (own, others): (Vec<_>, Vec<_>) =
            query.split('&').partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let own = own.join("&");
        let given = |name: &str| {
            url::form_urlencoded::parse(own.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value)
        };
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|error| {
            invalid(format!(
                "{}. Write any of @ : / ? # % in a password as %40, %3A and so on.",
                super::explain(&error)
            ))
        })?;
        let is_local = |host: &Host| match host {
            Host::Tcp(name) => name == "localhost" || name.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback()),
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        let is_encrypted = match given("sslmode").as_deref() {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => {
                given("sslrootcert").is_some() || !config.get_hosts().iter().all(is_local)
            }
            Some(_) => return Err(invalid("sslmode is `verify-full` or `disable`.")),
        };
        config.ssl_mode(if is_encrypted { SslMode::Require } else { SslMode::Disable });
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.tcp_user_timeout(NETWORK_TIMEOUT).keepalives_idle(NETWORK_TIMEOUT);
        if config.get_application_name().is_none() {
            config.application_name("longhaul");
        }
        let roots = match given("sslrootcert").filter(|file| file != "system") {
            None => Vec::new(),
            Some(file) => CertificateDer::pem_file_iter(&*file)
                .and_then(Iterator::collect)
                .map_err(|error| invalid(format!("sslrootcert={file} is not a PEM file of certificates: {error}")))?,
        };
        Ok(Self { config, tls: MakeRustlsConnect::new(tls(is_encrypted, roots).map_err(invalid)?) })
    }
}

/// Whenever there is TLS, the server's certificate and name are checked.
fn tls(is_used: bool, roots: Vec<CertificateDer<'static>>) -> std::result::Result<rustls::ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        rustls::ClientConfig::builder_with_provider(Arc::clone(&provider)).with_safe_default_protocol_versions()?;
    // Loading the system's roots takes time, and fails where there are none.
    let builder = match is_used {
        true => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier::new_with_extra_roots(roots, provider)?)),
        false => builder.with_root_certificates(rustls::RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.as_str(),
            _ => "",
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(formatter, "postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}
