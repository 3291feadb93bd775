//! Changes to files as text: a diff, and what a rewind did.

use std::collections::HashSet;

use console::{Alignment, Style, measure_text_width, pad_str};
use longhaul_engine::admin::receipt_lines::{file_change, total_changes};
use longhaul_engine::{FileDiff, LineCounts, Rewind};

use super::{indented_list, sanitize};

/// `base_style` is that of the stream which the text is for, and decides whether it has colour.
pub(crate) fn coloured_diff(base_style: &Style, diff: &str) -> String {
    let lines: Vec<String> = diff.lines().map(|line| coloured_line(base_style.clone(), line)).collect();
    lines.join("\n")
}

fn coloured_line(base_style: Style, line: &str) -> String {
    let style = match line.chars().next() {
        _ if line.starts_with("+++ ") || line.starts_with("--- ") => base_style.bold(),
        Some('+') => base_style.green(),
        Some('-') => base_style.red(),
        Some('@') => base_style.dim(),
        _ => base_style,
    };
    style.apply_to(sanitize(line)).to_string()
}

/// A line for each file, and one for all of them.
pub(crate) fn diff_stat(diffs: &[FileDiff]) -> String {
    let paths: Vec<String> = diffs.iter().map(|diff| sanitize(&diff.path).replace('\n', "\\n")).collect();
    let widest = paths.iter().map(|path| measure_text_width(path)).max().unwrap_or(0);

    let mut lines = Vec::new();
    for (diff, path) in diffs.iter().zip(&paths) {
        let path = pad_str(path, widest, Alignment::Left, None);
        let doubt = match diff.author {
            "unknown" => "  (may be someone else's edit)",
            "mixed" => "  (may include someone else's edits)",
            _ => "",
        };
        lines.push(format!("{path}  {}{doubt}", file_change(diff.change, diff.lines)));
    }
    let counts: Vec<Option<LineCounts>> = diffs.iter().map(|diff| diff.lines).collect();
    lines.push(total_changes(&counts));
    lines.join("\n")
}

/// A file may be in several of the rewind's lists. It is shown once, where the user most needs to see it.
pub(crate) fn describe_rewind(run: &str, to: u64, rewind: &Rewind) -> String {
    let mut shown = HashSet::new();
    for line in &rewind.not_restored {
        if let Some((path, _)) = line.split_once(": ") {
            shown.insert(path.to_owned());
        }
    }
    let inferred = not_yet_shown(&rewind.inferred, &mut shown);
    let overwritten = not_yet_shown(&rewind.overwritten, &mut shown);
    let certain = not_yet_shown(&rewind.restored, &mut shown);

    let sections = [
        ("Restored", &certain),
        (
            "Restored, though someone else changed them or may have (their changes stay in the file, or beside it)",
            &overwritten,
        ),
        ("Left as they are, since someone else changed them or may have", &rewind.kept),
        ("Not restored", &rewind.not_restored),
        ("Copies, to compare with their files and then delete", &rewind.copies),
        // It comes last, so that the command to undo the rewind follows it.
        ("Restored, as they changed while a command ran (if that was a save of yours, undo this)", &inferred),
    ];

    let mut lines = vec![format!("Rewound to just before event {to}.")];
    for (title, paths) in sections {
        if !paths.is_empty() {
            lines.push(format!("{title}:{}", indented_list(paths)));
        }
    }
    lines.push(format!("To undo this: longhaul rewind {run} --to {}", rewind.undo));
    lines.join("\n")
}

/// Those of `paths` that are not in `shown`, to which they are added.
fn not_yet_shown(paths: &[String], shown: &mut HashSet<String>) -> Vec<String> {
    let mut new = Vec::new();
    for path in paths {
        if shown.insert(path.clone()) {
            new.push(path.clone());
        }
    }
    new
}
