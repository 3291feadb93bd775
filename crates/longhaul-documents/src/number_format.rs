//! Numbers as a spreadsheet's format codes show them, and as a reader who will compute with them needs them.

use jiff::SignedDuration;
use jiff::civil::date;
use ssfmt::{DateSystem, FormatOptions};

/// Unicode's sign for a currency that is not named.
pub(crate) const ANY_CURRENCY: char = '¤';
const MILLISECONDS_PER_DAY: i64 = 86_400_000;
/// The day after the year 9999, where spreadsheets' dates end.
const END_OF_DATES: f64 = 2_958_466.0;
/// Excel takes no longer code.
const MAX_CODE_CHARACTERS: usize = 255;
/// A difference under both of these comes from binary arithmetic, and not from a format's rounding.
const RELATIVE_NOISE: f64 = 1e-11;
const ABSOLUTE_NOISE: f64 = 1e-6;

/// `value` as a cell with the format `code` shows it.
pub(crate) fn format_number(value: f64, code: &str, is_1904: bool) -> String {
    NumberFormat::new(code, is_1904).shown(value)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Number,
    Date,
    Time,
    Duration,
}

/// A format code, parsed once for all the cells that have it.
#[derive(Default)]
pub(crate) struct NumberFormat {
    kind: Kind,
    /// `None` for the general format, and for a code that cannot be read.
    parsed: Option<ssfmt::NumberFormat>,
    options: FormatOptions,
    /// Whether it shows thousands or millions, as `0.0,,` does.
    is_scaled: bool,
}

impl NumberFormat {
    pub(crate) fn new(code: &str, is_1904: bool) -> Self {
        let date_system = if is_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        let code = code.replace("G/通用格式", "General").replace("G/標準", "General");
        let is_general = ["", "@", "general", "standard"].contains(&code.to_lowercase().as_str());
        if is_general || code.chars().count() > MAX_CODE_CHARACTERS {
            return Self { kind: Kind::Number, parsed: None, options, is_scaled: false };
        }
        let kind = kind_of(&code);
        let is_scaled = kind == Kind::Number && is_scaled(&code);
        Self { kind, parsed: ssfmt::NumberFormat::parse(&code).ok(), options, is_scaled }
    }

    fn shown(&self, value: f64) -> String {
        match &self.parsed {
            // The library scales a whole number by whole division, so that 1,900 would be 1 thousand. The next
            // number that a float can hold is not whole.
            Some(parsed) if self.is_scaled && value != 0.0 && value.fract() == 0.0 => {
                parsed.format(value.abs().next_up().copysign(value), &self.options)
            }
            Some(parsed) if self.kind == Kind::Number || (0.0..END_OF_DATES).contains(&value) => {
                parsed.format(value, &self.options)
            }
            _ => general(value),
        }
    }

    /// `value` with nothing lost: a date has its year first, and a rounded number is followed by the stored one.
    pub(crate) fn unambiguous(&self, value: f64) -> String {
        if self.kind != Kind::Number {
            return self.moment(value).unwrap_or_else(|| general(value));
        }
        if self.parsed.is_none() {
            return general(value);
        }
        with_stored_value(self.shown(value).trim(), value)
    }

    fn moment(&self, value: f64) -> Option<String> {
        if !(0.0..END_OF_DATES).contains(&value.abs()) {
            return None;
        }
        let milliseconds = (value.abs() * MILLISECONDS_PER_DAY as f64).round() as i64;
        let days = milliseconds / MILLISECONDS_PER_DAY;
        let is_1904 = self.options.date_system == DateSystem::Date1904;
        let has_no_day = days == 0 && (self.kind == Kind::Time || !is_1904);
        if self.kind == Kind::Duration || has_no_day {
            let sign = if value < 0.0 { "-" } else { "" };
            return Some(format!("{sign}{}", clock(milliseconds)));
        }
        if value < 0.0 {
            return None;
        }

        // The 1900 system counts a 29 February 1900, which never was.
        let epoch = match days {
            _ if is_1904 => date(1904, 1, 1),
            ..=60 => date(1899, 12, 31),
            _ => date(1899, 12, 30),
        };
        let day = epoch.checked_add(SignedDuration::from_hours(days * 24)).ok()?;
        match milliseconds % MILLISECONDS_PER_DAY {
            // A sum of hours that has run past a day, in a format that drops the days.
            _ if self.kind == Kind::Time && days <= 366 => Some(clock(milliseconds)),
            0 => Some(day.to_string()),
            time => Some(format!("{day} {}", clock(time))),
        }
    }
}

