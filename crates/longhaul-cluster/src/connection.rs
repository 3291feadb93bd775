//! Reaching Temporal: plainly, or with TLS and an API key or a client certificate.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use longhaul_core::settings::Cluster;
use longhaul_server::log;
use temporalio_client::{Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions};

const RETRY: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Waits for Temporal, which may be starting together with this worker, and says why.
pub(crate) async fn connect(cluster: &Cluster) -> Result<Client> {
    let (options, mut last_problem) = (options(cluster)?, String::new());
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
        tokio::time::sleep(RETRY).await;
    }
}

fn options(cluster: &Cluster) -> Result<ConnectionOptions> {
    let address = cluster.temporal.as_ref().context("`cluster.temporal` is not set.")?;
    let read = |key: &str, file: &Option<PathBuf>| {
        let read = |file: &PathBuf| {
            std::fs::read(file).with_context(|| format!("cluster.{key}: cannot read {}", file.display()))
        };
        file.as_ref().map(read).transpose()
    };
    let identity = match (read("client_cert", &cluster.client_cert)?, read("client_key", &cluster.client_key)?) {
        (Some(certificate), Some(key)) => {
            Some(ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build())
        }
        (None, None) => None,
        _ => bail!("Set both `cluster.client_cert` and `cluster.client_key`, or neither."),
    };
    let authority = read("ca_cert", &cluster.ca_cert)?;
    if !address.is_https() && (identity.is_some() || authority.is_some() || cluster.api_key.is_some()) {
        bail!("A key or a certificate needs TLS. Begin `cluster.temporal` with https://.");
    }
    let tls = TlsOptions::builder().maybe_server_root_ca_cert(authority).maybe_client_tls_options(identity).build();
    Ok(ConnectionOptions::new(String::from(address.clone()).parse::<url::Url>()?)
        .identity(format!("longhaul-{}", std::process::id()))
        .connect_timeout(CONNECT_TIMEOUT)
        .maybe_tls_options(address.is_https().then_some(tls))
        .maybe_api_key(cluster.api_key.as_ref().map(|key| key.expose().to_owned()))
        .build())
}
