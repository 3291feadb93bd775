//! Errors, classed by what the caller should do next.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use longhaul_core::settings::{Dialect, Span};
use longhaul_core::{text, yaml};
use regex::{Regex, RegexBuilder};
use reqwest::header::HeaderMap;
use serde_json::{Map, Value};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// Try again, no sooner than `retry_after`.
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
    /// A cap on use that lifts by itself, but not soon.
    #[error("{message}")]
    UsageLimit { message: String, retry_after: Option<Duration> },
    /// Make the prompt smaller. `limit` and `counted` are the provider's figures, where it gave them.
    #[error("{message}")]
    Overflow { message: String, limit: Option<u64>, counted: Option<u64> },
    /// The server refused something that the next request will do differently: try again at once.
    #[error("{0}")]
    Adapted(String),
    /// The provider objects to the prompt's content, and will again.
    #[error("{0}")]
    Moderated(String),
    /// The provider has halted the agent for what it was doing. Neither a retry nor another model may carry on
    /// until a person has reviewed the work.
    #[error("{0}")]
    SafetyStop(String),
    /// A person must act: the key, the account, the address or the model is wrong.
    #[error("{0}")]
    NeedsOperator(String),
    /// The request was refused for a reason that is not recognised.
    #[error("{0}")]
    Rejected(String),
    /// The script is invalid or has run out.
    #[error("{0}")]
    Script(String),
}

impl ModelError {
    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::Transient { message: message.into(), retry_after: None }
    }
}

/// Ends the message of an error that a wrong key causes.
pub(crate) const KEY_REFUSED: &str = "The provider refuses the key: check it, then resume.";

static WORDINGS: LazyLock<Vec<(String, Regex)>> = LazyLock::new(|| {
    let classes: Map<String, Value> = yaml::parse("errors.yaml", include_str!("../data/errors.yaml")).expect("valid");
    let compile = |patterns: &Value| {
        let patterns: Vec<&str> = patterns.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        RegexBuilder::new(&patterns.join("|")).case_insensitive(true).build().expect("valid patterns")
    };
    classes.into_iter().map(|(class, patterns)| (class, compile(&patterns))).collect()
});

/// An error as a server sent it: in a reply's body, or in an event of a stream that began well.
#[derive(Debug, Default)]
pub(crate) struct Complaint {
    pub(crate) status: Option<u16>,
    pub(crate) body: Value,
    pub(crate) retry_after: Option<Duration>,
}

impl Complaint {
    pub(crate) fn in_stream(body: Value) -> Self {
        Self { body, ..Self::default() }
    }

    pub(crate) fn from_reply(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let body = serde_json::from_str(body).unwrap_or_else(|_| Value::String(body.to_owned()));
        Self { status: Some(status), body, retry_after: retry_after(headers) }
    }

    pub(crate) fn classify(self, dialect: Dialect) -> ModelError {
        // Gemini wraps its errors in an array.
        let body = self.body.get(0).unwrap_or(&self.body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let field = |name: &str| match &error[name] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let said = [error.as_str().unwrap_or_default().to_owned(), field("message"), field("detail")];
        let mut said = said.into_iter().find(|said| !said.is_empty()).unwrap_or_else(|| error.to_string());
        // OpenRouter passes the real provider's words on here.
        said.extend(error["metadata"]["raw"].as_str().map(|raw| format!(" {raw}")));
        let code = field("code");
        let status = self.status.or_else(|| code.parse().ok().filter(|code| (400..600).contains(code)));
        let evidence = format!("{code} {} {said}", field("type"));
        let class = WORDINGS.iter().find(|(_, wording)| wording.is_match(&evidence)).map(|(class, _)| class.as_str());

        let label =
            [status.map(|status| status.to_string()), Some(code.clone()).filter(|code| code.parse::<u16>().is_err())];
        let label: Vec<String> = label.into_iter().flatten().filter(|part| !part.is_empty()).collect();
        let message = format!("{} {}", label.join(" "), text::brief(&said, 600)).trim().to_owned();
        let retry_after = self.retry_after;
        match (class, status) {
            (Some("safety_stop"), _) => ModelError::SafetyStop(message),
            (Some("overflow" | "over_allowance"), _) | (_, Some(413)) => {
                let limit = error["n_ctx"].as_u64().or_else(|| figure(&LIMIT, &said));
                let counted = error["n_prompt_tokens"].as_u64().or_else(|| figure(&COUNTED, &said));
                ModelError::Overflow { message, limit, counted }
            }
            (Some("moderation"), _) => ModelError::Moderated(message),
            (Some("usage_limit"), _) => ModelError::UsageLimit { message, retry_after },
            // At DashScope an empty account is a 400, and every 429 is a throttle however it is worded.
            (_, Some(429)) if dialect == Dialect::Qwen => ModelError::Transient { message, retry_after },
            (Some("credit"), _) | (_, Some(402)) => {
                ModelError::NeedsOperator(format!("{message} The account is out of credit: add some, then resume."))
            }
            (Some("key"), _) | (_, Some(401 | 403)) => ModelError::NeedsOperator(format!("{message} {KEY_REFUSED}")),
            (_, Some(300..=399 | 404 | 405)) => ModelError::NeedsOperator(format!(
                "{message} Check the model's id, model.api, and that the base URL is the API's own, with its /v1."
            )),
            (Some("throttle"), _) | (_, Some(408 | 409 | 425 | 429 | 500..)) => {
                ModelError::Transient { message, retry_after }
            }
            (Some("rejection"), None) => ModelError::Rejected(message),
            (_, None) if !evidence.contains("invalid_request") => ModelError::Transient { message, retry_after },
            _ => ModelError::Rejected(message),
        }
    }
}

static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"(?:maximum (?:context|prompt) length (?:is|of)|token limit:?|: Limit|context (?:size|length) (?:of )?\(?|tokens allowed \(?|should be \[1,|>)";
    Regex::new(&format!(r"(?i){before}\s*(\d[\d,]{{2,}})")).expect("valid pattern")
});

static COUNTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:resulted in|too long:|input token count \(|request \()\s*(\d[\d,]{2,})").expect("valid pattern")
});

fn figure(pattern: &Regex, said: &str) -> Option<u64> {
    pattern.captures(said)?[1].replace(',', "").parse().ok()
}

/// `Retry-After` as seconds or as a date, or OpenAI's `Retry-After-Ms`.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, scale: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok();
    let until = |text: &str| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    let stated = header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)));
    let wait = header("retry-after-ms").and_then(|text| seconds(text, 0.001)).or(stated)?;
    Some(wait.min(Span::LONGEST.0))
}
