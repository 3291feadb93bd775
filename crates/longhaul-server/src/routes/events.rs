//! A run's events: by the page, and as a stream.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, Operation};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::StreamExt;
use longhaul_core::event::{Seq, Status};
use longhaul_core::public::{Event, Kind, Role};
use longhaul_engine::RunSummary;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::{Id, Like, Routes, State};
use crate::app::App;
use crate::auth::Caller;
use crate::error::{Outcome, Problem, Reply};
use crate::guard::text;
use crate::live::{Progress, Sent};
use crate::markdown;
use crate::paging::{Page, Paging};

/// How soon what another process has stored in SQLite is noticed.
const POLL: Duration = Duration::from_millis(200);
const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// How soon a stream ends when its credential has been revoked.
const RECHECK: Duration = Duration::from_secs(2);

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route(
            "/api/runs/{id}/events",
            route!(get_with(stream_events, "Stream a run's events: its history, then live")),
        )
        .api_route("/api/runs/{id}/history", route!(get_with(list_events, "List a run's stored events")))
        .api_route("/api/runs/{id}/text/{seq}", route!(get_with(get_text, "Get the whole text of one event")))
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RunEvent")]
pub(super) struct Shown {
    #[serde(flatten)]
    event: Event,
    /// Its Markdown, rendered and sanitised, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
}

