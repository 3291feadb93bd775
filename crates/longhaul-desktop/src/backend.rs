//! The server behind the window.

use std::path::PathBuf;

use anyhow::Result;
use longhaul_server::{Options, Server};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// The page's stored tabs and drafts belong to its address, so the same port is taken whenever it is free.
const USUAL_PORT: u16 = 7421;
const WORKER_THREADS: usize = 2;
const STACK_BYTES: usize = 8 << 20;

/// A running server, which stops cleanly when this is dropped.
pub(crate) struct Backend {
    /// The console's address, which ends in a slash.
    pub(crate) url: String,
    /// Logs the window in.
    pub(crate) owner_link: String,
    running: Option<Running>,
}

struct Running {
    executor: Runtime,
    /// Dropping this stops the server.
    stop: oneshot::Sender<()>,
    server: JoinHandle<longhaul_engine::Result<()>>,
}

impl Backend {
    pub(crate) fn start(home: PathBuf, workspace: PathBuf) -> Result<Self> {
        let executor = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(WORKER_THREADS)
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;

        let at_any_port = Options::new(home, workspace);
        let mut at_usual_port = at_any_port.clone();
        at_usual_port.port = USUAL_PORT;
        let server = match executor.block_on(Server::bind(at_usual_port)) {
            Ok(server) => server,
            Err(_) => executor.block_on(Server::bind(at_any_port))?,
        };

        let url = server.url();
        let owner_link = server.owner_link();
        let (stop, stopped) = oneshot::channel::<()>();
        let server = executor.spawn(server.run(async { stopped.await.unwrap_or_default() }));
        Ok(Self { url, owner_link, running: Some(Running { executor, stop, server }) })
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        let Some(Running { executor, stop, server }) = self.running.take() else { return };
        drop(stop);
        if let Ok(Err(error)) = executor.block_on(server) {
            eprintln!("{error}");
        }
        executor.shutdown_background();
    }
}
