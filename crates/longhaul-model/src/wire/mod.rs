//! The three wire protocols. Each has a module that writes its requests and one that assembles its replies.

mod anthropic;
mod anthropic_stream;
mod chat;
mod chat_stream;
mod features;
mod responses;
mod responses_stream;
mod tools;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use longhaul_core::event::Flaw;
use longhaul_core::message::{Echo, Image, Prompt, Purpose, Reply, ToolCall};
use longhaul_core::settings::{Api, Cache, Dialect, Profile, ToolChoice};
use longhaul_core::text;
use longhaul_core::usage::Usage;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(crate) use self::tools::ToolLists;
use crate::error::Complaint;
use crate::lessons::{Feature, Lessons};
use crate::{Completion, ModelError, OnDelta, Request};

pub(crate) fn path(api: Api) -> &'static str {
    match api {
        Api::Chat => "chat/completions",
        Api::Responses => "responses",
        Api::Anthropic => "messages",
    }
}

pub(crate) fn assembler(api: Api) -> Box<dyn Assembler> {
    match api {
        Api::Chat => Box::<chat_stream::Stream>::default(),
        Api::Responses => Box::<responses_stream::Stream>::default(),
        Api::Anthropic => Box::<anthropic_stream::Stream>::default(),
    }
}

/// Puts a reply together from a stream's events.
pub(crate) trait Assembler: Send {
    fn take_event(&mut self, event: Value, on_delta: OnDelta<'_>) -> Result<(), Complaint>;
    /// Takes the body from a server that answered without streaming.
    fn take_whole(&mut self, body: Value, on_delta: OnDelta<'_>) -> Result<(), Complaint>;
    /// Takes the `[DONE]` line.
    fn take_done(&mut self) {}
    /// Whether the server has said that the reply is whole.
    fn is_whole(&self) -> bool;
    /// Whether nothing more will come.
    fn is_closed(&self) -> bool;
    fn finish(self: Box<Self>) -> Result<Completion, ModelError>;
}

/// A request on its way to one server.
pub(crate) struct Outgoing<'a> {
    pub(crate) request: &'a Request<'a>,
    /// The request's prompt, without the images that this server would refuse.
    pub(crate) prompt: &'a Prompt,
    /// For each of those images, the position of its message.
    pub(crate) images_left_out: &'a [usize],
    pub(crate) profile: &'a Profile,
    pub(crate) lessons: &'a Lessons,
    /// A JSON Schema that the reply's text must follow.
    pub(crate) schema: Option<Value>,
}

impl Outgoing<'_> {
    pub(crate) fn body(&self, lists: &ToolLists) -> Vec<u8> {
        #[derive(Serialize)]
        struct Body<'a> {
            #[serde(flatten)]
            fields: Value,
            #[serde(skip_serializing_if = "Option::is_none")]
            tools: Option<&'a RawValue>,
        }
        let tools = lists.written(self).filter(|_| !self.profile.settings.extra_body.contains_key("tools"));
        serde_json::to_vec(&Body { fields: self.fields(), tools: tools.as_deref() }).unwrap_or_default()
    }

    /// All but the tools.
    fn fields(&self) -> Value {
        let mut body = match self.api() {
            Api::Chat => chat::body(self),
            Api::Responses => responses::body(self),
            Api::Anthropic => anthropic::body(self),
        };
        body["temperature"] = json!(self.profile.settings.temperature);
        self.lessons.apply(&mut body);
        for (name, value) in &self.profile.settings.extra_body {
            lay(&mut body[name], value);
        }
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        body
    }

    pub(crate) fn api(&self) -> Api {
        if self.lessons.needs_responses { Api::Responses } else { self.profile.api() }
    }

    /// The header that turns on the features which are in beta.
    pub(crate) fn beta_header(&self) -> Option<(&'static str, String)> {
        match self.api() {
            Api::Anthropic => anthropic::beta_header(self),
            Api::Chat | Api::Responses => None,
        }
    }

    pub(crate) fn assembler(&self) -> Box<dyn Assembler> {
        if self.uses(Feature::ThinkingUpdates) {
            return Box::new(anthropic_stream::Stream::with_notes());
        }
        assembler(self.api())
    }

    pub(crate) fn author(&self) -> String {
        format!("{} {}", path(self.api()), self.profile.name)
    }

    /// The lineage of what comes before the message at `position`, as the server sees it. The prompt's own lineage
    /// does not know that a loaded tool joined the list at the start, or that an image was left out.
    pub(crate) fn lineage_at(&self, position: usize) -> String {
        let mut lineage = self.prompt.lineage.clone();
        let additions = self.prompt.additions.len();
        if additions > 0 && !self.uses(Feature::ToolAdditions) {
            lineage.push_str(&format!(", additions {additions}"));
        }
        let left_out = self.images_left_out.iter().filter(|message| **message < position).count();
        if left_out > 0 {
            lineage.push_str(&format!(", images left out {left_out}"));
        }
        lineage
    }

    fn dialect(&self) -> Dialect {
        self.profile.settings.dialect.unwrap_or_default()
    }

    /// `None` leaves the choice to the provider's default, which is `auto` everywhere.
    fn tool_choice(&self) -> Option<ToolChoice> {
        let configured = self.profile.settings.tool_choice;
        let wants_text = !matches!(self.request.purpose, Purpose::Act | Purpose::Probe);
        let forbidden = self.request.text_only || (wants_text && configured == Some(ToolChoice::Required));
        if forbidden { Some(ToolChoice::None) } else { configured }.filter(|_| !self.prompt.tools.is_empty())
    }

    fn refuses_echo(&self) -> bool {
        self.lessons.no_echo_in.as_ref().is_some_and(|scope| scope == "*" || *scope == self.prompt.lineage)
    }

    /// The reasoning to send back with `reply`, if this model wrote it.
    fn echo<'r>(&self, reply: &'r Reply) -> Option<&'r Echo> {
        reply.echo.as_ref().filter(|echo| !self.refuses_echo() && echo.author == self.author())
    }

    /// The same for Claude, whose signature covers everything before the reply at `position`, and is void once any
    /// of that has changed.
    fn signed_echo<'r>(&self, reply: &'r Reply, position: usize) -> Option<&'r Echo> {
        self.echo(reply).filter(|echo| echo.lineage == self.lineage_at(position))
    }

    /// The mark that asks for caching up to a point. `needed` says whether this provider caches nothing without it.
    fn cache_mark(&self, needed: bool) -> Option<Value> {
        match self.profile.settings.cache.unwrap_or_default() {
            _ if self.lessons.no_cache_marks => None,
            Cache::Off => None,
            Cache::Auto if !needed => None,
            Cache::Auto | Cache::FiveMinutes => Some(json!({"type": "ephemeral"})),
            Cache::OneHour => Some(json!({"type": "ephemeral", "ttl": "1h"})),
        }
    }

    /// Sends a run's requests to the machines that hold its cache.
    fn cache_key(&self) -> Option<&str> {
        let wanted = self.dialect() == Dialect::Openai && self.profile.settings.cache != Some(Cache::Off);
        wanted.then_some(self.request.run)
    }

    /// An image in base 64.
    fn image(&self, image: &Image) -> Option<String> {
        Some(BASE64_STANDARD.encode(self.request.images.get(&image.blob)?))
    }

    fn image_url(&self, image: &Image) -> Option<String> {
        Some(format!("data:{};base64,{}", image.media_type, self.image(image)?))
    }
}

