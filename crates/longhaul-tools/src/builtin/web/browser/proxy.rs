//! A SOCKS5 proxy through which all of a page's connections go, so that the address rule holds for its redirects,
//! scripts, frames and sockets too.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use longhaul_core::settings::Web;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;

use crate::builtin::web::address;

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
        Some(proxy) => tunnel(&proxy, &host, port, &addresses).await?,
        None => TcpStream::connect(&addresses[..]).await?,
    };
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// A connection through the user's own proxy. `addresses` are the host's, if this machine could look it up.
async fn tunnel(proxy: &Url, host: &str, port: u16, addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    const SOCKS_PORT: u16 = 1080;
    let proxy_host = proxy.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let server = TcpStream::connect((proxy_host, proxy.port_or_known_default().unwrap_or(SOCKS_PORT))).await?;
    match proxy.scheme() {
        "socks5" => socks_tunnel(server, proxy, host, port, addresses.first().map(SocketAddr::ip)).await,
        // The `h` leaves the look-up to the proxy.
        "socks5h" => socks_tunnel(server, proxy, host, port, host.parse().ok()).await,
        "socks4" | "socks4a" => Err(io::ErrorKind::Unsupported.into()),
        _ => http_tunnel(server, proxy, host, port).await,
    }
}

/// Asks a SOCKS5 `server` for `address`, or without one for `host` by name.
async fn socks_tunnel(
    mut server: TcpStream,
    proxy: &Url,
    host: &str,
    port: u16,
    address: Option<IpAddr>,
) -> io::Result<TcpStream> {
    const CONNECT: u8 = 1;
    const IPV4: u8 = 1;
    const NAME: u8 = 3;
    const IPV6: u8 = 4;
    socks_login(&mut server, proxy).await?;
    let mut request: Vec<u8> = vec![5, CONNECT, 0];
    match address {
        Some(IpAddr::V4(address)) => {
            request.push(IPV4);
            request.extend(address.octets());
        }
        Some(IpAddr::V6(address)) => {
            request.push(IPV6);
            request.extend(address.octets());
        }
        None => {
            request.push(NAME);
            push_counted(&mut request, host)?;
        }
    }
    request.extend(port.to_be_bytes());
    server.write_all(&request).await?;

    // The answer ends with the proxy's own address and port, which must not be passed on as the page's bytes.
    let address_length: usize = match server.read_u32().await?.to_be_bytes() {
        [5, 0, _, IPV4] => 4,
        [5, 0, _, IPV6] => 16,
        [5, 0, _, NAME] => usize::from(server.read_u8().await?),
        _ => return Err(io::ErrorKind::ConnectionRefused.into()),
    };
    let mut rest = vec![0_u8; address_length + 2];
    server.read_exact(&mut rest).await?;
    Ok(server)
}

async fn socks_login(server: &mut TcpStream, proxy: &Url) -> io::Result<()> {
    const NO_LOGIN: u8 = 0;
    const PASSWORD: u8 = 2;
    let greeting: &[u8] = if proxy.username().is_empty() { &[5, 1, NO_LOGIN] } else { &[5, 2, NO_LOGIN, PASSWORD] };
    server.write_all(greeting).await?;
    match server.read_u16().await?.to_be_bytes() {
        [5, NO_LOGIN] => return Ok(()),
        [5, PASSWORD] => {}
        _ => return Err(io::ErrorKind::PermissionDenied.into()),
    }
    let mut login: Vec<u8> = vec![1];
    push_counted(&mut login, &unescaped(proxy.username()))?;
    push_counted(&mut login, &unescaped(proxy.password().unwrap_or_default()))?;
    server.write_all(&login).await?;
    let [_, status] = server.read_u16().await?.to_be_bytes();
    if status == 0 { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn push_counted(message: &mut Vec<u8>, text: &str) -> io::Result<()> {
    message.push(u8::try_from(text.len()).map_err(io::Error::other)?);
    message.extend_from_slice(text.as_bytes());
    Ok(())
}

/// A user name or password from a URL, without its percent signs.
fn unescaped(part: &str) -> String {
    // The decoder is for forms, where these two have a meaning.
    let field = format!("={}", part.replace('+', "%2B").replace('&', "%26"));
    url::form_urlencoded::parse(field.as_bytes()).map(|(_, value)| value.into_owned()).collect()
}

async fn http_tunnel(mut server: TcpStream, proxy: &Url, host: &str, port: u16) -> io::Result<TcpStream> {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// All that a proxy which gives these `answers` is sent, and what then comes through the tunnel.
    async fn through_proxy(start_of_url: &str, answers: &[u8]) -> io::Result<(Vec<u8>, String)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let proxy = Url::parse(&format!("{start_of_url}{}", listener.local_addr()?)).unwrap();
        let answers = answers.to_vec();
        let serving = tokio::spawn(async move {
            let (mut client, _) = listener.accept().await?;
            client.write_all(&answers).await?;
            client.shutdown().await?;
            let mut heard = Vec::new();
            client.read_to_end(&mut heard).await?;
            io::Result::Ok(heard)
        });
        let addresses = [SocketAddr::from((Ipv4Addr::new(192, 0, 2, 7), 80))];
        let mut server = tunnel(&proxy, "a.test", 80, &addresses).await?;
        let mut page = String::new();
        server.read_to_string(&mut page).await?;
        drop(server);
        Ok((serving.await.unwrap()?, page))
    }

    #[tokio::test]
    async fn a_socks_proxy_is_given_the_checked_address() {
        let (heard, page) = through_proxy("socks5://", b"\x05\0\x05\0\0\x01\0\0\0\0\0\0page").await.unwrap();
        assert_eq!(heard, [5, 1, 0, 5, 1, 0, 1, 192, 0, 2, 7, 0, 80]);
        assert_eq!(page, "page");
    }

    #[tokio::test]
    async fn a_socks_proxy_that_looks_names_up_is_given_the_login_and_the_name() {
        let answers = b"\x05\x02\x01\0\x05\0\0\x03\x01x\0\0page";
        let (heard, page) = through_proxy("socks5h://me:p%40+s@", answers).await.unwrap();
        assert_eq!(heard, b"\x05\x02\0\x02\x01\x02me\x04p@+s\x05\x01\0\x03\x06a.test\0\x50");
        assert_eq!(page, "page");
    }

    #[tokio::test]
    async fn a_socks_proxy_s_refusal_gives_no_connection() {
        let refused = through_proxy("socks5://", b"\x05\0\x05\x02\0\x01\0\0\0\0\0\0").await;
        assert_eq!(refused.unwrap_err().kind(), io::ErrorKind::ConnectionRefused);
    }
}
