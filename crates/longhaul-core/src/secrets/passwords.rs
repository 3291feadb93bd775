//! Finds the passwords in addresses and connection strings.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use regex::Regex;

/// How the names of such fields end, as in `Password=…;`, `?sslpassword=…` and `-Dhttps.proxyPassword=…`.
const FIELD_ENDINGS: [&str; 9] =
    ["password", "passwd", "pwd", "secret", "token", "apikey", "api_key", "accountkey", "accesskey"];

/// `scheme://user:password@host`. People leave an `@` or a `/` in the password unescaped.
static IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^\s:/\[]*):([^\s/]+|[^\s@,]+)@"));
/// `scheme://token@host`. A shorter word is a user's name.
static TOKEN_IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"://()([^\s:/@]{20,})@"));
/// `user:password@host:port`, and MySQL's `user:password@tcp(host)/name`.
static BEFORE_PORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([^\s:/@]+):(\S+)@(?:[a-z]+\(|[A-Za-z0-9.-]+:[0-9]+(?:/|$))"));
/// `user:password@host/name`, and `user:password@example.com`. With a `/` in the password, it is a list of folders.
static BEFORE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([^\s:/@]+):([^\s/]+)@[A-Za-z0-9.-]*(?:/|\.[a-z]{2,}$)"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

pub(super) struct Password<'a> {
    /// What stands right before it, and right after. With these, even a short one can be told from ordinary text.
    before: String,
    pub(super) text: &'a str,
    after: &'static str,
    pub(super) user: Option<&'a str>,
}

impl Password<'_> {
    /// `text` in the password's place, with what stands around that.
    pub(super) fn in_context(&self, text: &str) -> String {
        format!("{}{text}{}", self.before, self.after)
    }

    /// As it is written, as a program decodes it, and as `curl -v` shows it in a header.
    pub(super) fn spellings(&self) -> Vec<String> {
        let mut spellings = vec![self.text.to_owned()];
        if let Some(user) = self.user {
            let user = percent_decode_str(user).decode_utf8_lossy();
            let decoded = percent_decode_str(self.text).decode_utf8_lossy();
            spellings.push(STANDARD.encode(format!("{user}:{decoded}")));
            spellings.push(decoded.into_owned());
        }
        spellings
    }
}

pub(super) fn find(value: &str) -> Vec<Password<'_>> {
    let mut passwords = in_fields(value);
    // Few variables get past this, so few runs pay for compiling the patterns.
    if !value.contains('@') || !value.contains(':') {
        return passwords;
    }
    if value.contains("://") {
        passwords.extend(before_hosts(&IN_URL, value));
        passwords.extend(before_hosts(&TOKEN_IN_URL, value));
    } else {
        passwords.extend(before_hosts(&BEFORE_PORT, value));
        passwords.extend(before_hosts(&BEFORE_NAME, value));
    }
    passwords
}

/// `pattern` captures a user and a password.
fn before_hosts<'a>(pattern: &Regex, value: &'a str) -> Vec<Password<'a>> {
    let mut passwords = Vec::new();
    for found in pattern.captures_iter(value) {
        let (_, [user, text]) = found.extract();
        // In `https://registry:4873/@scope`, the colon is that of a port.
        let is_port = text.split_once('/').is_some_and(|(start, _)| start.parse::<u16>().is_ok());
        if !is_port {
            passwords.push(Password { before: format!("{user}:"), text, after: "@", user: Some(user) });
        }
    }
    passwords
}

/// The values of fields such as `password=…`.
fn in_fields(value: &str) -> Vec<Password<'_>> {
    let mut passwords = Vec::new();
    for (at, _) in value.match_indices('=') {
        let Some(start) = start_of_field_name(value[..at].trim_end()) else { continue };
        let (text, offset) = field_value(&value[at + 1..]);
        // `PWD=/some/folder` is no password.
        if !text.is_empty() && !text.starts_with('/') {
            let before = value[start..at + 1 + offset].to_owned();
            passwords.push(Password { before, text, after: "", user: None });
        }
    }
    passwords
}

/// Where the last word of a secret field's name starts, if `text` ends with one.
fn start_of_field_name(text: &str) -> Option<usize> {
    FIELD_ENDINGS.iter().find_map(|ending| {
        let start = text.len().checked_sub(ending.len())?;
        if text.get(start..)?.eq_ignore_ascii_case(ending) { Some(start) } else { None }
    })
}

/// The value at the start of `rest`, without its quotes, and its offset there.
fn field_value(rest: &str) -> (&str, usize) {
    let trimmed = rest.trim_start();
    let (inner, ends) = match trimmed.chars().next() {
        Some('\'') => (&trimmed[1..], "'"),
        Some('"') => (&trimmed[1..], "\""),
        Some('{') => (&trimmed[1..], "}"),
        _ => (trimmed, ";&, \n"),
    };
    let text = inner.split(|letter: char| ends.contains(letter)).next().unwrap_or_default();
    (text, rest.len() - inner.len())
}
