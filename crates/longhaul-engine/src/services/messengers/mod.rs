//! Speaking to ntfy, Slack, Telegram and the like. Nothing here knows what a message is about.

pub(crate) mod chats;
mod feishu;
mod formats;
mod telegram;

use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::secrets::Secrets;
use longhaul_core::settings::{Channel, Secret};
use longhaul_core::text;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde_json::{Value, json};

use self::formats::{FORMATS, Format, ReceiverKind, fill_tree};
use crate::{Error, Result};

/// For all the requests of one message.
pub(crate) const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_PROBLEM_CHARACTERS: usize = 200;
const CUT: &str = "\n[… the rest is cut]";

/// What is to be said. If it is too long for a service, only its `body` is cut.
#[derive(Default)]
pub(crate) struct Message {
    /// The same for every attempt to send it.
    pub(crate) id: String,
    pub(crate) run: String,
    pub(crate) occasion: Value,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) footer: String,
}

/// What a chat has written.
pub(crate) struct Incoming {
    pub(crate) chat: String,
    pub(crate) user: String,
    /// Unique within its chat.
    pub(crate) id: String,
    /// The id of the message that it replies to.
    pub(crate) reply_to: Option<String>,
    pub(crate) sent_at: Timestamp,
    pub(crate) text: String,
}

/// Why a service has not done what it was asked. The texts hold no key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Undelivered {
    /// It may work later, and not before the time that the service has named.
    #[error("{0}")]
    Unavailable(String, Option<Duration>),
    #[error("{0}")]
    Refused(String),
}

/// One of the user's channels, with its service's format.
pub(crate) struct Messenger {
    pub(crate) name: String,
    channel: Channel,
    format: &'static Format,
}

/// A connection on which a service hands over what chats write.
pub(crate) enum Receiver {
    Telegram(telegram::Updates),
    Feishu(Box<feishu::Connection>),
}

impl Receiver {
    /// Waits for the next messages. After a crash, a service may hand over some of them again.
    pub(crate) async fn next(&mut self, messenger: &Messenger) -> Result<Vec<Incoming>, Undelivered> {
        match self {
            Self::Telegram(updates) => updates.next(messenger).await,
            Self::Feishu(connection) => connection.next().await,
        }
    }
}

