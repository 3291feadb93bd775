//! Approvals and questions: those of a run, the inbox of all, and answering them.

use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::event::{Consent, Seq, Status};
use longhaul_core::public::{Event, Kind, QuestionKind};
use longhaul_engine::{Continue, Error, Input, RunSummary, Selection, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::events::Shown;
use super::runs::carry_on;
use super::{Id, Routes};
use crate::auth::Caller;
use crate::error::{DONE, Done, Outcome, Problem, Reply};
use crate::idempotency::{IdempotencyKey, IfUnfinished};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/api/inbox", route!(get_with(list_inbox, "List the open questions of all runs, oldest run first")))
        .api_route("/api/runs/{id}/questions", route!(get_with(list_questions, "List a run's open questions")))
        .api_route("/api/runs/{id}/answer", route!(post_with(answer_question, "Answer a question")))
}

#[derive(Serialize, JsonSchema)]
struct Question {
    event: Shown,
    /// The run's.
    task: String,
    workspace: PathBuf,
    /// Of `yes`, `no`, `always`, `auto`, and `prefix` for `always PREFIX`. Empty where any text will do.
    choices: &'static [&'static str],
}

fn choices(question: &Event) -> &'static [&'static str] {
    match &question.kind {
        Kind::Question { kind: QuestionKind::Stage, .. } => &["yes", "no"],
        Kind::Question { tool: Some(tool), needs, .. } => Consent::words(tool == "shell", *needs),
        _ => &[],
    }
}

async fn questions(caller: &Caller, run: &RunSummary) -> Outcome<Vec<Question>> {
    let events = match caller.runtime.questions(&run.id).await {
        Err(Error::Store(StoreError::NoSuchRun(_))) => Vec::new(),
        events => events?,
    };
    let (task, workspace) = (&run.task, &run.workspace);
    let question = |event| Question {
        choices: choices(&event),
        event: Shown::new(event, true),
        task: task.clone(),
        workspace: workspace.clone(),
    };
    Ok(events.into_iter().map(question).collect())
}

async fn list_inbox(caller: Caller, Query(paging): Query<Paging>) -> Reply<Page<Question>> {
    let (selection, mut all) = (Selection { with_questions: true, ..Selection::default() }, Vec::new());
    let enough = paging.position()?.unwrap_or_default() as usize + paging.limit()?;
    for run in caller.runtime.select(selection, u64::MAX).await?.iter().rev() {
        // Whoever cancelled a run has dealt with its questions.
        if all.len() <= enough && run.status != Status::Cancelled {
            all.extend(questions(&caller, run).await?);
        }
    }
    paging.of(all)
}

async fn list_questions(
    caller: Caller,
    Path(Id { id }): Path<Id>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Question>> {
    paging.of(questions(&caller, &caller.find(&id).await?).await?)
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// `yes`, `no`, `no REASON`, `always`, `always PREFIX`, `auto`, or the answer to the agent's own question.
    text: String,
    /// The `seq` of the question that was shown. If that is no longer open, the answer is refused. Defaults to the oldest.
    to: Option<Seq>,
}

async fn answer_question(
    caller: Caller,
    Path(Id { id }): Path<Id>,
    key: IdempotencyKey,
    Json(answer): Json<Answer>,
) -> Reply<Done> {
    let request = key.request(caller.user, &answer)?;
    request.once(IfUnfinished::Refuse, deliver(&caller, &id, answer)).await?;
    DONE
}

async fn deliver(caller: &Caller, id: &str, Answer { text, to }: Answer) -> Outcome<()> {
    let run = caller.find(id).await?;
    if run.questions == 0 {
        return Err(Problem::conflict("The run has no open question."));
    }
    carry_on(caller, &run, Continue::new(Input::Answer { text, to })).await.map(drop)
}
