//! Keeps the lists of tools of an agent's MCP servers up to date.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use longhaul_tools::Failure;
use longhaul_tools::mcp::Server;

use super::{Driver, Flow};

/// A server that did not answer is left alone for this long.
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

impl Driver {
    /// Asks for the tools that are not known, or have changed. The run goes on without a server that does not answer.
    pub(super) async fn refresh_mcp_servers(&mut self) -> Flow {
        let servers: Vec<Arc<Server>> = self.servers_to_refresh().cloned().collect();
        if servers.is_empty() {
            return Ok(());
        }

        let requests = join_all(servers.iter().map(|server| server.refresh()));
        let answers = self.wait_or_cancel(requests).await?;
        for (server, answer) in servers.iter().zip(answers) {
            if let Err(Failure(problem)) = answer {
                self.shared.unreachable_servers.insert(server.name.clone(), Instant::now());
                self.shared.notice_once(problem).await?;
            }
        }
        Ok(())
    }

    /// Whether the agent has a server that has yet to be asked for its tools.
    pub(super) fn has_new_mcp_servers(&self) -> bool {
        self.servers_to_refresh().any(|server| server.offer().is_none())
    }

    fn servers_to_refresh(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.resources.tools.servers().filter(move |server| self.needs_refresh(server))
    }

    fn needs_refresh(&self, server: &Server) -> bool {
        if server.offer().is_some() && !server.is_stale() {
            return false;
        }
        let failed_at = self.shared.unreachable_servers.get(&server.name);
        failed_at.is_none_or(|failed_at| failed_at.elapsed() > RETRY_AFTER)
    }
}