impl Messenger {
    /// Refuses settings with which nothing could be sent.
    pub(crate) fn new(name: &str, channel: &Channel) -> Result<Self> {
        let invalid = |problem: String| Error::Setup(format!("notify.{name}: {problem}."));
        if !text::is_name(name) {
            return Err(invalid("a channel's name is ASCII letters, digits, _ and -".to_owned()));
        }
        let service = channel.service.as_deref().unwrap_or(name).to_lowercase();
        let Some(format) = FORMATS.get(&service) else {
            let known: Vec<&str> = FORMATS.keys().map(String::as_str).collect();
            return Err(invalid(format!("set `service` to one of {}", known.join(", "))));
        };

        let messenger = Self { name: name.to_owned(), channel: channel.clone(), format };
        let values = messenger.values(&Message::default(), "");
        if let Some(missing) = format.needs.iter().find(|key| values[key.as_str()].as_str().is_none_or(str::is_empty)) {
            return Err(invalid(format!("{service} needs `{missing}`")));
        }
        if !Url::parse(&messenger.url()).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(invalid("`url` must begin with https:// or http://".to_owned()));
        }
        messenger.own_headers().map_err(invalid)?;
        if let Some(body) = &channel.body {
            fill_tree(body, &values).map_err(invalid)?;
        }
        Ok(messenger)
    }

    /// Whether it writes to paired chats, and hears from them.
    pub(crate) fn has_chats(&self) -> bool {
        self.format.receiver.is_some()
    }

    /// Sends `message`, to `chat` if the service has chats. Returns the id that the service has given it, if any.
    pub(crate) async fn send(&self, message: &Message, chat: &str) -> Result<Option<String>, Undelivered> {
        let sent = tokio::time::timeout(SEND_TIMEOUT, self.log_in_and_send(message, chat)).await;
        let reply = sent.unwrap_or_else(|_| {
            Err(Undelivered::Unavailable("it did not answer in time".to_owned(), Some(SEND_TIMEOUT)))
        })?;
        Ok(self.format.message_id.as_ref().and_then(|pointer| id_of(reply.pointer(pointer)?)))
    }

    pub(crate) async fn connect(&self) -> Result<Receiver, Undelivered> {
        match self.format.receiver {
            Some(ReceiverKind::Telegram) => Ok(Receiver::Telegram(telegram::Updates::new(self)?)),
            Some(ReceiverKind::Feishu) => Ok(Receiver::Feishu(Box::new(feishu::Connection::open(self).await?))),
            None => Err(Undelivered::Refused("it only sends".to_owned())),
        }
    }

    async fn log_in_and_send(&self, message: &Message, chat: &str) -> Result<Value, Undelivered> {
        let client = self.client()?;
        let mut values = self.values(message, chat);
        if let Some(login) = &self.format.login {
            let reply = self.exchange(login.build(&client, &values).map_err(Undelivered::Refused)?).await?;
            values["access_token"] = reply.pointer(&self.format.access_token).cloned().unwrap_or_default();
        }

        let mut send = self.format.send.clone();
        if let Some(body) = &self.channel.body {
            send.body = body.clone();
        }
        let request = send.build(&client, &values).map_err(Undelivered::Refused)?;
        self.exchange(request.headers(self.own_headers().map_err(Undelivered::Refused)?)).await
    }

    /// The reply to `request` as JSON, which is null if it is none.
    async fn exchange(&self, request: RequestBuilder) -> Result<Value, Undelivered> {
        let response = request.send().await.map_err(|error| self.unreachable(&error.without_url()))?;
        let status = response.status();
        let wait = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let body = response.bytes().await.map_err(|error| self.unreachable(&error.without_url()))?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();

        let mut is_accepted = status.is_success();
        let mut is_busy =
            status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT);
        if let Some(acceptance) = &self.format.accepted {
            let code = reply.pointer(&acceptance.field);
            is_accepted &= code == Some(&acceptance.value);
            is_busy |= code.is_some_and(|code| acceptance.busy.contains(code));
        }
        if is_accepted {
            return Ok(reply);
        }
        let problem = self.shown(&format!("it answered {status}: {}", text::decode(&body).0));
        Err(if is_busy {
            Undelivered::Unavailable(problem, wait.map(Duration::from_secs))
        } else {
            Undelivered::Refused(problem)
        })
    }

    fn unreachable(&self, error: &dyn std::error::Error) -> Undelivered {
        let causes: Vec<String> =
            std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
        Undelivered::Unavailable(self.shown(&causes.join(": ")), None)
    }

    /// A service may quote the request in its error.
    fn shown(&self, problem: &str) -> String {
        let Channel { url, token, secret, headers, .. } = &self.channel;
        let keys = [url, token, secret].into_iter().flatten().chain(headers.values()).map(Secret::expose);
        // It may also quote only the path, after the scheme and the host.
        let parts_of_url = exposed(url).split(['/', '?', '&', '=']).skip(3);
        text::brief(&Secrets::new(keys.chain(parts_of_url)).mask(problem.to_owned()), MAX_PROBLEM_CHARACTERS)
    }

    fn client(&self) -> Result<Client, Undelivered> {
        // A redirect would take the text and the keys along. Only HTTP/1.1 can be upgraded to a WebSocket.
        let mut builder = Client::builder().redirect(reqwest::redirect::Policy::none()).http1_only();
        let host = Url::parse(&self.url()).ok().and_then(|url| url.host_str().map(str::to_owned));
        if matches!(host.as_deref(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| self.unreachable(&error))
    }

    fn url(&self) -> String {
        let Some(default) = &self.format.default_url else { return exposed(&self.channel.url).to_owned() };
        let base = self.channel.url.as_ref().map_or(default.as_str(), Secret::expose);
        base.trim().trim_end_matches('/').to_owned()
    }

    fn own_headers(&self) -> Result<HeaderMap, String> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.channel.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose()).ok());
            let (name, value) =
                header.ok_or_else(|| format!("the header {name} has characters that HTTP does not allow"))?;
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// What the templates are filled in with.
    fn values(&self, message: &Message, chat: &str) -> Value {
        let title = self.escaped(&message.title);
        let footer = self.escaped(&message.footer);
        let mut body = self.escaped(&message.body);
        let room = self.format.max_bytes.saturating_sub(title.len() + footer.len() + CUT.len());
        if body.len() > room {
            body.truncate(body.floor_char_boundary(room));
            body.push_str(CUT);
        }
        let details = format!("{body}\n{footer}").trim().to_owned();

        let now = Timestamp::now();
        json!({
            "url": self.url(),
            "token": exposed(&self.channel.token),
            "secret": exposed(&self.channel.secret),
            "app_id": self.channel.app_id,
            "id": message.id,
            "run": message.run,
            "occasion": message.occasion,
            "chat": chat,
            "text": format!("{title}\n{details}").trim(),
            "title": title,
            "details": details,
            "seconds": now.as_second(),
            "milliseconds": now.as_millisecond(),
        })
    }

    fn escaped(&self, text: &str) -> String {
        let mut escaped = text.to_owned();
        for (markup, replacement) in &self.format.escapes {
            escaped = escaped.replace(markup, replacement);
        }
        escaped
    }
}

fn exposed(secret: &Option<Secret>) -> &str {
    secret.as_ref().map_or("", Secret::expose).trim()
}

/// Some services number their chats and messages, and others name them.
fn id_of(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        _ => None,
    }
}
