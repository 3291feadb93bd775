//! `longhaul serve`: the HTTP API, the accounts and the web console, on top of the engine.

mod advice;
mod app;
mod assets;
mod auth;
mod background;
mod budget;
mod error;
mod event_reader;
mod guard;
mod host;
mod idempotency;
mod live;
mod logging;
mod markdown;
mod metrics;
mod paging;
mod routes;
mod sign_ins;
mod tenant;
mod throttle;
mod workspaces;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use longhaul_engine::{Error, Result};
use tokio::net::TcpListener;
pub use url::Url;

use self::app::App;
pub use self::host::WorkerHost;
pub use self::logging::log;

/// How long requests in progress get when the server stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    pub home: PathBuf,
    /// The owner's default workspace.
    pub workspace: PathBuf,
    /// `KEY=VALUE` settings of the runs that are started here.
    pub flags: Vec<String>,
    pub host: String,
    /// 0 takes any free port.
    pub port: u16,
    /// The addresses at which people reach the server, where those have a name or lie behind a proxy.
    pub public_urls: Vec<Url>,
    /// A bearer token that acts as the owner.
    pub owner_token: Option<String>,
    /// Offer the set-up link although the owner has a password.
    pub reset_owner: bool,
}

impl Options {
    /// Options for a server on loopback, at any free port.
    pub fn new(home: PathBuf, workspace: PathBuf) -> Self {
        Self {
            home,
            workspace,
            flags: Vec::new(),
            host: Ipv4Addr::LOCALHOST.to_string(),
            port: 0,
            public_urls: Vec::new(),
            owner_token: None,
            reset_owner: false,
        }
    }
}

pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    /// Opens the home and the port. Nothing is answered or resumed before [`Self::run`].
    pub async fn bind(options: Options) -> Result<Self> {
        let Options { host, port, .. } = options.clone();
        let failed =
            |error| Error::Setup(format!("Cannot listen on {host}, port {port}: {error}. Choose another with --port."));
        let app = App::open(options).await?;
        let listener = TcpListener::bind((host.as_str(), port)).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Self { app, listener, address })
    }

    pub fn is_clustered(&self) -> bool {
        self.app.runtime.store().is_clustered()
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where people open the console. It ends in a slash.
    pub fn url(&self) -> String {
        if let Some(public_url) = self.app.options.public_urls.first() {
            return public_url.to_string();
        }
        let mut ip = self.address.ip();
        if ip.is_unspecified() {
            ip = IpAddr::from(Ipv4Addr::LOCALHOST);
        }
        format!("http://{}/", SocketAddr::new(ip, self.address.port()))
    }

    /// The link that gives the owner a name and a password, while one is on offer. It works once.
    pub fn setup_link(&self) -> Option<String> {
        self.app.setup_code.current().map(|code| format!("{}#/setup/{code}", self.url()))
    }

    /// A link that logs a browser in as the owner. It works once.
    pub fn owner_link(&self) -> String {
        format!("{}api/enter/{}", self.url(), self.app.login_code.issue())
    }

    /// Resumes the runs that were being driven, fires schedules and answers requests, until `stop`.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { app, listener, .. } = self;
        background::resume_driven_runs(&app).await?;
        tokio::spawn(background::refresh_accounts(Arc::clone(&app)));

        tokio::spawn(app.closing.clone().run_until_cancelled_owned(background::listen_to_chats(Arc::clone(&app))));

        let router = routes::router(&app).into_make_service_with_connect_info::<SocketAddr>();
        // Deltas are small, and must be sent at once instead of being gathered into larger packets.
        let listener = listener.tap_io(|connection| {
            let _ = connection.set_nodelay(true);
        });
        let server = axum::serve(listener, router).with_graceful_shutdown(app.closing.clone().cancelled_owned());
        let serving = tokio::spawn(server.into_future());
        let firing = tokio::spawn(background::fire_schedules(Arc::clone(&app)));

        stop.await;
        app.closing.cancel();
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, futures_util::future::join(serving, firing)).await;
        app.close().await;
        Ok(())
    }
}
