//! A receipt in words: the lines that a terminal lays out, that a phone is sent, and that an auditor is given.

use std::cmp::Reverse;

use longhaul_core::event::{Seq, Status};
use longhaul_core::text::{self, amounts};

use super::report::{AuditedPoint, ChangedFile, CheckResult, CheckStatus, Goal, Receipt, RefusedBy};
use crate::history::rewind::LineCounts;

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Good,
    Doubtful,
    Bad,
}

/// Where a line is too long, its `subject` is cut, and never its `note`.
pub struct Row {
    /// It may hold any text of a user's, a model's or a tool's.
    pub subject: String,
    pub note: String,
    pub tone: Tone,
    pub seq: Option<Seq>,
}

impl Row {
    fn new(subject: &str, seq: Option<Seq>) -> Self {
        Self { subject: subject.to_owned(), note: String::new(), tone: Tone::Plain, seq }
    }

    fn noting(self, tone: Tone, note: impl Into<String>) -> Self {
        Self { note: note.into(), tone, ..self }
    }
}

pub struct Section {
    /// It is empty for one that continues the last.
    pub label: &'static str,
    /// Those that matter most come first.
    pub rows: Vec<Row>,
    /// The entries that the receipt itself has dropped.
    pub omitted: u64,
}

impl Section {
    fn new(label: &'static str, rows: Vec<Row>) -> Self {
        Self { label, rows, omitted: 0 }
    }

    /// Leaves it `room` rows, of which the last then says how many more there are.
    pub fn cut_to(&mut self, room: usize) {
        if self.omitted == 0 && self.rows.len() <= room {
            return;
        }
        let shown = room.saturating_sub(1).min(self.rows.len());
        let more = self.omitted + (self.rows.len() - shown) as u64;
        self.rows.truncate(shown);
        self.rows.push(Row::new(&format!("… and {more} more"), None));
    }
}

/// `sections` without columns, with at most `rows` of each.
pub(crate) fn plain(sections: Vec<Section>, rows: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for mut section in sections {
        section.cut_to(rows);
        for (index, row) in section.rows.iter().enumerate() {
            let is_labelled = index == 0 && !section.label.is_empty();
            let margin = if is_labelled { format!("{}:", section.label) } else { " ".to_owned() };
            let subject = text::brief(&row.subject, usize::MAX);
            let parts: Vec<&str> = [subject.as_str(), &row.note].into_iter().filter(|part| !part.is_empty()).collect();
            lines.push(format!("{margin} {}", parts.join(" · ")));
        }
    }
    lines
}

pub fn sections(receipt: &Receipt) -> Vec<Section> {
    let mut sections = Vec::new();
    for (label, request) in [("Request", &receipt.request), ("Last message", &receipt.latest_request)] {
        if let Some(request) = request {
            sections.push(Section::new(label, vec![Row::new(&request.text, Some(request.seq))]));
        }
    }
    sections.push(Section::new("Outcome", vec![outcome_row(receipt)]));
    sections.push(Section::new("Goal", receipt.goal.as_ref().map(goal_rows).unwrap_or_default()));
    sections.extend(sections_on_work(receipt));

    let todo_label = if receipt.status.is_final() { "Left undone" } else { "Still to do" };
    sections.push(Section { label: todo_label, rows: todo_rows(receipt), omitted: receipt.omitted.left_undone });
    let questions = receipt.questions.iter().map(|question| Row::new(&question.text, Some(question.seq)));
    sections.push(Section::new("Unanswered", questions.collect()));
    sections.push(Section { label: "Refused", rows: refusal_rows(receipt), omitted: receipt.omitted.refusals });
    sections.push(Section::new("Hosts reached", hosts_row(receipt).into_iter().collect()));
    sections.push(Section::new("Took", vec![cost_row(receipt)]));
    sections
}

/// What was changed, and how it was checked.
pub(crate) fn sections_on_work(receipt: &Receipt) -> Vec<Section> {
    let mut sections = Vec::new();
    // Tests are listed once, under their own heading.
    let mut files: Vec<&ChangedFile> = receipt.files.iter().collect();
    files.sort_by_key(|file| Reverse(file.lines.map_or(0, |lines| lines.added + lines.removed)));
    sections.push(Section::new("Changed", total_rows(receipt)));
    sections.push(Section::new("", files.iter().filter(|file| !file.is_test).map(|file| file_row(file)).collect()));
    files.retain(|file| file.is_test);
    files.sort_by_key(|file| file.change == "added");
    sections.push(Section::new("Tests edited", files.into_iter().map(file_row).collect()));

    sections.push(Section { label: "Checks", rows: check_rows(receipt), omitted: receipt.omitted.checks });
    sections
}

