//! Starting Chromium, and the line on which it takes DevTools messages.

pub(super) use self::platform::{Link, USUAL_PLACES};

/// A pair of pipes: no other program can reach the browser, and it ends when they close, even after `kill -9`.
#[cfg(unix)]
mod platform {
    use std::io;
    use std::path::Path;
    use std::process::Stdio;

    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Split};
    use tokio::process::{Child, ChildStdin, ChildStdout, Command};

    pub(crate) const USUAL_PLACES: &[&str] = &[
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    ];

    pub(crate) struct Link(ChildStdin, Split<BufReader<ChildStdout>>);

    impl Link {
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
            command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
            prepare(command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0));
            let mut child = command.spawn()?;
            let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
            Ok((child, Self(input, BufReader::new(output).split(0))))
        }

        pub(crate) async fn send(&mut self, message: String) -> io::Result<()> {
            self.0.write_all((message + "\0").as_bytes()).await
        }

        pub(crate) async fn receive(&mut self) -> io::Result<Vec<u8>> {
            self.1.next_segment().await?.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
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

    pub(crate) const USUAL_PLACES: &[&str] = &[
        r"C:\Program Files\Google\Chrome\Application\chrome.exe",
        r"C:\Program Files (x86)\Google\Chrome\Application\chrome.exe",
        r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
    ];

    pub(crate) struct Link(WebSocketStream<MaybeTlsStream<TcpStream>>);

    impl Link {
        pub(crate) async fn start(
            program: &Path,
            profile: &Path,
            prepare: impl FnOnce(&mut Command),
        ) -> io::Result<(Child, Self)> {
            let mut command = Command::new(program);
            prepare(command.arg("--remote-debugging-port=0").stdin(Stdio::null()).stdout(Stdio::null()));
            let mut child = command.spawn()?;
            while child.try_wait()?.is_none() {
                let written = std::fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default();
                if let Some((port, path)) = written.trim().split_once('\n') {
                    let connecting = tokio_tungstenite::connect_async(format!("ws://127.0.0.1:{}{path}", port.trim()));
                    return Ok((child, Self(connecting.await.map_err(io::Error::other)?.0)));
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Err(io::ErrorKind::UnexpectedEof.into())
        }

        pub(crate) async fn send(&mut self, message: String) -> io::Result<()> {
            self.0.send(message.into()).await.map_err(io::Error::other)
        }

        pub(crate) async fn receive(&mut self) -> io::Result<Vec<u8>> {
            Ok(self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map_err(io::Error::other)?.into_data().into())
        }
    }
}
