//! Talks to models: three wire protocols, their dialects, and a script that stands in for one in tests and demos.
//!
//! [`Model::complete`] makes one attempt. Whether and when to try again is the caller's business, guided by
//! [`ModelError`].

mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod inspection;
mod lessons;
mod media;
mod repetition;
mod schema;
mod script;
mod server;
mod text_mode;
mod wire;

use std::collections::HashMap;

use longhaul_core::assessment::{ServerReport, Style};
use longhaul_core::event::Flaw;
use longhaul_core::message::{Prompt, Purpose, Reply};
use longhaul_core::settings::{Address, Profile};
use longhaul_core::usage::Usage;
use tokio::sync::Notify;

pub use self::error::ModelError;
pub use self::inspection::Inspection;
pub use self::media::Drawing;
use self::repetition::Repetition;
use self::script::Script;
use self::server::Server;

/// How many bytes of one passage over and over end a reply. Prose never needs so many.
const REPEATED_TEXT_BYTES: usize = 1_000;
/// The same within a call, where a file may rightly have many lines alike.
const REPEATED_ARGUMENT_BYTES: usize = 16_000;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub purpose: Purpose,
    pub run: &'a str,
    pub agent: &'a str,
    /// How many steps the agent has taken. A script plays the reply at this position.
    pub step: u64,
    pub prompt: &'a Prompt,
    /// The bytes of the prompt's images, by blob.
    pub images: &'a HashMap<String, Vec<u8>>,
    pub style: Style,
    /// Forbid tool calls.
    pub text_only: bool,
    /// The output limit for a provider that demands one.
    pub reply_room: u64,
}

/// A reply that arrived to its end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    /// Why it must not be acted on.
    pub flaw: Option<Flaw>,
    /// `None` if the server did not say. The cost is there only if the server stated it.
    pub usage: Option<Usage>,
}

/// A piece of a reply that is still arriving.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// Part of a tool call's arguments.
    Call(&'a str),
}

pub type OnDelta<'a> = &'a mut (dyn FnMut(Delta<'_>) + Send);

pub struct Model(Backend);

enum Backend {
    Server(Box<Server>),
    Script(Box<Script>),
}

impl Model {
    /// A model served at `address`. Nothing is sent yet.
    pub fn at(address: Address, profile: Profile) -> Result<Self, ModelError> {
        Ok(Self(Backend::Server(Box::new(Server::new(address, profile)?))))
    }

    /// A model that plays the replies in `source`, a YAML file that errors call `origin`.
    pub fn scripted(origin: &str, source: &str) -> Result<Self, ModelError> {
        Ok(Self(Backend::Script(Box::new(Script::parse(origin, source)?))))
    }

    /// Whether a `llama-server` has loaded its model.
    pub async fn is_ready(&self) -> bool {
        match &self.0 {
            Backend::Server(server) => server.is_ready().await,
            Backend::Script(_) => true,
        }
    }

    /// Asks the model's server about it.
    pub async fn inspect(&self) -> Inspection {
        match &self.0 {
            Backend::Server(server) => inspection::inspect(server).await,
            Backend::Script(_) => Inspection::Whole(ServerReport::default()),
        }
    }

    pub async fn complete(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        match &self.0 {
            Backend::Server(server) => complete_in_style(server, request, on_delta).await,
            Backend::Script(script) => script.play(request, on_delta),
        }
    }
}

async fn complete_in_style(
    server: &Server,
    request: &Request<'_>,
    on_delta: OnDelta<'_>,
) -> Result<Completion, ModelError> {
    let in_text_mode = request.style.text_mode || server.is_in_text_mode();
    if !in_text_mode || request.prompt.tools.is_empty() {
        return complete_unless_repetitive(server, request, None, on_delta).await;
    }
    let prompt = text_mode::prompt(request);
    let in_text = Request { prompt: &prompt, ..*request };
    let mut completion = complete_unless_repetitive(server, &in_text, Some(request), on_delta).await?;
    if completion.flaw.is_none() {
        text_mode::read(&mut completion.reply, request.prompt);
        on_delta(Delta::Text(&completion.reply.text));
    }
    Ok(completion)
}

/// Hangs up on a reply that repeats itself. In text mode, `native` is the request that `request` was made from.
async fn complete_unless_repetitive(
    server: &Server,
    request: &Request<'_>,
    native: Option<&Request<'_>>,
    on_delta: OnDelta<'_>,
) -> Result<Completion, ModelError> {
    // A small model is slow, and is far more likely to be stuck than to mean it.
    let argument_bytes = if request.style.small_prompt { REPEATED_TEXT_BYTES } else { REPEATED_ARGUMENT_BYTES };
    let mut in_prose = Repetition::new(REPEATED_TEXT_BYTES);
    let mut in_arguments = Repetition::new(argument_bytes);
    let mut written = String::new();
    let mut is_repetitive = false;
    let stop = Notify::new();
    let mut watch = |delta: Delta<'_>| {
        let delta = match delta {
            // In text mode the stream is JSON, which is not for people to read.
            Delta::Text(piece) if native.is_some() => Delta::Call(piece),
            other => other,
        };
        let (piece, repetition) = match delta {
            Delta::Text(piece) | Delta::Reasoning(piece) => (piece, &mut in_prose),
            Delta::Call(piece) => (piece, &mut in_arguments),
        };
        if is_repetitive {
            return;
        }
        written.push_str(piece);
        on_delta(delta);
        if repetition.push(piece) {
            is_repetitive = true;
            stop.notify_one();
        }
    };
    let outcome = tokio::select! {
        outcome = server.complete(request, native.and_then(text_mode::schema), &mut watch) => Some(outcome),
        () = stop.notified() => None,
    };
    let usage = match outcome {
        Some(outcome) if !is_repetitive => return outcome,
        Some(Ok(completion)) => completion.usage,
        _ => None,
    };
    Ok(Completion { reply: Reply { text: written, ..Reply::default() }, flaw: Some(Flaw::Repetitive), usage })
}