/// The answer of a turn that has completed is the model's own account, and so no part of this one.
fn outcome_row(receipt: &Receipt) -> Row {
    let status = receipt.status.name();
    if receipt.status == Status::Completed || receipt.result.is_empty() {
        return Row::new(status, Some(receipt.seq));
    }
    Row::new(&format!("{status}: {}", receipt.result), Some(receipt.seq))
}

fn goal_rows(goal: &Goal) -> Vec<Row> {
    let Some(seq) = goal.audit else { return vec![Row::new(&goal.text, None).noting(Tone::Doubtful, "not audited")] };
    let unmet: Vec<&AuditedPoint> = goal.points.iter().filter(|point| !point.met).collect();
    let mut note =
        format!("{} of {} met", goal.points.len() - unmet.len(), text::count(goal.points.len() as u64, "point"));
    let mut tone = if unmet.is_empty() { Tone::Good } else { Tone::Bad };
    if goal.files_changed_after {
        note += ", files changed after it";
        tone = if unmet.is_empty() { Tone::Doubtful } else { tone };
    }
    let mut rows = vec![Row::new(&goal.text, Some(seq)).noting(tone, note)];
    rows.extend(unmet.iter().map(|point| Row::new(&format!("✗ {}", point.text), Some(seq))));
    rows
}

fn hosts_row(receipt: &Receipt) -> Option<Row> {
    let names: Vec<&str> = receipt.hosts.iter().map(|host| host.name.as_str()).collect();
    let row = Row::new(&names.join(", "), Some(receipt.hosts.iter().map(|host| host.seq).max()?));
    let at_least = if receipt.more_hosts { "over " } else { "" };
    // The count stays in view where the names are cut.
    Some(if names.len() > 1 { row.noting(Tone::Plain, format!("{at_least}{} in all", names.len())) } else { row })
}

fn total_rows(receipt: &Receipt) -> Vec<Row> {
    let mut rows = Vec::new();
    if let Some(last_change) = receipt.files.iter().map(|file| file.seq).max() {
        let lines: Vec<Option<LineCounts>> = receipt.files.iter().map(|file| file.lines).collect();
        let at_least = if receipt.more_files { "over " } else { "" };
        rows.push(Row::new(&format!("{at_least}{}", total_changes(&lines)), Some(last_change)));
    }
    if let Some(seq) = receipt.unknown_changes {
        let note = "unknown: no snapshot shows what this call changed";
        rows.push(Row::new("", Some(seq)).noting(Tone::Doubtful, note));
    }
    if rows.is_empty() {
        rows.push(Row::new("no files", None));
    }
    rows
}

fn file_row(file: &ChangedFile) -> Row {
    let mut note = file_change(file.change, file.lines);
    if file.during_job {
        note += ", while a job ran";
    } else if file.is_uncertain {
        note += ", maybe by others";
    }
    let tone = if file.is_test && file.change != "added" { Tone::Doubtful } else { Tone::Plain };
    Row::new(&file.path, Some(file.seq)).noting(tone, note)
}

fn check_rows(receipt: &Receipt) -> Vec<Row> {
    if receipt.checks.is_empty() && !receipt.files.is_empty() {
        return vec![Row::new("", None).noting(Tone::Doubtful, "no known test or build command was run")];
    }
    let mut checks: Vec<&CheckResult> = receipt.checks.iter().collect();
    checks.sort_by_key(|check| (!check.is_until, !has_failed(check), Reverse(check.seq)));
    checks.into_iter().map(check_row).collect()
}

fn has_failed(check: &CheckResult) -> bool {
    matches!(check.status, CheckStatus::Failed | CheckStatus::LineFailed | CheckStatus::Unfinished)
}

