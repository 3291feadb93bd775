//! Talks to models: three wire protocols, their dialects, and a script that stands in for one in tests and demos.
//!
//! [`Model::complete`] makes one attempt. Whether and when to try again is the caller's business, guided by
//! [`ModelError`].

mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod lessons;
mod media;
mod schema;
mod script;
mod server;
mod text_mode;
mod wire;

use std::collections::HashMap;

use longhaul_core::message::{Prompt, Purpose, Reply};
use longhaul_core::settings::{Address, Profile};
use longhaul_core::usage::Usage;

pub use self::error::ModelError;
pub use self::media::Drawing;
use self::script::Script;
use self::server::Server;

pub struct Request<'a> {
    pub purpose: Purpose,
    pub run: &'a str,
    pub agent: &'a str,
    /// How many steps the agent has taken. A script plays the reply at this position.
    pub step: u64,
    pub prompt: &'a Prompt,
    /// The bytes of the prompt's images, by blob.
    pub images: &'a HashMap<String, Vec<u8>>,
    /// Forbid tool calls.
    pub text_only: bool,
    /// The output limit for a provider that demands one.
    pub reply_room: u64,
}

/// A reply that arrived to its end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    /// It ran into the output limit, so it must not be acted on.
    pub cut_off: bool,
    /// `None` if the server did not say. The cost is there only if the server stated it.
    pub usage: Option<Usage>,
}

/// A piece of a reply that is still arriving.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// Part of a tool call's arguments.
    Call,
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

    pub async fn complete(&self, request: &Request<'_>, on_delta: OnDelta<'_>) -> Result<Completion, ModelError> {
        match &self.0 {
            Backend::Server(server) => server.complete(request, on_delta).await,
            Backend::Script(script) => script.play(request, on_delta),
        }
    }
}
