//! Numbers, times and names, as people read them.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use longhaul_core::event::Ending;
use longhaul_core::text;
use longhaul_core::usage::Usage;

pub(crate) fn tokens(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

pub(crate) fn cost(cost: Option<f64>) -> String {
    match cost {
        None => "unknown".to_owned(),
        Some(cost) if cost > 0.0 && cost < 0.1 => format!("${cost:.4}"),
        Some(cost) => format!("${cost:.2}"),
    }
}

fn duration(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0..60 => format!("{:.1}s", milliseconds as f64 / 1e3),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub(super) fn spend(usage: &Usage) -> String {
    let (input, output, share) = (tokens(usage.input_tokens), tokens(usage.output_tokens), usage.cache_share() * 100.0);
    format!("{input} tokens in ({share:.0}% cached), {output} out · cost {}", cost(usage.cost))
}

pub(crate) fn usage(usage: &Usage) -> String {
    format!("{} · {}", text::count(usage.requests, "request"), spend(usage))
}

pub(crate) fn ending(ending: &Ending) -> String {
    let degraded = if ending.degraded { " (degraded: a fallback stood in)" } else { "" };
    format!("{}{degraded} · {} · {}", ending.status.name(), usage(&ending.usage), duration(ending.elapsed_ms))
}

pub(crate) fn local_time(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%F %R").to_string()
}

/// A model's name, without the folders of its file.
pub(crate) fn model(name: &str) -> String {
    match name.split_once(':') {
        Some((kind @ ("script" | "local"), file)) => {
            format!("{kind}:{}", file.rsplit(['/', '\\']).next().unwrap_or(file))
        }
        _ => name.to_owned(),
    }
}