/// A comma after the last digit divides by a thousand.
fn is_scaled(code: &str) -> bool {
    let digits = ['0', '#', '?'];
    code.match_indices(',').any(|(at, _)| code[..at].ends_with(digits) && !code[at + 1..].starts_with(digits))
}

fn clock(milliseconds: i64) -> String {
    let seconds = milliseconds / 1000;
    let time = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match milliseconds % 1000 {
        0 => time,
        rest => format!("{time}.{rest:03}"),
    }
}

/// A spreadsheet keeps 15 digits, and 0.1 + 0.2 differs from 0.3 only in the 17th.
pub(crate) fn general(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e18 {
        return (value as i64).to_string();
    }
    let rounded: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    if (1e-9..1e21).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// `shown`, and after it `value` if that cannot be told from it. A bare number comes without separators between its
/// thousands, which another region would read as a decimal mark.
pub(crate) fn with_stored_value(shown: &str, value: f64) -> String {
    let bare = shown.replace(',', "");
    if bare.parse::<f64>().is_ok() && tells_value(shown, value) {
        return bare;
    }
    if tells_value(shown, value) {
        return shown.to_owned();
    }
    format!("{shown} [stored {}]", general(value)).trim_start().to_owned()
}

fn tells_value(shown: &str, value: f64) -> bool {
    let digits: String = shown.chars().filter(|letter| letter.is_ascii_digit() || *letter == '.').collect();
    let Ok(mut told) = digits.parse::<f64>() else {
        // Accounts show zero as a dash.
        return value == 0.0 && shown.contains('-');
    };
    if shown.contains('%') {
        told /= 100.0;
    }
    if value < 0.0 && shown.contains(['-', '−', '(']) {
        told = -told;
    }
    let difference = (told - value).abs();
    difference <= ABSOLUTE_NOISE.min(value.abs() * RELATIVE_NOISE)
}

/// Told by the letters alone, so that a date is still known in a regional code that cannot be parsed.
fn kind_of(code: &str) -> Kind {
    let lower = code.to_lowercase().replace("general", "0");
    let mut letters = lower.chars();
    let mut bare = String::new();
    while let Some(letter) = letters.next() {
        match letter {
            ';' => break,
            '\\' | '_' | '*' => {
                letters.next();
            }
            '"' => {
                letters.find(|next| *next == '"');
            }
            '[' => {
                let inside: String = letters.by_ref().take_while(|next| *next != ']').collect();
                if ["h", "hh", "m", "mm", "s", "ss"].contains(&inside.as_str()) {
                    return Kind::Duration;
                }
            }
            _ => bare.push(letter),
        }
    }

    if bare.contains(['0', '#', '?']) && !bare.contains("s.0") {
        Kind::Number
    } else if bare.contains(['y', 'd']) || bare.contains("aaa") {
        Kind::Date
    } else if bare.contains(['h', 's']) {
        Kind::Time
    } else if bare.contains('m') {
        Kind::Date
    } else {
        Kind::Number
    }
}

/// The code of a format that files name only by its number.
///
/// Some of these depend on the reader's region. Their currency is [`ANY_CURRENCY`], since the file does not tell it,
/// and the East Asian dates and times are given as in mainland China.
pub(crate) fn built_in_code(id: u32) -> &'static str {
    match id {
        1 | 59 => "0",
        2 | 60 => "0.00",
        3 | 61 => "#,##0",
        4 | 62 => "#,##0.00",
        5 | 6 | 42 => "\"¤\"#,##0;(\"¤\"#,##0)",
        7 | 8 | 44 => "\"¤\"#,##0.00;(\"¤\"#,##0.00)",
        37 | 38 | 41 => "#,##0;(#,##0)",
        39 | 40 | 43 => "#,##0.00;(#,##0.00)",
        9 | 67 => "0%",
        10 | 68 => "0.00%",
        11 => "0.00E+00",
        12 | 69 => "# ?/?",
        13 | 70 => "# ??/??",
        14..=17 | 71..=74 | 81 => "yyyy-mm-dd",
        18..=21 | 32..=35 | 55 | 56 | 75 | 76 => "h:mm:ss",
        22 | 77 => "yyyy-mm-dd h:mm",
        27..=31 | 36 | 50..=54 | 57 | 58 => "yyyy\"年\"m\"月\"d\"日\"",
        45 | 47 | 78 | 80 => "mm:ss",
        46 | 79 => "[h]:mm:ss",
        48 => "##0.0E+0",
        _ => "General",
    }
}