fn check_row(check: &CheckResult) -> Row {
    let code = check.exit_code.unwrap_or_default();
    let since = match check.files_changed_after {
        Some(false) => "no change after it",
        Some(true) if check.status == CheckStatus::Passed => "but files changed after it",
        Some(true) => "files changed after it",
        None => "later changes unknown",
    };
    let note = match check.status {
        CheckStatus::Passed | CheckStatus::Failed => format!("exit {code}, {since}"),
        CheckStatus::LineFailed => format!("line exit {code}, {since}"),
        CheckStatus::Hidden => "unknown: its line hides the status".to_owned(),
        CheckStatus::Unfinished => "did not finish".to_owned(),
        CheckStatus::Running => "still running".to_owned(),
        CheckStatus::Unknown => "unknown: no result was recorded".to_owned(),
    };

    let mut mark = '?';
    let mut tone = Tone::Doubtful;
    if has_failed(check) {
        mark = '✗';
        tone = Tone::Bad;
    } else if check.status == CheckStatus::Passed && check.files_changed_after == Some(false) {
        mark = '✓';
        tone = Tone::Good;
    }
    let origin = if check.is_until { "until: " } else { "" };
    // Before the command, where it is not cut off.
    let place = match &check.worktree {
        Some(folder) => format!("[{}] ", folder.rsplit('/').next().unwrap_or(folder)),
        None => String::new(),
    };
    Row::new(&format!("{mark} {origin}{place}{}", check.command), Some(check.seq)).noting(tone, note)
}

fn todo_rows(receipt: &Receipt) -> Vec<Row> {
    let mut rows = Vec::new();
    for todo in &receipt.left_undone {
        let owner = todo.agent.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
        rows.push(Row::new(&format!("{owner}{}", todo.text), Some(todo.seq)));
    }
    rows
}

fn refusal_rows(receipt: &Receipt) -> Vec<Row> {
    let mut rows = Vec::new();
    for refusal in receipt.refusals.iter().rev() {
        let cause = match refusal.by {
            RefusedBy::User => "by you",
            RefusedBy::Hook => "by a hook",
            RefusedBy::Rule => "by a deny rule",
            RefusedBy::Mode => "by the approval mode",
            RefusedBy::Sandbox => "probably by the sandbox",
            RefusedBy::Proxy => "by the proxy",
            RefusedBy::Bounds => "out of bounds",
        };
        let note = if refusal.times > 1 { format!("{cause}, {} times", refusal.times) } else { cause.to_owned() };
        let call = format!("{} {}", refusal.tool, refusal.subject);
        rows.push(Row::new(call.trim_end(), Some(refusal.seq)).noting(Tone::Doubtful, note));
    }
    rows
}

fn cost_row(receipt: &Receipt) -> Row {
    let mut steps = text::count(receipt.steps, "step");
    if receipt.turns > 1 {
        steps += &format!(" in {} turns", receipt.turns);
    }
    let time = amounts::duration(receipt.elapsed_ms);
    let tokens = amounts::tokens(receipt.usage.tokens());
    let cost = amounts::cost(receipt.usage.cost);
    Row::new(&format!("{time} · cost {cost} · {steps} · {tokens} tokens"), Some(receipt.seq))
}

/// Such as `+3 −1`, or `+12 (added)`. `change` is `added`, `deleted` or `changed`.
pub fn file_change(change: &str, lines: Option<LineCounts>) -> String {
    match (change, lines) {
        (_, None) => format!("{change}, lines unknown"),
        ("added", Some(LineCounts { added, removed: 0 })) => format!("+{added} (added)"),
        ("deleted", Some(LineCounts { added: 0, removed })) => format!("−{removed} (deleted)"),
        ("changed", Some(LineCounts { added, removed })) => format!("+{added} −{removed}"),
        (_, Some(LineCounts { added, removed })) => format!("+{added} −{removed} ({change})"),
    }
}

/// Such as `3 files, +48 −7`, for the `lines` of each file.
pub fn total_changes(lines: &[Option<LineCounts>]) -> String {
    let files = text::count(lines.len() as u64, "file");
    let added: u64 = lines.iter().flatten().map(|counts| counts.added).sum();
    let removed: u64 = lines.iter().flatten().map(|counts| counts.removed).sum();
    match lines.iter().filter(|counts| counts.is_none()).count() {
        0 => format!("{files}, +{added} −{removed}"),
        uncounted if uncounted == lines.len() => files,
        uncounted => format!("{files}, +{added} −{removed} ({uncounted} not counted)"),
    }
}
