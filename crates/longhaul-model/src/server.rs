//! One streamed request over HTTP, under its three time limits.

mod adapting;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use longhaul_core::event::Flaw;
use longhaul_core::message::Purpose;
use longhaul_core::settings::{Address, Api, Profile, Span, ToolMode};
use longhaul_core::text;
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Client, RequestBuilder, Response};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use self::adapting::Attempt;
use crate::error::{Complaint, KEY_REFUSED};
use crate::lessons::{Guesses, ImageLessons, Lessons};
use crate::wire::{self, Assembler, Outgoing, ToolLists};
use crate::{Completion, Delta, ModelError, OnDelta, Request};

/// Far above the longest real reply with all its framing.
const MOST_REPLY_BYTES: usize = 256 << 20;
const MOST_ERROR_BYTES: usize = 64 << 10;
/// How long to wait for the end of a finished stream, so that its connection can be used again.
const DRAIN: Duration = Duration::from_millis(100);

pub(crate) struct Server {
    http: Client,
    address: Address,
    profile: Profile,
    lessons: Mutex<Lessons>,
    images: Mutex<ImageLessons>,
    guesses: Mutex<Guesses>,
    tools: ToolLists,
}

impl Server {
    pub(crate) fn new(address: Address, profile: Profile) -> Result<Self, ModelError> {
        let mut builder = Client::builder()
            .default_headers(standing_headers(&profile)?)
            .user_agent(concat!("longhaul/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(30))
            // A redirect would take the key along.
            .redirect(reqwest::redirect::Policy::none());
        if address.is_loopback() {
            builder = builder.no_proxy();
            if !address.is_https() {
                // Loading the system's certificates is most of the time that a launch takes.
                builder = builder.tls_certs_only([]);
            }
        }
        let http = builder.build().map_err(|error| ModelError::NeedsOperator(causes(&error)))?;
        let images = Mutex::new(ImageLessons::new(profile.settings.vision == Some(false)));
        Ok(Self {
            http,
            address,
            profile,
            lessons: Mutex::default(),
            images,
            guesses: Mutex::default(),
            tools: ToolLists::default(),
        })
    }

    pub(crate) async fn is_ready(&self) -> bool {
        let health = self.http.get(self.address.endpoint("health")).timeout(Duration::from_secs(5)).send().await;
        health.is_ok_and(|response| !response.status().is_server_error())
    }

    /// A request that only asks the server about itself. It carries the key, as any other does.
    pub(crate) fn client(&self) -> &Client {
        &self.http
    }

    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    /// Whether the settings ask for text mode, or the server has answered a request with tools by saying that it takes none.
    pub(crate) fn is_in_text_mode(&self) -> bool {
        self.profile.settings.tool_mode == Some(ToolMode::Text) || self.lessons.lock().text_mode
    }

    /// `schema` is a JSON Schema that the reply's text is to be held to.
    pub(crate) async fn complete(
        &self,
        request: &Request<'_>,
        schema: Option<Value>,
        on_delta: OnDelta<'_>,
    ) -> Result<Completion, ModelError> {
        let guess = self.guesses.lock().get(request);
        let mut lessons = self.lessons.lock().clone();
        lessons.refused_features.extend(guess.features.iter().copied());
        let selection = self.images.lock().select(request, &guess.images);
        let outgoing = Outgoing {
            request,
            prompt: &selection.prompt,
            images_left_out: &selection.left_out,
            profile: &self.profile,
            lessons: &lessons,
            schema,
        };

        let mut begun = false;
        let mut forward = |delta: Delta<'_>| {
            begun = true;
            on_delta(delta);
        };
        let limit = self.profile.request_timeout();
        let outcome = timeout(limit, self.exchange(&outgoing, &mut forward)).await.unwrap_or_else(|_| {
            Err(ModelError::transient(format!(
                "the reply was not finished after {} (model.request_timeout)",
                Span(limit)
            )))
        });
        let attempt = Attempt { outgoing: &outgoing, selection: &selection, guess: &guess };
        if begun || outcome.is_ok() {
            self.confirm(&attempt);
        }
        let mut completion = match outcome {
            Ok(completion) => completion,
            // A server that began to reply had no objection to the request's form.
            Err(error) if begun => return Err(error),
            Err(error) => return Err(self.with_regional_advice(self.adapt(error, &attempt))),
        };
        if let Some(echo) = &mut completion.reply.echo {
            echo.author = outgoing.author();
            echo.lineage = outgoing.lineage_at(outgoing.prompt.messages.len());
        }
        // llama.cpp's Responses API calls a reply completed even when the limit has cut it.
        if outgoing.api() == Api::Responses
            && let Some(limit) = self.profile.settings.max_output
            && completion.usage.is_some_and(|usage| usage.output_tokens >= limit.get())
        {
            completion.flaw = Some(Flaw::CutOff);
        }
        Ok(completion)
    }

    pub(crate) fn id(&self) -> &str {
        &self.profile.id
    }

    pub(crate) fn post(&self, path: &str, agent: &str, purpose: Purpose) -> RequestBuilder {
        let request = self.http.post(self.address.endpoint(path));
        request
            .header("x-longhaul-agent", agent.escape_default().to_string())
            .header("x-longhaul-purpose", purpose.name())
    }

    /// For a reply that is not streamed.
    pub(crate) async fn exchange_whole(&self, request: RequestBuilder) -> Result<Value, ModelError> {
        let response = request
            .timeout(self.profile.request_timeout())
            .send()
            .await
            .map_err(|error| ModelError::transient(causes(&error)))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = self.whole_body(response, MOST_REPLY_BYTES).await?;
        if status.is_success() {
            parse(&body)
        } else {
            Err(Complaint::from_reply(status.as_u16(), &headers, &body)
                .classify(self.profile.settings.dialect.unwrap_or_default()))
        }
    }

    /// A good key is refused by the same provider's other region.
    fn with_regional_advice(&self, error: ModelError) -> ModelError {
        if let ModelError::NeedsOperator(message) = &error
            && message.ends_with(KEY_REFUSED)
            && let Some(advice) = self.profile.regional_advice()
        {
            return ModelError::NeedsOperator(format!("{message} {advice}"));
        }
        error
    }

    fn not_sent(&self, error: &reqwest::Error) -> ModelError {
        let mut message = causes(error);
        if error.is_connect() && self.profile.name.starts_with("llamacpp:") {
            message.push_str(
                ". By default llama-server listens on port 8080 or 9931, depending on its version: \
                 set providers.llamacpp.base_url to match",
            );
        }
        ModelError::transient(message)
    }

    async fn exchange(&self, outgoing: &Outgoing<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        let body = outgoing.body(&self.tools);
        let mut post = self.post(wire::path(outgoing.api()), outgoing.request.agent, outgoing.request.purpose);
        if let Some((name, value)) = outgoing.beta_header() {
            post = post.header(name, value);
        }
        let sending = post
            .header(CONTENT_TYPE, "application/json")
            // Wrapped, it is freed once it is sent. The client would otherwise keep it, to send it again if an
            // HTTP/2 connection closes. The caller tries again then, as after any other passing fault.
            .body(Body::wrap(Body::from(body)))
            .send();
        let patience = self.profile.first_token_timeout();
        let response = timeout(patience, sending).await.map_err(|_| silence(patience))?;
        let response = response.map_err(|error| self.not_sent(&error))?;

        let dialect = self.profile.settings.dialect.unwrap_or_default();
        let (status, headers) = (response.status(), response.headers().clone());
        if !status.is_success() {
            let body = self.whole_body(response, MOST_ERROR_BYTES).await.unwrap_or_default();
            return Err(Complaint::from_reply(status.as_u16(), &headers, &body).classify(dialect));
        }
        let mut assembler = outgoing.assembler();
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if content_type.starts_with("text/html") {
            let problem = format!("{} is a web page, not an API. Check that the base URL has its /v1.", self.address);
            return Err(ModelError::NeedsOperator(problem));
        } else if content_type.starts_with("application/json") {
            let body = self.whole_body(response, MOST_REPLY_BYTES).await?;
            assembler.take_whole(parse(&body)?, on_delta).map_err(|complaint| complaint.classify(dialect))?;
        } else {
            self.read_stream(response, &mut *assembler, on_delta).await?;
        }
        assembler.finish()
    }

    async fn whole_body(&self, mut response: Response, most: usize) -> Result<String, ModelError> {
        let mut body = Vec::new();
        while body.len() < most
            && let Some(chunk) = next_chunk(&mut response, self.profile.first_token_timeout()).await?
        {
            body.extend(chunk);
        }
        Ok(text::decode(&body).0.into_owned())
    }

    async fn read_stream(
        &self,
        response: Response,
        assembler: &mut dyn Assembler,
        on_delta: OnDelta<'_>,
    ) -> Result<(), ModelError> {
        let begun = &AtomicBool::new(false);
        // The silence is timed on bytes, below the parser, so that keep-alive comments count as signs of life.
        let bytes = stream::try_unfold((response, 0), move |(mut response, received)| async move {
            let begun = begun.load(Ordering::Relaxed);
            let patience = if begun { self.profile.stall_timeout() } else { self.profile.first_token_timeout() };
            if received > MOST_REPLY_BYTES {
                return Err(ModelError::Rejected(format!("the reply is longer than {} MB", MOST_REPLY_BYTES >> 20)));
            }
            let chunk = next_chunk(&mut response, patience).await?;
            Ok(chunk
                .map(|chunk| (chunk.len(), chunk))
                .map(|(size, chunk)| (std::io::Cursor::new(chunk), (response, received + size))))
        });
        // The parser holds back a last event that lacks its blank line.
        let bytes = bytes.chain(stream::iter([Ok(std::io::Cursor::new(b"\n\n".to_vec()))]));
        let mut events = std::pin::pin!(SseByteStream::new(bytes.boxed()));
        let mut forward = |delta: Delta<'_>| {
            begun.store(true, Ordering::Relaxed);
            on_delta(delta);
        };
        while !assembler.is_closed() {
            let data = match events.next().await {
                Some(Ok(event)) => event.data.unwrap_or_default(),
                // A reply that was whole before the line dropped is paid for; only its usage may be lost.
                Some(Err(_)) if assembler.is_whole() => return Ok(()),
                Some(Err(sse_stream::Error::Body(error))) => {
                    return Err(error
                        .downcast::<ModelError>()
                        .map_or_else(|other| ModelError::transient(causes(&*other)), |own| *own));
                }
                Some(Err(error)) => return Err(ModelError::transient(format!("the stream is garbled: {error}"))),
                None => return Ok(()),
            };
            let event = match data.trim() {
                "" => continue,
                "[DONE]" => {
                    assembler.take_done();
                    break;
                }
                _ => parse(&data)?,
            };
            let dialect = self.profile.settings.dialect.unwrap_or_default();
            assembler.take_event(event, &mut forward).map_err(|complaint| complaint.classify(dialect))?;
        }
        let _ = timeout(DRAIN, async { while let Some(Ok(_)) = events.next().await {} }).await;
        Ok(())
    }
}

