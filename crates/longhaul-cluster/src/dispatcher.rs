//! Passes the work items in the store's outbox on to Temporal. Every worker does this, for all queues.

use std::time::Duration;

use anyhow::{Context, Result};
use longhaul_server::{WorkerHost, log};
use longhaul_store::Dispatch;
use temporalio_client::{Client, WorkflowStartOptions};

use crate::workflow::WorkItemWorkflow;

const BATCH_SIZE: u32 = 50;
/// If Temporal takes longer than this, the work item is left for the next try.
const START_TIMEOUT: Duration = Duration::from_secs(10);
/// How often the outbox is read when no signal announces a new work item.
const POLL_INTERVAL: Duration = Duration::from_secs(5);
/// A workflow task on a worker that is lost goes to another after this long.
const TASK_TIMEOUT: Duration = Duration::from_secs(5);

/// Empties the outbox whenever something is added to it. It never returns.
pub(crate) async fn run(host: WorkerHost, client: Client) {
    let mut listener = host.store().listen_to_outbox();
    let mut has_enqueued_all = false;
    let mut last_problem = String::new();
    loop {
        let round = async {
            // Doing this once at the start makes up for a Temporal that has lost its data.
            if !has_enqueued_all {
                host.enqueue_all().await?;
                has_enqueued_all = true;
            }
            empty_outbox(&host, &client).await
        };
        match round.await {
            Ok(()) => last_problem.clear(),
            Err(error) => {
                let problem = format!("{error:#}");
                if problem != last_problem {
                    log(&format!("New work waits in the outbox: {problem}"));
                }
                last_problem = problem;
            }
        }

        let _ = tokio::time::timeout(POLL_INTERVAL, listener.next()).await;
        listener.skip_backlog();
    }
}

async fn empty_outbox(host: &WorkerHost, client: &Client) -> Result<()> {
    loop {
        let batch = host.store().undispatched(BATCH_SIZE).await?;
        if batch.is_empty() {
            return Ok(());
        }
        let wakes = batch.iter().map(|entry| wake_workflow(host, client, entry));
        for result in futures_util::future::join_all(wakes).await {
            result?;
        }
    }
}

/// Wakes the work item's workflow, starting it if need be, and then removes the item from the outbox.
async fn wake_workflow(host: &WorkerHost, client: &Client, entry: &Dispatch) -> Result<()> {
    let item = &entry.item;
    let options = WorkflowStartOptions::new(entry.queue.clone(), item.to_string()).task_timeout(TASK_TIMEOUT).build();
    let request =
        client.signal_with_start_workflow(WorkItemWorkflow::run, item.clone(), WorkItemWorkflow::wake, (), options);
    tokio::time::timeout(START_TIMEOUT, request).await.context("Temporal does not answer")??;
    Ok(host.store().dispatched(entry).await?)
}
