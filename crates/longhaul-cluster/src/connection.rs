//! Connects to Temporal: plainly, or with TLS and an API key or a client certificate.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use longhaul_core::settings::Cluster;
use longhaul_server::log;
use temporalio_client::{Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Keeps trying, because Temporal may be starting together with this worker. Each new reason for waiting is logged.
pub(crate) async fn connect(cluster: &Cluster) -> Result<Client> {
    let options = connection_options(cluster)?;
    let mut last_problem = String::new();
    loop {
        match Connection::connect(options.clone()).await {
            Ok(connection) => {
                let namespace = cluster.namespace.as_deref().unwrap_or("default");
                return Ok(Client::new(connection, ClientOptions::new(namespace).build())?);
            }
            Err(error) => {
                let problem = anyhow::Error::from(error).root_cause().to_string();
                if problem != last_problem {
                    log(&format!("Waiting for Temporal at {}: {problem}", options.target));
                }
                last_problem = problem;
            }
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

fn connection_options(cluster: &Cluster) -> Result<ConnectionOptions> {
    let address = cluster.temporal.as_ref().context("`cluster.temporal` is not set.")?;
    let identity = client_identity(cluster)?;
    let authority = read_pem("ca_cert", cluster.ca_cert.as_deref())?;

    let needs_tls = identity.is_some() || authority.is_some() || cluster.api_key.is_some();
    if needs_tls && !address.is_https() {
        bail!("A key or a certificate needs TLS. Begin `cluster.temporal` with https://.");
    }
    let tls = if address.is_https() {
        Some(TlsOptions::builder().maybe_server_root_ca_cert(authority).maybe_client_tls_options(identity).build())
    } else {
        None
    };

    let url: url::Url = String::from(address.clone()).parse()?;
    Ok(ConnectionOptions::new(url)
        .identity(format!("longhaul-{}", std::process::id()))
        .connect_timeout(CONNECT_TIMEOUT)
        .maybe_tls_options(tls)
        .maybe_api_key(cluster.api_key.as_ref().map(|key| key.expose().to_owned()))
        .build())
}

/// The client certificate and its key, if the settings name them.
fn client_identity(cluster: &Cluster) -> Result<Option<ClientTlsOptions>> {
    let certificate = read_pem("client_cert", cluster.client_cert.as_deref())?;
    let key = read_pem("client_key", cluster.client_key.as_deref())?;
    match (certificate, key) {
        (Some(certificate), Some(key)) => {
            Ok(Some(ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build()))
        }
        (None, None) => Ok(None),
        _ => bail!("Set both `cluster.client_cert` and `cluster.client_key`, or neither."),
    }
}

/// Reads the file that the setting `cluster.KEY` names, if it is set.
fn read_pem(key: &str, file: Option<&Path>) -> Result<Option<Vec<u8>>> {
    let Some(file) = file else { return Ok(None) };
    let content = std::fs::read(file).with_context(|| format!("cluster.{key}: cannot read {}", file.display()))?;
    Ok(Some(content))
}