async fn next_chunk(response: &mut Response, patience: Duration) -> Result<Option<Vec<u8>>, ModelError> {
    let chunk = timeout(patience, response.chunk()).await.map_err(|_| silence(patience))?;
    Ok(chunk.map_err(|error| ModelError::transient(causes(&error)))?.map(Vec::from))
}

fn parse(data: &str) -> Result<Value, ModelError> {
    serde_json::from_str(data).map_err(|error| ModelError::transient(format!("the reply is cut or garbled: {error}")))
}

fn silence(patience: Duration) -> ModelError {
    ModelError::transient(format!(
        "the server was silent for {} (model.stall_timeout, .first_token_timeout)",
        Span(patience)
    ))
}

/// An error with its causes, which is where `reqwest` keeps what is useful.
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain: Vec<String> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    chain.join(": ")
}

fn standing_headers(profile: &Profile) -> Result<HeaderMap, ModelError> {
    let key = profile.settings.api_key.as_ref().map(|key| key.expose());
    let mut pairs = Vec::new();
    if profile.api() == Api::Anthropic {
        pairs.push(("anthropic-version", "2023-06-01".to_owned()));
        pairs.extend(key.map(|key| ("x-api-key", key.to_owned())));
    } else {
        pairs.extend(key.map(|key| ("authorization", format!("Bearer {key}"))));
    }
    pairs.extend(profile.settings.headers.iter().map(|(name, value)| (name.as_str(), value.expose().to_owned())));
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let invalid = || ModelError::NeedsOperator(format!("`{name}` is not a valid header; check model.headers."));
        let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    Ok(headers)
}
