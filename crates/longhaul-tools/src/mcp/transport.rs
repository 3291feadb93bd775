//! Reaching one server: a process of its own on standard streams, or streamable HTTP.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use longhaul_core::secrets::Secrets;
use longhaul_core::settings::{Address, McpServer};
use longhaul_core::text;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientConfig, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient};
use tokio::io::AsyncReadExt;

use crate::command_environment;

const LOG_TOKENS: u64 = 300;

pub(super) type Client = RunningService<RoleClient, Listener>;

/// What a server says besides its replies.
#[derive(Clone, Default)]
pub(super) struct Listener {
    /// Whether its list of tools has changed since that was read.
    pub(super) is_stale: Arc<AtomicBool>,
    /// The end of its standard error.
    log: Arc<Mutex<String>>,
}

impl Listener {
    pub(super) fn last_words(&self) -> String {
        let log = self.log.lock();
        if log.trim().is_empty() { String::new() } else { format!(" Its last words: {}", log.trim()) }
    }
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.is_stale.store(true, Ordering::Relaxed);
    }

    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        (config.client_info.name, config.client_info.version) =
            ("longhaul".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        config
    }
}

/// `${NAME}` and `${NAME:-default}` come from the environment, so that a file need hold no key.
pub fn expand(text: &str) -> Result<String, String> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}").expect("a valid pattern"));
    let mut missing = None;
    let expanded = VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let value = std::env::var(&found[1])
            .ok()
            .filter(|value| !value.is_empty())
            .or_else(|| Some(found.get(2)?.as_str().to_owned()));
        value.unwrap_or_else(|| missing.insert(found[1].to_owned()).clone())
    });
    missing.map_or(Ok(expanded.into_owned()), |name| Err(format!("it needs the variable {name}, which is not set")))
}

pub(super) async fn connect(
    server: &McpServer,
    workspace: &Path,
    secrets: &Secrets,
    listener: &Listener,
) -> Result<Client, String> {
    let newest = ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
    // Some servers of the older revisions end at a first message that is not `initialize`.
    let client = match open(server, workspace, secrets, listener, newest).await? {
        Ok(client) => client,
        Err(_) => open(server, workspace, secrets, listener, ClientLifecycleMode::Initialize).await??,
    };
    // From the revision of 2026 on, a server tells of changes only when it is asked to.
    if client.peer_info().is_some_and(|info| info.protocol_version.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
        let (peer, is_stale) = (client.peer().clone(), Arc::clone(&listener.is_stale));
        tokio::spawn(async move {
            let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await else {
                return;
            };
            while let Ok(Some(_)) = changes.next().await {
                is_stale.store(true, Ordering::Relaxed);
            }
        });
    }
    Ok(client)
}

/// The outer error is one of the settings, and the inner one of the handshake.
async fn open(
    server: &McpServer,
    workspace: &Path,
    secrets: &Secrets,
    listener: &Listener,
    mode: ClientLifecycleMode,
) -> Result<Result<Client, String>, String> {
    let served = match (&server.command, &server.url) {
        _ if server.kind.as_deref() == Some("sse") => {
            return Err("it uses the HTTP+SSE transport, which is no longer part of MCP. Use its streamable HTTP address, often /mcp".to_owned());
        }
        (Some(command), None) => {
            listener.clone().serve_with_lifecycle(spawn(command, server, workspace, secrets, listener)?, mode).await
        }
        (None, Some(url)) => listener.clone().serve_with_lifecycle(dial(&expand(url)?, server)?, mode).await,
        _ => return Err("it needs either a `command` or a `url`".to_owned()),
    };
    Ok(served.map_err(|error| match error.is_authorization_required() {
        true => "it wants a login. Give it a token in `headers`".to_owned(),
        false => without_addresses(&error.to_string()),
    }))
}

/// An address may hold a key.
pub(super) fn without_addresses(problem: &str) -> String {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(https?://)(?:[^/\s@]*@)?([^/\s?)]+)[^\s)]*").expect("a valid pattern"));
    text::brief(&ADDRESS.replace_all(problem, "$1$2"), 400)
}

fn spawn(
    program: &str,
    server: &McpServer,
    workspace: &Path,
    secrets: &Secrets,
    listener: &Listener,
) -> Result<TokioChildProcess, String> {
    let own =
        server.env.iter().map(|(name, value)| Ok((name, expand(value)?))).collect::<Result<HashMap<_, _>, String>>()?;
    let (folder, program) = (workspace.join(expand(server.cwd.as_deref().unwrap_or("."))?), expand(program)?);
    let path = own.get(&"PATH".to_owned()).map(Into::into).or_else(|| std::env::var_os("PATH"));
    // On Windows this finds `npx.cmd` for `npx`, which starting a process by name does not.
    let found = which::which_in(&program, path, &folder).map_err(|_| format!("{program} is not a program here"))?;
    let mut command = tokio::process::Command::new(found);
    command
        .args(server.args.iter().map(|argument| expand(argument)).collect::<Result<Vec<_>, _>>()?)
        .current_dir(folder);
    command.env_clear().envs(command_environment(std::env::vars_os(), &[], secrets)).envs(own);
    let (process, errors) = TokioChildProcess::builder(command)
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| format!("{program}: {error}"))?;
    // A server that nobody reads from blocks when the pipe is full.
    if let Some(mut errors) = errors {
        let (log, secrets) = (Arc::clone(&listener.log), secrets.clone());
        tokio::spawn(async move {
            let mut piece = vec![0; 16 << 10];
            while let Ok(size @ 1..) = errors.read(&mut piece).await {
                let mut log = log.lock();
                *log =
                    text::tail(&secrets.mask(format!("{log}{}", String::from_utf8_lossy(&piece[..size]))), LOG_TOKENS)
                        .to_owned();
            }
        });
    }
    Ok(process)
}

fn dial(url: &str, server: &McpServer) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let parsed = url::Url::parse(url).map_err(|error| format!("its `url` is not a web address: {error}"))?;
    let is_local = Address::try_from(parsed.origin().ascii_serialization())?.is_loopback();
    let header = |(name, value): (&String, &String)| {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(expand(value)?).ok());
        pair.ok_or_else(|| format!("`{name}` is not a valid header"))
    };
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(server.headers.iter().map(header).collect::<Result<_, _>>()?);
    let client = crate::builtin::web::http::client(&parsed, server.startup_timeout(), is_local)
        .build()
        .map_err(|error| error.to_string())?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}
