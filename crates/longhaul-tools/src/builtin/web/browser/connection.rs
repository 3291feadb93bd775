//! Starting Chromium, and the connection on which it takes DevTools messages.

pub(super) use self::platform::{Connection, INSTALL_PATHS};

/// A pair of pipes: no other program can reach the browser, and it ends when they close, even after `kill -9`.
#[cfg(unix)]
mod platform {
    use std::io;
    use std::path::Path;
    use std::process::Stdio;

    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Split};
    use tokio::process::{Child, ChildStdin, ChildStdout, Command};

    pub(crate) const INSTALL_PATHS: &[&str] = &[
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    ];

    pub(crate) struct Connection {
        input: ChildStdin,
        /// Each message ends with a zero byte.
        messages: Split<BufReader<ChildStdout>>,
    }

    impl Connection {
        pub(crate) async fn start(
            program: &Path,
            _profile: &Path,
            prepare: impl FnOnce(&mut Command),
        ) -> io::Result<(Child, Self)> {
            // Chromium wants the pipes as descriptors 3 and 4, which a shell can arrange and safe Rust cannot.
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#])
                .arg(program)
                .arg("--remote-debugging-pipe");
            // It refuses to start as root with its own sandbox.
            if rustix::process::geteuid().is_root() {
                command.arg("--no-sandbox");
            }
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
            prepare(&mut command);

            let mut child = command.spawn()?;
            let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
            let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            Ok((child, Self { input, messages: BufReader::new(output).split(0) }))
        }

        pub(crate) async fn send(&mut self, message: String) -> io::Result<()> {
            self.input.write_all((message + "\0").as_bytes()).await
        }

        pub(crate) async fn receive(&mut self) -> io::Result<Vec<u8>> {
            self.messages.next_segment().await?.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
        }
    }
}

/// A WebSocket on loopback, at a port that Chromium writes into its profile.
#[cfg(windows)]
mod platform {
    use std::io;
    use std::path::Path;
    use std::process::Stdio;
    use std::time::Duration;

    use futures_util::{SinkExt, StreamExt};
    use tokio::net::TcpStream;
    use tokio::process::{Child, Command};
    use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

    pub(crate) const INSTALL_PATHS: &[&str] = &[
        r"C:\Program Files\Google\Chrome\Application\chrome.exe",
        r"C:\Program Files (x86)\Google\Chrome\Application\chrome.exe",
        r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
    ];

    const POLL_INTERVAL: Duration = Duration::from_millis(50);

    pub(crate) struct Connection(WebSocketStream<MaybeTlsStream<TcpStream>>);

    impl Connection {
        pub(crate) async fn start(
            program: &Path,
            profile: &Path,
            prepare: impl FnOnce(&mut Command),
        ) -> io::Result<(Child, Self)> {
            let mut command = Command::new(program);
            command.arg("--remote-debugging-port=0").stdin(Stdio::null()).stdout(Stdio::null());
            prepare(&mut command);

            let mut child = command.spawn()?;
            while child.try_wait()?.is_none() {
                let written = std::fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default();
                if let Some((port, path)) = written.trim().split_once('\n') {
                    let address = format!("ws://127.0.0.1:{}{path}", port.trim());
                    let (socket, _) = tokio_tungstenite::connect_async(address).await.map_err(io::Error::other)?;
                    return Ok((child, Self(socket)));
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            Err(io::ErrorKind::UnexpectedEof.into())
        }

        pub(crate) async fn send(&mut self, message: String) -> io::Result<()> {
            self.0.send(message.into()).await.map_err(io::Error::other)
        }

        pub(crate) async fn receive(&mut self) -> io::Result<Vec<u8>> {
            let received = self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?;
            let message = received.map_err(io::Error::other)?;
            Ok(message.into_data().into())
        }
    }
}
