//! Kinds of value that settings have. Each checks itself while it is parsed, so that an error has a line.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use url::{Host, Url};

/// A key or a header value. It never prints itself.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret(String);

impl Secret {
    pub const MASK: &str = "[secret]";

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Secret {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        if text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            Ok(Self(text.to_owned()))
        } else {
            Err("a key or header can hold only plain ASCII on one line; look for a full-width or invisible character")
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(Self::MASK)
    }
}

/// The same for `30` and `"30"`.
fn as_written(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    }
}

/// A length of time: `500ms`, `1h 30m`, or a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Span(pub Duration);

impl Span {
    /// Ten years: beyond any use, and far from overflowing a clock.
    pub const LONGEST: Self = Self::seconds(10 * 365 * 24 * 60 * 60);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl TryFrom<Value> for Span {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = as_written(&value);
        // To `humantime`, `15M` is fifteen months, which nobody means here.
        let parsed = match text.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
        };
        match parsed {
            Some(duration) if duration <= Self::LONGEST.0 => Ok(Self(duration)),
            _ => Err(format!("`{text}` is not a length of time up to ten years; write it like 500ms, 90s or 2h")),
        }
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(formatter)
    }
}

/// US dollars: `2.5` or `$2.50`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Amount(pub(crate) f64);

impl Amount {
    pub const ZERO: Self = Self(0.0);
    const TOO_LARGE: f64 = 1e12;

    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<Value> for Amount {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = match &value {
            Value::String(text) => text.trim().trim_start_matches('$').parse::<f64>().ok(),
            other => other.as_f64(),
        };
        match number {
            Some(dollars) if (0.0..Self::TOO_LARGE).contains(&dollars) => Ok(Self(dollars)),
            _ => Err(format!("{value} is not an amount of US dollars; write it like 2.50")),
        }
    }
}

/// A limit on what a turn may cost: an [`Amount`], or `unlimited`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum CostLimit {
    Dollars(Amount),
    Unlimited,
}

impl CostLimit {
    /// Where no limit is set, a turn pauses each time that it has spent this much.
    pub(crate) const DEFAULT: Amount = Amount(100.0);
    const UNLIMITED: &str = "unlimited";
}

impl TryFrom<Value> for CostLimit {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        if as_written(&value).eq_ignore_ascii_case(Self::UNLIMITED) {
            return Ok(Self::Unlimited);
        }
        match Amount::try_from(value) {
            Ok(amount) => Ok(Self::Dollars(amount)),
            Err(problem) => Err(format!("{problem}, or as {}", Self::UNLIMITED)),
        }
    }
}

impl From<CostLimit> for Value {
    fn from(limit: CostLimit) -> Self {
        match limit {
            CostLimit::Dollars(amount) => amount.get().into(),
            CostLimit::Unlimited => CostLimit::UNLIMITED.into(),
        }
    }
}

/// A number above zero: `200000`, `200,000`, `200k` or `1.5M`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Count(pub(crate) u64);

impl Count {
    /// Below this, a float holds every whole number exactly.
    const TOO_LARGE: f64 = 1e15;
    /// How far from a whole number rounding may have taken one such as `1.1k`.
    const ROUNDING_ERROR: f64 = 1e-6;

    pub fn get(self) -> u64 {
        self.0
    }
}

impl TryFrom<Value> for Count {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        if let Some(number) = parse_with_unit(&as_written(&value).to_lowercase())
            && (1.0..Self::TOO_LARGE).contains(&number)
            && (number - number.round()).abs() < Self::ROUNDING_ERROR
        {
            return Ok(Self(number.round() as u64));
        }
        Err(format!("{value} is not a whole number above 0; write it like 30 or 200k"))
    }
}

/// Reads a number that may end in `k` or `m`, and may have separators between its thousands.
fn parse_with_unit(text: &str) -> Option<f64> {
    let (digits, scale) = if let Some(digits) = text.strip_suffix('k') {
        (digits, 1e3)
    } else if let Some(digits) = text.strip_suffix('m') {
        (digits, 1e6)
    } else {
        (text, 1.0)
    };
    // `1,5k` may mean one and a half thousand.
    if digits.split(',').skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let number: f64 = digits.replace([',', '_'], "").parse().ok()?;
    Some(number * scale)
}

/// Reads a number from 0 to 255, which may be written as text.
pub(crate) fn small_number<'de, D: Deserializer<'de>>(source: D) -> Result<u8, D::Error> {
    let value = Value::deserialize(source)?;
    let text = as_written(&value);
    text.parse().map_err(|_| de::Error::custom(format!("{value} is not a whole number from 0 to {}", u8::MAX)))
}

/// A count that is `DEFAULT` unless it is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Preset<const DEFAULT: u64>(Count);

impl<const DEFAULT: u64> Default for Preset<DEFAULT> {
    fn default() -> Self {
        Self(Count(DEFAULT))
    }
}

impl<const DEFAULT: u64> Preset<DEFAULT> {
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

/// Gives types the schema of a number that may also be written as text, such as `200k`.
macro_rules! number_or_text {
    ($($kind:ty),*) => { $(impl schemars::JsonSchema for $kind {
        fn schema_name() -> std::borrow::Cow<'static, str> {
            stringify!($kind).into()
        }

        fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
            schemars::json_schema!({"type": ["number", "string"]})
        }
    })* };
}
number_or_text!(Count, Amount);

/// The base URL of an API.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address(Url);

impl Address {
    /// The URL of the endpoint at `path` below this one.
    pub fn endpoint(&self, path: &str) -> String {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')));
        url.into()
    }

    /// The URL of `path` beside the `/v1` that this address ends in, where a server has the endpoints of its own.
    pub fn beside(&self, path: &str) -> Url {
        let own = self.0.path().trim_end_matches('/');
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{path}", own.strip_suffix("/v1").unwrap_or(own)));
        url
    }

    pub fn same_server(&self, other: &Self) -> bool {
        let same_host = self.0.host() == other.0.host() || (self.is_loopback() && other.is_loopback());
        same_host && self.0.port_or_known_default() == other.0.port_or_known_default()
    }

    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut url = match Url::parse(text.trim()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => return Err("not a web address; write it like https://api.example.com/v1"),
        };
        // Addresses are journalled and shown.
        if has_credentials(&url) {
            return Err("an address cannot hold a password or key; put that in api_key or headers");
        }

        // People paste the whole endpoint from a provider's example.
        let path = url.path().trim_end_matches('/');
        let base = ["/chat/completions", "/responses", "/messages"].iter().find_map(|end| path.strip_suffix(end));
        let base = base.unwrap_or(path).to_owned();
        url.set_path(&base);
        Ok(Self(url))
    }
}

fn has_credentials(url: &Url) -> bool {
    let has_key = url.query_pairs().any(|(name, _)| {
        let name = name.to_lowercase();
        ["key", "token", "secret"].iter().any(|word| name.contains(word))
    });
    has_key || !url.username().is_empty() || url.password().is_some()
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.0.into()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
