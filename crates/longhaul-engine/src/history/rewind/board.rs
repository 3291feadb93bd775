//! Taking back a run's claims and completions on the workspace's task board, which lies outside the journal.

use std::collections::BTreeMap;
use std::ops::Range;

use longhaul_core::event::{Event, Seq, TaskStatus};
use longhaul_core::ids::RunId;
use longhaul_store::{Board, Holder, Store};

use crate::Result;

/// A task's status, and the label of the agent that reported it.
type Report = (TaskStatus, String);

/// Makes `board` agree with a rewind that has just been recorded. `kept_before` are the events that counted until then.
///
/// Tasks that the undone steps added stay, since others may count on them.
pub(super) async fn restore_tasks(store: &Store, id: &RunId, board: &Board, kept_before: &[Range<Seq>]) -> Result<()> {
    let reports = read_reports(store, id).await?;
    let kept_after = store.not_rewound(id).await?;
    for (task, history) in reports {
        let before = latest(&history, kept_before);
        let after = latest(&history, &kept_after);
        if before != after {
            let (status, agent) = after;
            board.restore(task, before.0, status, Holder { run: id.to_string(), agent }).await?;
        }
    }
    Ok(())
}

/// All that the journal says of each task, oldest first.
async fn read_reports(store: &Store, id: &RunId) -> Result<BTreeMap<u64, Vec<(Seq, Report)>>> {
    let mut reports: BTreeMap<u64, Vec<(Seq, Report)>> = BTreeMap::new();
    let mut seq = 0;
    loop {
        let page = store.read(id, seq).await?;
        let Some(last) = page.last() else { return Ok(reports) };
        seq = last.seq;
        for record in page {
            if let Event::TaskUpdated { task, status, on_board: true } = record.event
                && let Ok(number) = task.id.parse::<u64>()
            {
                reports.entry(number).or_default().push((record.seq, (status, record.agent.unwrap_or_default())));
            }
        }
    }
}

/// A task was open before the run touched it.
fn latest(history: &[(Seq, Report)], kept: &[Range<Seq>]) -> Report {
    let found = history.iter().rfind(|(seq, _)| kept.iter().any(|range| range.contains(seq)));
    match found {
        Some((_, report)) => report.clone(),
        None => (TaskStatus::Open, String::new()),
    }
}
