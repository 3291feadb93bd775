//! The receipt: an account of a run that is made from its journal and snapshots, and that no model has a part in.
//!
//! A `Ledger` is stored like any view, so a reading folds only what is new. Only after a rewind does it start afresh.

mod calls;
mod checks;
mod excerpt;
mod files;
mod hosts;
mod ledger;
pub mod lines;
mod lists;
mod refusals;
mod report;
mod work;
mod worktrees;

use longhaul_core::event::{Question, Record, Seq, Status};
use longhaul_core::ids::RunId;
use longhaul_core::state::RunState;
use longhaul_core::views::View;
use longhaul_store::{Store, StoreError};
use longhaul_tools::Workspace;

use self::ledger::Ledger;
pub use self::refusals::refuser_of;
pub use self::report::{
    AuditedPoint, ChangedFile, CheckResult, CheckStatus, Goal, LaterChange, OmittedEntries, OpenTodo, ReachedHost,
    Receipt, Refusal, RefusedBy, UnansweredQuestion, UserRequest,
};
use crate::Result;
use crate::history::files::FileHistory;
use crate::history::rewind::file_history;
use crate::services::Services;

pub(crate) async fn receipt(services: &Services, id: &RunId) -> Result<Receipt> {
    let store = &services.store;
    let state = store.load(id).await?.state;
    let is_interrupted = state.turn.status == Status::Running && store.find(id).await?.status == Status::Interrupted;
    let status = if is_interrupted { Status::Interrupted } else { state.turn.status };

    let history = file_history(services, &state)?;
    let ledger = read_ledger(store, id, &history, state.seq).await?;
    let mut receipt = draw_up(id, &state, status, ledger);
    mask(&mut receipt, &history.workspace);
    Ok(receipt)
}

/// The ledger with all events up to `end`, so that it agrees with a state that was loaded while the run went on.
async fn read_ledger(store: &Store, id: &RunId, history: &FileHistory, end: Seq) -> Result<Ledger, StoreError> {
    let (stored_seq, mut ledger) = store.stored_view::<Ledger>(id).await?;
    let mut seq = stored_seq;
    while seq < end {
        let mut page = store.read(id, seq).await?;
        page.retain(|record| record.seq <= end);
        let Some(last) = page.last() else { break };
        seq = last.seq;

        if page.iter().any(|record| ledger.is_new_rewind(record)) {
            let not_rewound = store.not_rewound(id).await?;
            if not_rewound != ledger.not_rewound {
                ledger = Ledger::of_ranges(not_rewound);
                seq = 0;
                continue;
            }
        }
        ledger = fold(ledger, page, history).await?;
    }

    if ledger.work.files.has_uncounted() {
        let workspace = history.workspace.clone();
        let counted = history.with(move |snapshots| {
            ledger.work.files.count(snapshots, &workspace)?;
            Ok(ledger)
        });
        ledger = counted.await?;
    }
    if seq > stored_seq {
        // On a full disk, or if the run has just been deleted, the ledger is right all the same.
        let _ = store.store_view(id, seq, &ledger).await;
    }
    Ok(ledger)
}

async fn fold(mut ledger: Ledger, page: Vec<Record>, history: &FileHistory) -> Result<Ledger, StoreError> {
    // Opening the snapshots would create them for a run that has only read.
    if page.iter().all(|record| work::snapshot_of(&record.event).is_none()) {
        for record in &page {
            ledger.apply(record);
        }
        return Ok(ledger);
    }

    let workspace = history.workspace.clone();
    let folded = history.with(move |snapshots| {
        for record in &page {
            ledger.apply_with_files(record, snapshots, &workspace)?;
        }
        Ok(ledger)
    });
    folded.await
}