impl Shown {
    pub(super) fn new(event: Event, with_html: bool) -> Self {
        let source = match &event.kind {
            Kind::Message { role: Role::Assistant | Role::Agent, text, .. }
            | Kind::Checkpoint { text, .. }
            | Kind::Note { text, .. }
            | Kind::Question { tool: None, text, .. }
            | Kind::AgentFinished { result: text, .. } => Some(text),
            Kind::RunFinished(ending) => Some(&ending.result),
            _ => None,
        };
        let render = |source: &String| if source.is_empty() { String::new() } else { markdown::prose(source) };
        Self { html: source.filter(|_| with_html).map(render), event }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Window {
    /// Start after the event with this `seq`.
    #[serde(default)]
    after: Seq,
    /// Add `html` to the events that hold Markdown.
    #[serde(default)]
    html: bool,
}

async fn list_events(
    caller: Caller,
    Path(Id { id }): Path<Id>,
    Query(window): Query<Window>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Shown>> {
    let (run, limit, mut items) = (caller.find(&id).await?, paging.limit()?, Vec::new());
    let mut after = paging.position()?.map_or(window.after, Seq::from);
    while items.len() < limit && after < run.last_seq {
        let mut page = caller.runtime.events(&run.id, after).await?;
        page.truncate(limit - items.len());
        after = page.last().and_then(|last| last.seq).unwrap_or(Seq::MAX);
        items.extend(page.into_iter().map(|event| Shown::new(event, window.html)));
    }
    Ok(Json(Page { items, next: (after < run.last_seq).then(|| after.to_string()) }))
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    id: String,
    seq: Seq,
}

#[derive(Serialize, JsonSchema)]
struct Text {
    text: String,
}

async fn get_text(caller: Caller, Path(Item { id, seq }): Path<Item>) -> Reply<Text> {
    let text = caller.runtime.text(&caller.find(&id).await?.id, seq).await?;
    Ok(Json(Text { text: text.ok_or_else(|| Problem::not_found(format!("Event {seq} has no text.")))? }))
}

#[derive(Deserialize, JsonSchema)]
struct Ending {
    /// Close the stream once the run is not at work. Otherwise it stays open for later turns.
    #[serde(default)]
    until_stopped: bool,
}

struct EventStream;

impl OperationOutput for EventStream {
    type Inner = Shown;

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        let mut responses = Json::<Shown>::inferred_responses(context, operation);
        for (_, response) in &mut responses {
            response.description =
                "Each message's data is one event, and its id the `seq`. `Last-Event-ID` overrides `after`.".to_owned();
            response.content =
                response.content.drain(..).map(|(_, media)| ("text/event-stream".to_owned(), media)).collect();
        }
        responses
    }
}

/// Stored events are only ever read from the journal, by `cursor`, so none can be missed or sent twice.
struct Reader {
    app: Arc<App>,
    caller: Caller,
    run: String,
    until_stopped: bool,
    cursor: Seq,
    /// With a shared store, which relays what any process does.
    relayed: Option<watch::Receiver<Progress>>,
    sent: Sent,
    queue: VecDeque<Event>,
    checked: Instant,
    _place: OwnedSemaphorePermit,
}

impl Reader {
    /// `None` ends the stream. A client that comes back is then told why.
    async fn next(&mut self) -> Option<Event> {
        while self.queue.is_empty() {
            if self.checked.elapsed() > RECHECK {
                self.app.holder(&self.caller.credential).await.ok()??;
                self.checked = Instant::now();
            }
            // Both before reading, so that what is stored in between is not slept through or left behind.
            self.relayed.take_if(|relayed| relayed.has_changed().is_err());
            let mut progress = self.relayed.clone().or_else(|| self.caller.progress(&self.run));
            progress.iter_mut().for_each(watch::Receiver::mark_unchanged);
            let is_last_look = self.until_stopped && self.caller.find(&self.run).await.ok()?.status != Status::Running;
            self.queue.extend(self.caller.runtime.events(&self.run, self.cursor).await.ok()?);
            self.cursor = self.queue.back().and_then(|last| last.seq).unwrap_or(self.cursor);
            self.queue.extend(progress.iter().flat_map(|progress| progress.borrow().news(self.cursor, &mut self.sent)));
            match &mut progress {
                _ if !self.queue.is_empty() => {}
                _ if is_last_look => return None,
                Some(progress) => drop(tokio::time::timeout(RECHECK, progress.changed()).await),
                None => tokio::time::sleep(POLL).await,
            }
        }
        self.queue.pop_front()
    }
}

async fn stream_events(
    app: State,
    caller: Caller,
    Path(Id { id }): Path<Id>,
    Query(Window { after, html }): Query<Window>,
    Query(Ending { until_stopped }): Query<Ending>,
    headers: HeaderMap,
) -> Outcome<Like<EventStream>> {
    let last = text(&headers, "last-event-id").filter(|last| !last.is_empty()).map(str::parse).transpose();
    let cursor = last.map_err(|_| Problem::bad_request("Last-Event-ID is an event's `seq`."))?.unwrap_or(after);
    let too_many = |_| Problem::rate_limited("You have too many event streams open. Close some.".to_owned(), 10);
    let (RunSummary { id: run, last_seq, .. }, _place) =
        (caller.find(&id).await?, Arc::clone(&caller.streams).try_acquire_owned().map_err(too_many)?);
    let relayed = caller.runtime.store().is_shared().then(|| Progress::relayed(&caller.runtime, &run, last_seq));
    let (closing, (sent, queue)) = (app.closing.clone().cancelled_owned(), Default::default());
    let reader = Reader {
        app: app.0,
        caller,
        run,
        until_stopped,
        cursor,
        relayed,
        sent,
        queue,
        checked: Instant::now(),
        _place,
    };
    let message = move |event: Event| {
        let message = event.seq.map_or_else(sse::Event::default, |seq| sse::Event::default().id(seq.to_string()));
        message.data(serde_json::json!(Shown::new(event, html)).to_string())
    };
    let events = futures_util::stream::unfold(reader, async |mut reader| Some((reader.next().await?, reader)));
    // Some proxies and browsers hold the headers back until the body begins.
    let opening = futures_util::stream::iter([sse::Event::default().retry(Duration::from_secs(1))]);
    let stream = opening.chain(events.map(message)).take_until(closing).map(Ok::<_, Infallible>);
    Ok(Like::new(([("x-accel-buffering", "no")], Sse::new(stream).keep_alive(KeepAlive::new().interval(KEEP_ALIVE)))))
}
