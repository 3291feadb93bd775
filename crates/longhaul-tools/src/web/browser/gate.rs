//! A SOCKS5 proxy through which all of a page's connections go, so that the address rule holds for its redirects,
//! scripts, frames and sockets too.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use longhaul_core::settings::Web;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;

use crate::web::address;

const MOST_REFUSALS: usize = 3;

pub(super) struct Gate {
    pub(super) address: SocketAddr,
    refusals: Arc<Mutex<Vec<String>>>,
    _serving: JoinSet<()>,
}

impl Gate {
    pub(super) async fn open(web: Web) -> io::Result<Self> {
        let (listener, web) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, Arc::new(web));
        let (address, refusals, mut serving) =
            (listener.local_addr()?, Arc::<Mutex<Vec<String>>>::default(), JoinSet::new());
        let noted = Arc::clone(&refusals);
        serving.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(relay(client, Arc::clone(&web), Arc::clone(&noted)));
            }
        });
        Ok(Self { address, refusals, _serving: serving })
    }

    /// Why connections were not made since the last look.
    pub(super) fn refusals(&self) -> Vec<String> {
        std::mem::take(&mut self.refusals.lock())
    }
}

async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

/// Chromium offers no login, and always gives the host as a name.
async fn relay(mut client: TcpStream, web: Arc<Web>, refusals: Arc<Mutex<Vec<String>>>) -> io::Result<()> {
    const CONNECT_TO_NAME: u32 = 0x05_01_00_03;
    client.read_u8().await?;
    counted(&mut client).await?;
    client.write_all(&[5, 0]).await?;
    if client.read_u32().await? != CONNECT_TO_NAME {
        return Ok(());
    }
    let (host, port) = (String::from_utf8_lossy(&counted(&mut client).await?).into_owned(), client.read_u16().await?);
    let addresses = address::resolve(&web, &host, port).await.map_err(|refusal| {
        let mut refusals = refusals.lock();
        if refusals.len() < MOST_REFUSALS && !refusals.contains(&refusal.0) {
            refusals.push(refusal.0);
        }
        io::ErrorKind::PermissionDenied
    })?;
    let mut server = match address::proxy().filter(|_| addresses.iter().all(|address| address::is_public(address.ip())))
    {
        Some(proxy) => tunnel(&proxy, &host, port).await?,
        None => TcpStream::connect(&addresses[..]).await?,
    };
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// A connection through the user's own HTTP proxy.
async fn tunnel(proxy: &Url, host: &str, port: u16) -> io::Result<TcpStream> {
    let mut server =
        TcpStream::connect((proxy.host_str().unwrap_or_default(), proxy.port_or_known_default().unwrap_or(80))).await?;
    let login = proxy.password().map(|password| BASE64_STANDARD.encode(format!("{}:{password}", proxy.username())));
    let login = login.map(|login| format!("Proxy-Authorization: Basic {login}\r\n")).unwrap_or_default();
    server
        .write_all(format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{login}\r\n").as_bytes())
        .await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < 8192 {
        head.push(server.read_u8().await?);
    }
    if head.get(9..12) == Some(b"200") { Ok(server) } else { Err(io::ErrorKind::ConnectionRefused.into()) }
}
