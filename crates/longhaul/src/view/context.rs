//! What fills an agent's prompt, as a table with remarks.

use longhaul_core::prompt::{Breakdown, Part, PartKind};
use longhaul_core::text;
use longhaul_engine::admin::ContextReport;

use super::{humanize, sanitize, table};

const MAX_AGENTS_NAMED: usize = 10;

/// The text is sanitized.
pub(crate) fn describe_context(report: &ContextReport) -> String {
    let breakdown = &report.breakdown;
    let model = humanize::model(&report.model);
    let title = match report.finished_at {
        Some(seq) => format!("The prompt of {} when it finished at event {seq}, for {model}:", report.agent),
        None => format!("The next prompt of {}, for {model}:", report.agent),
    };

    let mut paragraphs = vec![sanitize(&title), parts_table(breakdown)];
    if !breakdown.largest_results.is_empty() {
        paragraphs.push(results_table(breakdown));
    }
    paragraphs.push(sanitize(&remarks(report).join("\n")));
    paragraphs.join("\n\n")
}

fn parts_table(breakdown: &Breakdown) -> String {
    let mut rows = Vec::new();
    for part in &breakdown.parts {
        let share = humanize::percent(part.tokens as f64 / breakdown.total as f64);
        rows.push(vec![part_name(part), humanize::tokens(part.tokens), share]);
    }
    rows.push(vec!["total".to_owned(), humanize::tokens(breakdown.total)]);
    rows.push(vec!["free".to_owned(), humanize::tokens(breakdown.free)]);
    rows.push(vec!["window".to_owned(), humanize::tokens(breakdown.window)]);
    table(&["PART", "TOKENS", "SHARE"], &rows)
}

fn part_name(part: &Part) -> String {
    let kind = match part.kind {
        PartKind::Tools => "tools",
        PartKind::ExternalTools => "external tools",
        PartKind::System => "system message",
        PartKind::Instructions => "AGENTS.md",
        PartKind::EarlierRuns => "earlier runs",
        PartKind::FileNames => "file names",
        PartKind::UserMessages => "your messages",
        PartKind::Skills => "skill",
        PartKind::Checkpoint => "checkpoint",
        PartKind::WorkingSet => "working set",
        PartKind::Replies => "replies",
        PartKind::Results => "results",
        PartKind::Notes => "notes",
    };
    match &part.name {
        Some(name) => format!("{kind}: {name}"),
        None => kind.to_owned(),
    }
}

fn results_table(breakdown: &Breakdown) -> String {
    let mut rows = Vec::new();
    for result in &breakdown.largest_results {
        let call = format!("{} {}", result.tool, result.subject);
        rows.push(vec![call.trim_end().to_owned(), humanize::tokens(result.tokens), result.seq.to_string()]);
    }
    table(&["LARGEST RESULTS", "TOKENS", "EVENT"], &rows)
}

fn remarks(report: &ContextReport) -> Vec<String> {
    let mut lines = vec!["These are estimates. What is free leaves room for a reply.".to_owned()];
    if let Some(step) = &report.last_step {
        let counted = humanize::tokens(step.input_tokens);
        lines.push(match step.ratio {
            Some(ratio) => {
                format!("For the last step, the provider counted {counted} tokens, {ratio:.2} times the estimate.")
            }
            None => format!("The last step was recorded with a prompt of {counted} tokens."),
        });
    }

    let open_calls = report.breakdown.open_calls;
    if open_calls > 0 {
        lines.push(format!("The prompt will grow by the results of {}.", text::count(open_calls, "open call")));
    }
    if !report.external_tools.is_empty() {
        lines.push(external_tools_remark(report));
    }
    if report.has_earlier_settings {
        lines.push("This is with the run's last settings and AGENTS.md. Continuing it reads them again.".to_owned());
    }
    if !report.other_agents.is_empty() {
        lines.push(other_agents_remark(&report.other_agents));
    }
    lines
}

fn external_tools_remark(report: &ContextReport) -> String {
    let sources = report.external_tools.join(", ");
    let is_counted = report.breakdown.parts.iter().any(|part| part.kind == PartKind::ExternalTools);
    if is_counted {
        format!("The size of the external tools ({sources}) is worked out from the last step.")
    } else {
        format!("External tools ({sources}) are left out, since the last step does not show their size.")
    }
}

fn other_agents_remark(agents: &[String]) -> String {
    let (named, others) = agents.split_at(agents.len().min(MAX_AGENTS_NAMED));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    format!("Other agents have prompts of their own: {}{more}.", named.join(", "))
}
