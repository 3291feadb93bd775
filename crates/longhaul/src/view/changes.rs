//! Changes to files as text: a diff, and what a rewind did.

use std::collections::HashSet;

use console::Style;
use longhaul_engine::Rewind;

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

pub(crate) fn describe_rewind(run: &str, to: u64, rewind: &Rewind) -> String {
    let inferred: HashSet<&String> = rewind.inferred.iter().collect();
    let mut certain = rewind.restored.clone();
    certain.retain(|path| !inferred.contains(path));

    let sections = [
        ("Restored", &certain),
        (
            "Restored, though someone else changed them or may have (their changes stay in the file, or beside it)",
            &rewind.overwritten,
        ),
        ("Left as they are, since someone else changed them or may have", &rewind.kept),
        ("Not restored", &rewind.not_restored),
        // It comes last, so that the command to undo the rewind follows it.
        ("Restored, as they changed while a command ran (if that was a save of yours, undo this)", &rewind.inferred),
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