fn lay(lower: &mut Value, upper: &Value) {
    match upper {
        Value::Object(fields) if lower.is_object() => {
            fields.iter().for_each(|(name, value)| lay(&mut lower[name], value))
        }
        _ => *lower = upper.clone(),
    }
}

/// The messages to mark for caching: the last, and the one that was last in the request before. Providers look only
/// a few blocks back from a mark, and one step with many calls can be longer than that.
fn cache_points(messages: &[Value]) -> impl Iterator<Item = usize> + use<> {
    let previous = messages.iter().rposition(|message| message["role"] == "assistant").and_then(|at| at.checked_sub(1));
    previous.into_iter().chain(messages.len().checked_sub(1))
}

/// For the protocols that take them as text.
fn call_arguments(call: &ToolCall) -> String {
    serde_json::to_string(&call.arguments).unwrap_or_default()
}

/// Fails if `event` carries an error, as events can in a stream that began with 200.
fn refuse_error(event: &Value) -> Result<(), Complaint> {
    let failed = !matches!(event["error"], Value::Null | Value::Bool(false)) || event["type"] == "error";
    if failed { Err(Complaint::in_stream(event.clone())) } else { Ok(()) }
}

/// A string that is there and not empty. Servers send `""`, `null` and nothing for the same thing.
fn present(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Arguments as text, although some servers send the object itself.
fn arguments_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A call whose `arguments` may be anything. They are never repaired: a guess could turn a cut command into another.
pub(crate) fn tool_call(id: &str, name: &str, arguments: &str) -> ToolCall {
    const MOST_NAME_CHARACTERS: usize = 64;
    // The name goes back to the provider in every later request, so it must be one that the provider accepts.
    let safe = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
    let name: String = name.trim().chars().map(safe).take(MOST_NAME_CHARACTERS).collect();
    let name = if name.is_empty() { "unnamed".to_owned() } else { name };
    let mut call = ToolCall { id: id.to_owned(), name, ..ToolCall::default() };
    let parsed = match serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments }) {
        // Encoded twice.
        Ok(Value::String(inner)) => serde_json::from_str(&inner),
        other => other,
    };
    let problem = match parsed {
        Ok(Value::Object(fields)) if depth(&fields.clone().into()) <= MOST_DEPTH => {
            call.arguments = fields;
            return call;
        }
        Ok(Value::Null) => return call,
        Ok(Value::Object(_)) => format!("they nest deeper than {MOST_DEPTH} levels"),
        Ok(_) => "they are not an object".to_owned(),
        Err(error) => error.to_string(),
    };
    call.malformed = Some(format!("{problem}, in: {}", text::brief(arguments, 200)));
    call
}