fn draw_up(id: &RunId, state: &RunState, status: Status, ledger: Ledger) -> Receipt {
    let work = ledger.work;
    let open_calls = work.open_calls();
    let omitted = OmittedEntries {
        checks: work.checks.omitted,
        left_undone: ledger.omitted_todos,
        refusals: ledger.refusals.omitted,
    };
    let mut todos = ledger.todos;
    todos.sort_by_key(|(owner, _)| !owner.is_root());
    let mut goal = goal_of(state, ledger.goal);
    if let Some(goal) = &mut goal {
        goal.files_changed_after = goal.audit.is_some_and(|audit| work.last_change > audit);
    }
    let open_questions = state.tree.questions();
    let questions = open_questions
        .iter()
        .map(|open| UnansweredQuestion { seq: open.seq, text: excerpt::kept(&subject_of(open.question)) });

    Receipt {
        run: id.to_string(),
        seq: state.seq,
        request: ledger.request,
        latest_request: ledger.latest_request,
        status,
        result: state.turn.result.clone(),
        goal,
        questions: questions.collect(),
        hosts: ledger.hosts.reached,
        more_hosts: ledger.hosts.has_overflowed,
        more_files: work.files.has_overflowed,
        files: work.files.into_changed(),
        unknown_changes: work.first_unseen.or(open_calls.first().copied()),
        changed_in_last_turn: work.last_change > ledger.turn_start || open_calls.last() > Some(&ledger.turn_start),
        checks: work.checks.into_results(&open_calls, status == Status::Running),
        left_undone: todos.into_iter().map(|(_, todo)| todo).collect(),
        refusals: ledger.refusals.latest,
        omitted,
        turns: ledger.turns,
        steps: ledger.steps,
        elapsed_ms: ledger.earlier_turns_ms + state.turn.elapsed_ms,
        usage: state.usage,
    }
}

/// An audit says nothing of a goal that has replaced its own.
fn goal_of(state: &RunState, audited: Option<Goal>) -> Option<Goal> {
    let Some(text) = &state.setup.settings.goal else { return audited };
    let unaudited = Goal { text: text.clone(), audit: None, points: Vec::new(), files_changed_after: false };
    Some(audited.filter(|audited| audited.text == *text).unwrap_or(unaudited))
}

/// Masks the keys in all that users, models and tools have written, and then cuts it short.
fn mask(receipt: &mut Receipt, workspace: &Workspace) {
    let mut texts = vec![&mut receipt.result];
    let mut paths = Vec::new();
    for request in receipt.request.iter_mut().chain(&mut receipt.latest_request) {
        texts.push(&mut request.text);
    }
    if let Some(goal) = &mut receipt.goal {
        texts.push(&mut goal.text);
        for point in &mut goal.points {
            texts.push(&mut point.text);
            texts.push(&mut point.evidence);
        }
    }
    for question in &mut receipt.questions {
        texts.push(&mut question.text);
    }
    for host in &mut receipt.hosts {
        texts.push(&mut host.name);
    }
    for file in &mut receipt.files {
        paths.push(&mut file.path);
    }
    for check in &mut receipt.checks {
        texts.push(&mut check.command);
        if let Some(change) = &mut check.first_change_after {
            paths.push(&mut change.path);
        }
    }
    for todo in &mut receipt.left_undone {
        texts.push(&mut todo.text);
    }
    for refusal in &mut receipt.refusals {
        texts.push(&mut refusal.tool);
        texts.push(&mut refusal.subject);
    }

    for text in texts {
        *text = excerpt::shown(workspace, text);
    }
    for path in paths {
        *path = workspace.mask(std::mem::take(path));
    }
}

/// What a question is about. The start of a diff would say little.
fn subject_of(question: &Question) -> String {
    let Question::Approval { tool, preview, .. } = question else { return question.text().to_owned() };
    if let Some(host) = question.host() {
        return format!("reach {host}");
    }
    let is_edit = preview.starts_with("--- ") && tool != "shell";
    let changed_file = preview.lines().find_map(|line| line.strip_prefix("+++ "));
    format!("{tool} {}", if is_edit { changed_file.unwrap_or(preview) } else { preview })
}
