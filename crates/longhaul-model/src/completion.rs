//! One attempt at a reply, with the two things that are the same on every wire: text mode, and hanging up on a reply
//! that repeats itself.

use longhaul_core::event::Flaw;
use longhaul_core::message::Reply;
use tokio::sync::Notify;

use crate::client::ApiClient;
use crate::repetition::RepetitionDetector;
use crate::{Completion, Delta, ModelError, OnDelta, Request, text_mode};

/// A reply is stopped once it has repeated one passage for this many bytes. Prose never needs so many.
const REPEATED_TEXT_BYTES: usize = 1_000;
/// The same limit within a call's arguments, where a file may rightly have many lines alike.
const REPEATED_ARGUMENT_BYTES: usize = 16_000;

pub(crate) async fn complete(
    client: &ApiClient,
    request: &Request<'_>,
    on_delta: OnDelta<'_>,
) -> Result<Completion, ModelError> {
    let in_text_mode = request.style.text_mode || client.is_in_text_mode();
    if !in_text_mode || request.prompt.tools.is_empty() {
        return complete_unless_repetitive(client, request, None, on_delta).await;
    }

    let prompt = text_mode::prompt(request);
    let text_request = Request { prompt: &prompt, ..*request };
    let mut completion = complete_unless_repetitive(client, &text_request, Some(request), on_delta).await?;
    if completion.flaw.is_none() {
        text_mode::read(&mut completion.reply, request.prompt);
        on_delta(Delta::Text(&completion.reply.text));
    }
    Ok(completion)
}

/// Hangs up on a reply that repeats itself. In text mode, `native` is the request that `request` was made from.
async fn complete_unless_repetitive(
    client: &ApiClient,
    request: &Request<'_>,
    native: Option<&Request<'_>>,
    on_delta: OnDelta<'_>,
) -> Result<Completion, ModelError> {
    let mut monitor = ReplyMonitor::new(request);
    let stop = Notify::new();
    let mut forward = |delta: Delta<'_>| {
        if monitor.is_repetitive {
            return;
        }
        let delta = match delta {
            // In text mode the stream is JSON, which is not for people to read.
            Delta::Text(piece) if native.is_some() => Delta::Call(piece),
            other => other,
        };
        on_delta(delta);
        monitor.push(delta);
        if monitor.is_repetitive {
            stop.notify_one();
        }
    };

    let schema = native.and_then(text_mode::schema);
    let outcome = tokio::select! {
        outcome = client.complete(request, schema, &mut forward) => Some(outcome),
        () = stop.notified() => None,
    };
    let usage = match outcome {
        Some(outcome) if !monitor.is_repetitive => return outcome,
        Some(Ok(completion)) => completion.usage,
        _ => None,
    };
    let reply = Reply { text: monitor.received, ..Reply::default() };
    Ok(Completion { reply, flaw: Some(Flaw::Repetitive), usage })
}

/// Follows a reply as it arrives, and notices when it repeats itself.
struct ReplyMonitor {
    prose: RepetitionDetector,
    arguments: RepetitionDetector,
    received: String,
    is_repetitive: bool,
}

impl ReplyMonitor {
    fn new(request: &Request<'_>) -> Self {
        // A small model is slow, and is far more likely to be stuck than to mean the repetition.
        let argument_bytes = if request.style.small_prompt { REPEATED_TEXT_BYTES } else { REPEATED_ARGUMENT_BYTES };
        Self {
            prose: RepetitionDetector::new(REPEATED_TEXT_BYTES),
            arguments: RepetitionDetector::new(argument_bytes),
            received: String::new(),
            is_repetitive: false,
        }
    }

    fn push(&mut self, delta: Delta<'_>) {
        let (piece, detector) = match delta {
            Delta::Text(piece) | Delta::Reasoning(piece) => (piece, &mut self.prose),
            Delta::Call(piece) => (piece, &mut self.arguments),
        };
        self.received.push_str(piece);
        if detector.push(piece) {
            self.is_repetitive = true;
        }
    }
}
