//! Reads an agent's estimate of the steps that it needs.

use std::sync::LazyLock;

use longhaul_core::text::terms;
use regex::{Captures, Regex};

/// A number as it is written in English, in most of Europe, in India or in Chinese: `1,000`, `1.000`, `1.5k`, `2万`.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let grouped = r"[0-9]{1,3}(?:,[0-9]{2})*(?:[,._'’ ][0-9]{3})+(?-u:\b)";
    let scale = r"k(?-u:\b)|hundred|thousand|million|百|千|万";
    let pattern = format!(r"(?<whole>{grouped}|[0-9]+)(?:[.,](?<fraction>[0-9]+))? ?(?<scale>{scale})?");
    Regex::new(&pattern).expect("valid pattern")
});

/// The largest number in `reply`. The others are the low end of a range, or parts of a sum or a list, and taking one
/// of them would make the agent give up too early.
pub(super) fn steps_in(reply: &str) -> Option<u64> {
    NUMBER.captures_iter(&terms::fold(reply)).filter_map(|number| value(&number)).max()
}

fn value(number: &Captures<'_>) -> Option<u64> {
    let part = |name: &str| number.name(name).map_or("", |found| found.as_str());
    let whole: String = part("whole").chars().filter(char::is_ascii_digit).collect();
    let exponent = match part("scale") {
        "hundred" | "百" => 2,
        "k" | "thousand" | "千" => 3,
        "万" => 4,
        "million" => 6,
        _ => 0,
    };
    let steps: f64 = format!("{whole}.{}0e{exponent}", part("fraction")).parse().ok()?;
    Some(steps.ceil() as u64)
}
