//! The server behind the window.

use std::path::PathBuf;

use anyhow::Result;
use longhaul_server::{Options, Server};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// The page's stored tabs and drafts belong to its address, so the same port is taken whenever it is free.
const USUAL_PORT: u16 = 7421;

/// It stops cleanly when it is dropped.
pub(crate) struct Backend {
    /// It ends in a slash.
    pub(crate) url: String,
    /// Logs the window in.
    pub(crate) owner_link: String,
    running: Option<Running>,
}

struct Running {
    executor: Runtime,
    stop: oneshot::Sender<()>,
    server: JoinHandle<longhaul_engine::Result<()>>,
}

impl Backend {
    pub(crate) fn start(home: PathBuf, workspace: PathBuf) -> Result<Self> {
        let executor = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_stack_size(8 << 20)
            .enable_all()
            .build()?;
        let anywhere = Options::new(home, workspace);
        let mut usual = anywhere.clone();
        usual.port = USUAL_PORT;
        let server = executor.block_on(Server::bind(usual)).or_else(|_| executor.block_on(Server::bind(anywhere)))?;
        let (url, owner_link, (stop, stopped)) = (server.url(), server.owner_link(), oneshot::channel());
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
