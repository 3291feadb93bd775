//! Passes the errands in the store's outbox on to Temporal. Every worker does, for all queues.

use std::time::Duration;

use anyhow::{Context, Result};
use longhaul_server::{Host, log};
use longhaul_store::Dispatch;
use temporalio_client::{Client, WorkflowStartOptions};

use crate::workflow::Attendance;

const AT_ONCE: u32 = 50;
/// After this, the errand is left for the next try.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(5);
/// A workflow task on a worker that is lost goes to another after this long.
const TASK_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) async fn dispatch(host: Host, client: Client) {
    let (mut listener, mut last_problem, mut has_enlisted) = (host.store().listen_to_outbox(), String::new(), false);
    loop {
        let round = async {
            if !has_enlisted {
                host.enlist_all().await?;
                has_enlisted = true;
            }
            while let errands @ [_, ..] = &host.store().undispatched(AT_ONCE).await?[..] {
                let passed = errands.iter().map(|errand| pass_on(&host, &client, errand));
                futures_util::future::join_all(passed).await.into_iter().collect::<Result<()>>()?;
            }
            anyhow::Ok(())
        };
        let problem = round.await.err().map(|error| format!("{error:#}")).unwrap_or_default();
        if !problem.is_empty() && problem != last_problem {
            log(&format!("New work waits in the outbox: {problem}"));
        }
        last_problem = problem;
        let _ = tokio::time::timeout(RETRY, listener.next()).await;
        listener.skip_backlog();
    }
}

async fn pass_on(host: &Host, client: &Client, dispatch: &Dispatch) -> Result<()> {
    let Dispatch { errand, queue, .. } = dispatch;
    let options = WorkflowStartOptions::new(queue.clone(), errand.to_string()).task_timeout(TASK_TIMEOUT).build();
    let woken = client.signal_with_start_workflow(Attendance::run, errand.clone(), Attendance::wake, (), options);
    tokio::time::timeout(PATIENCE, woken).await.context("Temporal does not answer")??;
    Ok(host.store().dispatched(dispatch).await?)
}