/// Well under the depth at which the JSON parser would refuse to read the journal back.
const MOST_DEPTH: usize = 64;

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Reasoning to keep. The server fills in whose it is.
fn echo(data: Value) -> Echo {
    Echo { author: String::new(), lineage: String::new(), data }
}

/// One request's usage, or `None` for the zeros that stand for "not counted".
fn usage(input: u64, cached: u64, cache_write: u64, output: u64) -> Option<Usage> {
    (input > 0).then_some(Usage {
        requests: 1,
        input_tokens: input,
        cached_tokens: cached.min(input),
        cache_write_tokens: cache_write.min(input),
        output_tokens: output,
        cost: None,
    })
}

/// Judges a finished reply by why it stopped. All three protocols' words are here, because gateways mix them.
/// A word that is not known is an ordinary end.
fn conclude(reason: &str, reply: Reply, usage: Option<Usage>) -> Result<Completion, ModelError> {
    let message = format!("the reply stopped with `{reason}`");
    // Gemini gives a kind and then a detail, as in `content_filter: RECITATION`.
    let kind = reason.split_once(':').map_or(reason, |(kind, _)| kind);
    match kind.trim().to_lowercase().as_str() {
        "model_context_window_exceeded" => Err(ModelError::Overflow { message, limit: None, counted: None }),
        "content_filter" | "sensitive" | "refusal" | "safety" | "prohibited_content" | "recitation" | "blocklist"
        | "spii" => Err(ModelError::Moderated(message)),
        "function_call_filter" | "malformed_function_call" => {
            Ok(Completion { reply, usage, flaw: Some(Flaw::MalformedCall) })
        }
        "network_error" | "error" | "abort" | "insufficient_system_resource" => Err(ModelError::transient(message)),
        "length" | "max_tokens" | "max_output_tokens" => Ok(Completion { reply, usage, flaw: Some(Flaw::CutOff) }),
        _ => Ok(Completion { reply, usage, flaw: None }),
    }
}

fn unfinished() -> ModelError {
    ModelError::transient("the stream ended before the reply did")
}
