//! When a schedule fires.

use std::fmt;
use std::time::Duration;

use croner::Cron;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use longhaul_core::settings::Span;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const CRON_FIELDS: usize = 5;
const DATE_FORMATS: [&str; 3] = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"];

/// A time as a person or a model writes it. One of `at`, `every` and `cron` is given.
#[derive(Debug, Clone, Default)]
pub struct When {
    pub at: Option<String>,
    pub every: Option<String>,
    pub cron: Option<String>,
    /// Defaults to this machine's, which is then kept.
    pub zone: Option<String>,
}

/// The times at which a schedule fires: a checked [`When`].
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
        let zone = match zone {
            Some(name) => parse_zone(name)?,
            None => TimeZone::system(),
        };
        let rule = match (at, every, cron) {
            (Some(at), None, None) => Rule::At(parse_instant(at, &zone)?),
            (None, Some(every), None) => Rule::Every(parse_interval(every)?),
            (None, None, Some(cron)) => Rule::Cron(parse_cron(cron)?),
            _ => return Err(Error::Input("Give exactly one of `at`, `every` and `cron`.".to_owned())),
        };
        Ok(Self { rule, zone: zone.iana_name().map(str::to_owned) })
    }

    /// A [`When`] that is parsed as this.
    pub(super) fn as_written(&self) -> When {
        let mut when = When { zone: self.zone.clone(), ..When::default() };
        match &self.rule {
            Rule::At(at) => when.at = Some(self.local(*at)),
            Rule::Every(span) => when.every = Some(span.to_string()),
            Rule::Cron(pattern) => when.cron = Some(pattern.clone()),
        }
        when
    }

    fn time_zone(&self) -> TimeZone {
        self.zone.as_ref().and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system)
    }

    /// The first time after `now`. An interval is counted from `since`, so that it does not drift.
    pub fn next(&self, since: Timestamp, now: Timestamp) -> Option<Timestamp> {
        match &self.rule {
            Rule::At(at) if *at > now => Some(*at),
            Rule::At(_) => None,
            Rule::Every(span) => {
                let interval = i64::try_from(span.0.as_millis()).ok()?;
                let passed = now.as_millisecond() - since.as_millisecond();
                let intervals = passed.div_euclid(interval) + 1;
                Timestamp::from_millisecond(since.as_millisecond() + intervals * interval).ok()
            }
            Rule::Cron(pattern) => {
                let whole_second = Timestamp::from_second(now.as_second()).ok()?;
                let now = ZonedDateTime::new(whole_second, self.time_zone());
                let cron: Cron = pattern.parse().ok()?;
                let next = cron.find_next_occurrence(&now, false).ok()?;
                Some(next.timestamp())
            }
        }
    }

    /// Whether it is an interval shorter than `gap`.
    pub(crate) fn fires_within(&self, gap: Duration) -> bool {
        matches!(self.rule, Rule::Every(span) if span.0 < gap)
    }

    /// `time` on the schedule's own clock.
    pub fn local(&self, time: Timestamp) -> String {
        let local = self.time_zone().to_datetime(time);
        let format = if local.second() == 0 { "%F %R" } else { "%F %T" };
        local.strftime(format).to_string()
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

fn parse_zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name.trim())
        .map_err(|_| Error::Input(format!("`{name}` is no time zone; name one like Asia/Shanghai or UTC.")))
}

fn parse_interval(every: &str) -> Result<Span> {
    let unit = every.trim().trim_start_matches(|letter: char| !letter.is_alphabetic());
    let lowercase = unit.to_lowercase();
    let is_months_or_years = unit == "M" || lowercase.starts_with("mon") || lowercase.starts_with('y');
    if unit.is_empty() || is_months_or_years {
        return Err(Error::Input(format!(
            "Write the interval `{every}` with a unit from seconds to weeks, like 30m or 2h. For months, use cron."
        )));
    }

    let span = Span::try_from(serde_json::Value::from(every)).map_err(Error::Input)?;
    if span.0.as_secs() == 0 {
        return Err(Error::Input("An interval is at least a second.".to_owned()));
    }
    Ok(span)
}

/// Checks a cron pattern, and returns it as it is stored.
fn parse_cron(cron: &str) -> Result<String> {
    let invalid = |problem: &dyn fmt::Display| {
        Error::Input(format!(
            "`{cron}` is not a cron pattern such as `0 9 * * MON-FRI` (minute, hour, day, month, weekday): {problem}"
        ))
    };
    let pattern = single_spaced(cron);
    // Dialects disagree on whether a sixth field is the second or the year.
    if pattern.split(' ').count() != CRON_FIELDS && !pattern.starts_with('@') {
        return Err(invalid(&"it must have five fields"));
    }
    pattern.parse::<Cron>().map_err(|error| invalid(&error))?;
    Ok(pattern)
}

/// Reads a date with the year first, in any usual spelling, and a time of day; or that time alone.
fn parse_instant(text: &str, zone: &TimeZone) -> Result<Timestamp> {
    let with_offset = text.trim().replace(" +", "+").replace(" -", "-");
    if let Ok(instant) = with_offset.parse::<Timestamp>() {
        return Ok(instant);
    }

    let plain = text.trim().replace(['/', '.', '年', '月'], "-").replace(['日', 'T', 't'], " ").replace('：', ":");
    let plain = single_spaced(&plain);
    if let Some(local) = parse_date(&plain).or_else(|| next_time_of_day(&plain, zone))
        && let Ok(instant) = zone.to_timestamp(local)
    {
        return Ok(instant);
    }
    Err(Error::Input(format!("`{text}` is not a date and time. Write the year first, like 2030-01-31 09:00.")))
}

fn parse_date(text: &str) -> Option<DateTime> {
    let year = text.split('-').next()?;
    if year.len() != "YYYY".len() {
        return None;
    }
    DATE_FORMATS.iter().find_map(|format| DateTime::strptime(format, text).ok())
}

/// The next time at which the clock in `zone` shows `text`.
fn next_time_of_day(text: &str, zone: &TimeZone) -> Option<DateTime> {
    let time = Time::strptime("%H:%M", text).ok()?;
    let now = zone.to_datetime(Timestamp::now());
    let date = if time > now.time() { now.date() } else { now.date().tomorrow().ok()? };
    Some(date.to_datetime(time))
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
