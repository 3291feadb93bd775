//! Routes for a run's events: by the page, and as a stream of server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, Operation};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::StreamExt;
use longhaul_core::event::Seq;
use longhaul_core::public::{Event, Kind, Role};
use longhaul_core::system::PROPOSE_PLAN;
use longhaul_engine::{RefusedBy, admin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DocumentedAs, IdPath, Routes, State};
use crate::advice::{self, SpentBudget};
use crate::auth::Caller;
use crate::error::{ApiError, ApiResult, JsonResult};
use crate::event_reader::EventReader;
use crate::guard::header_text;
use crate::markdown;
use crate::paging::{Page, Paging};

const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// How long a client is told to wait before it reconnects.
const RECONNECT_DELAY: Duration = Duration::from_secs(1);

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
pub(super) struct RunEvent {
    #[serde(flatten)]
    event: Event,
    /// Its Markdown, rendered and sanitised, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    /// Who refused a call that was not made.
    #[serde(skip_serializing_if = "Option::is_none")]
    refused_by: Option<RefusedBy>,
    /// Whose budget has stopped the turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    spent_budget: Option<SpentBudget>,
}

impl RunEvent {
    pub(super) fn new(mut event: Event, with_html: bool) -> Self {
        let refused_by = admin::refuser_of(&event);
        let spent_budget = SpentBudget::of(&event);
        if with_html {
            advice::reword_event(&mut event);
        }
        let html = if with_html { markdown_of(&event).map(markdown::render_without_images) } else { None };
        Self { event, html, refused_by, spent_budget }
    }
}

fn markdown_of(event: &Event) -> Option<&str> {
    match &event.kind {
        Kind::Message { role: Role::Assistant | Role::Agent, text, .. }
        | Kind::Checkpoint { text, .. }
        | Kind::Note { text, .. }
        | Kind::Question { tool: None, text, .. }
        | Kind::AgentFinished { result: text, .. } => Some(text.as_str()),
        Kind::Question { tool: Some(tool), text, .. } if tool == PROPOSE_PLAN => Some(text.as_str()),
        Kind::RunFinished(ending) => Some(ending.result.as_str()),
        _ => None,
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Window")]
struct EventsQuery {
    /// Start after the event with this `seq`.
    #[serde(default)]
    after: Seq,
    /// Add `html` to the events that hold Markdown, and word Longhaul's own advice for the console.
    #[serde(default)]
    html: bool,
}

async fn list_events(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    Query(query): Query<EventsQuery>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<RunEvent>> {
    let run = caller.find(&id).await?;
    let limit = paging.limit()?;
    let mut after = paging.position()?.map_or(query.after, Seq::from);

    let mut items = Vec::new();
    while items.len() < limit && after < run.last_seq {
        let mut page = caller.runtime.events(&run.id, after).await?;
        page.truncate(limit - items.len());
        after = page.last().and_then(|last| last.seq).unwrap_or(Seq::MAX);
        items.extend(page.into_iter().map(|event| RunEvent::new(event, query.html)));
    }

    let next = if after < run.last_seq { Some(after.to_string()) } else { None };
    Ok(Json(Page { items, next }))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Item")]
struct EventPath {
    id: String,
    seq: Seq,
}

#[derive(Serialize, JsonSchema)]
struct Text {
    text: String,
}

async fn get_text(caller: Caller, Path(EventPath { id, seq }): Path<EventPath>) -> JsonResult<Text> {
    let run = caller.find(&id).await?;
    match caller.runtime.text(&run.id, seq).await? {
        Some(text) => Ok(Json(Text { text })),
        None => Err(ApiError::not_found(format!("Event {seq} has no text."))),
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Ending")]
struct StreamQuery {
    /// Close the stream once the run is not at work. Otherwise it stays open for later turns.
    #[serde(default)]
    until_stopped: bool,
}

/// Describes the stream in the OpenAPI document.
struct EventStream;

impl OperationOutput for EventStream {
    type Inner = RunEvent;

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        let mut responses = Json::<RunEvent>::inferred_responses(context, operation);
        for (_, response) in &mut responses {
            response.description =
                "Each message's data is one event, and its id the `seq`. `Last-Event-ID` overrides `after`.".to_owned();
            response.content =
                response.content.drain(..).map(|(_, media)| ("text/event-stream".to_owned(), media)).collect();
        }
        responses
    }
}

async fn stream_events(
    app: State,
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    Query(EventsQuery { after, html }): Query<EventsQuery>,
    Query(StreamQuery { until_stopped }): Query<StreamQuery>,
    headers: HeaderMap,
) -> ApiResult<DocumentedAs<EventStream>> {
    let cursor = last_event_id(&headers)?.unwrap_or(after);
    let run = caller.find(&id).await?;
    let closing = app.closing.clone().cancelled_owned();
    let reader = EventReader::open(app.0, caller, run, cursor, until_stopped)?;

    let events = futures_util::stream::unfold(reader, async |mut reader| Some((reader.next().await?, reader)));
    let messages = events.map(move |event| to_message(event, html));
    // Some proxies and browsers hold the headers back until the body begins.
    let opening = futures_util::stream::iter([sse::Event::default().retry(RECONNECT_DELAY)]);
    let stream = opening.chain(messages).take_until(closing).map(Ok::<_, Infallible>);

    let body = Sse::new(stream).keep_alive(KeepAlive::new().interval(KEEP_ALIVE));
    // This header keeps nginx from buffering the stream.
    Ok(DocumentedAs::new(([("x-accel-buffering", "no")], body)))
}

fn last_event_id(headers: &HeaderMap) -> ApiResult<Option<Seq>> {
    match header_text(headers, "last-event-id") {
        None | Some("") => Ok(None),
        Some(id) => id.parse().map(Some).map_err(|_| ApiError::bad_request("Last-Event-ID is an event's `seq`.")),
    }
}

fn to_message(event: Event, with_html: bool) -> sse::Event {
    let mut message = sse::Event::default();
    if let Some(seq) = event.seq {
        message = message.id(seq.to_string());
    }
    let json = serde_json::json!(RunEvent::new(event, with_html));
    message.data(json.to_string())
}
