//! When a schedule fires.

use std::fmt;
use std::time::Duration;

use croner::Cron;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use longhaul_core::settings::Span;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A time as a person or a model writes it. One of `at`, `every` and `cron` is given.
#[derive(Debug, Clone, Default)]
pub struct When {
    pub at: Option<String>,
    pub every: Option<String>,
    pub cron: Option<String>,
    /// Defaults to this machine's, which is then kept.
    pub zone: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    #[serde(flatten)]
    rule: Rule,
    /// `None` where this machine's zone has no name.
    zone: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    At(Timestamp),
    Every(Span),
    Cron(String),
}

impl Timing {
    pub(crate) fn parse(When { at, every, cron, zone }: &When) -> Result<Self> {
        let unknown =
            |name: &str| Error::Input(format!("`{name}` is no time zone; name one like Asia/Shanghai or UTC."));
        let zone = zone
            .as_deref()
            .map_or_else(|| Ok(TimeZone::system()), |name| TimeZone::get(name.trim()).map_err(|_| unknown(name)))?;
        let rule = match (at, every, cron) {
            (Some(at), None, None) => Rule::At(instant(at, &zone)?),
            (None, Some(every), None) => {
                let unit = every.trim().trim_start_matches(|letter: char| !letter.is_alphabetic());
                if unit.is_empty()
                    || unit == "M"
                    || ["mon", "y"].iter().any(|long| unit.to_lowercase().starts_with(long))
                {
                    return Err(Error::Input(format!(
                        "Write the interval `{every}` with a unit from seconds to weeks, like 30m or 2h. For months, use cron."
                    )));
                }
                let span = Span::try_from(serde_json::Value::from(every.as_str())).map_err(Error::Input)?;
                let too_short = || Error::Input("An interval is at least a second.".to_owned());
                Rule::Every(Some(span).filter(|span| span.0.as_secs() > 0).ok_or_else(too_short)?)
            }
            (None, None, Some(cron)) => {
                let pattern = Vec::from_iter(cron.split_whitespace()).join(" ");
                let problem = |problem: &dyn fmt::Display| {
                    Error::Input(format!(
                        "`{cron}` is not a cron pattern such as `0 9 * * MON-FRI` (minute, hour, day, month, weekday): {problem}"
                    ))
                };
                // Dialects disagree on whether a sixth field is the second or the year.
                if pattern.split(' ').count() != 5 && !pattern.starts_with('@') {
                    return Err(problem(&"it must have five fields"));
                }
                pattern.parse::<Cron>().map_err(|error| problem(&error))?;
                Rule::Cron(pattern)
            }
            _ => return Err(Error::Input("Give exactly one of `at`, `every` and `cron`.".to_owned())),
        };
        Ok(Self { rule, zone: zone.iana_name().map(str::to_owned) })
    }

    fn time_zone(&self) -> TimeZone {
        self.zone.as_ref().and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system)
    }

    /// The first time after `now`. An interval is counted from `since`, so that it does not drift.
    pub fn next(&self, since: Timestamp, now: Timestamp) -> Option<Timestamp> {
        match &self.rule {
            Rule::At(at) => Some(*at).filter(|at| *at > now),
            Rule::Every(span) => {
                let (span, passed) =
                    (i64::try_from(span.0.as_millis()).ok()?, now.as_millisecond() - since.as_millisecond());
                Timestamp::from_millisecond(since.as_millisecond() + (passed.div_euclid(span) + 1) * span).ok()
            }
            Rule::Cron(pattern) => {
                let now = jiff::ZonedDateTime::new(Timestamp::from_second(now.as_second()).ok()?, self.time_zone());
                Some(pattern.parse::<Cron>().ok()?.find_next_occurrence(&now, false).ok()?.timestamp())
            }
        }
    }

    pub(crate) fn fires_within(&self, gap: Duration) -> bool {
        matches!(self.rule, Rule::Every(span) if span.0 < gap)
    }

    /// `time` on the schedule's own clock.
    pub fn local(&self, time: Timestamp) -> String {
        let local = self.time_zone().to_datetime(time);
        local.strftime(if local.second() == 0 { "%F %R" } else { "%F %T" }).to_string()
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = self.zone.as_deref().unwrap_or("local time");
        match &self.rule {
            Rule::At(at) => write!(formatter, "at {} {zone}", self.local(*at)),
            Rule::Every(span) => write!(formatter, "every {span}"),
            Rule::Cron(pattern) => write!(formatter, "by cron {pattern} {zone}"),
        }
    }
}

/// A date with the year first, in any usual spelling, and a time of day; or that time alone.
fn instant(text: &str, zone: &TimeZone) -> Result<Timestamp> {
    let plain = text.trim().replace(['/', '.', '年', '月'], "-").replace(['日', 'T', 't'], " ").replace('：', ":");
    let plain = Vec::from_iter(plain.split_whitespace()).join(" ");
    let has_year_first = plain.split('-').next().is_some_and(|year| year.len() == 4);
    let formats = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"];
    let civil = || formats.iter().filter(|_| has_year_first).find_map(|format| DateTime::strptime(format, &plain).ok());
    // A time of day alone is the next one.
    let today = || {
        let (time, now) = (jiff::civil::Time::strptime("%H:%M", &plain).ok()?, zone.to_datetime(Timestamp::now()));
        Some(if time > now.time() { now.date() } else { now.date().tomorrow().ok()? }.to_datetime(time))
    };
    let civil = || civil().or_else(today);
    let parsed = text
        .trim()
        .replace(" +", "+")
        .replace(" -", "-")
        .parse::<Timestamp>()
        .ok()
        .or_else(|| zone.to_timestamp(civil()?).ok());
    parsed.ok_or_else(|| {
        Error::Input(format!("`{text}` is not a date and time. Write the year first, like 2030-01-31 09:00."))
    })
}
