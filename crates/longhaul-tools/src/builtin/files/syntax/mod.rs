//! Telling when a change has broken a file's syntax. A false alarm is worse than a miss, so a doubtful case is
//! not reported.

mod code;
mod data;
mod python;

use longhaul_core::event::Effect;
use longhaul_core::text;

use crate::{Outcome, Workspace};

const MAX_BYTES: usize = 1 << 20;
const PROBLEM_CHARACTERS: usize = 120;
const LINE_TOKENS: u64 = 50;

enum Syntax {
    Valid,
    /// Lines count from 1.
    Invalid {
        line: usize,
        problem: String,
    },
    /// The type is not known, or the text is beyond what its parser can judge.
    Unknown,
}

/// What to add to the result of changing the file `name` from `old`, if it existed, to `new`.
pub(super) fn review(workspace: &Workspace, name: &str, old: Option<&str>, new: &str) -> Outcome {
    let parsed = |error: Option<String>| [Effect::Parsed { path: name.to_owned(), error }];
    let was_valid = || old.is_some_and(|old| matches!(check(name, old), Syntax::Valid));
    match check(name, new) {
        Syntax::Valid if old.is_some() && !was_valid() => Outcome::default().with(parsed(None)),
        Syntax::Valid | Syntax::Unknown => Outcome::default(),
        Syntax::Invalid { line, problem } => {
            let was_empty = old.is_none_or(|old| old.trim().is_empty());
            let opening = if was_empty && !new.trim().is_empty() {
                format!("{name} has a syntax error")
            } else if !was_empty && was_valid() {
                format!("This broke the syntax of {name}")
            } else {
                return Outcome::default();
            };
            // A parser that runs out of text points past the last line.
            let line = line.min(new.trim_end().lines().count()).max(1);
            let error = format!("line {line}: {}", text::brief(&workspace.mask(problem), PROBLEM_CHARACTERS));
            let masked = workspace.mask(new.to_owned());
            let quoted = text::head(masked.lines().nth(line - 1).unwrap_or_default(), LINE_TOKENS);
            Outcome::text(format!("\n{opening}: {error}\n{line}: {quoted}")).with(parsed(Some(error)))
        }
    }
}

fn check(name: &str, source: &str) -> Syntax {
    if source.len() > MAX_BYTES {
        return Syntax::Unknown;
    }
    let name = name.to_lowercase();
    let source = source.trim_start_matches('\u{feff}');
    match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "json" => data::json(&name, source),
        "yaml" | "yml" => data::yaml(source),
        "toml" => data::toml(source),
        "xml" | "svg" => data::xml(source),
        "sh" | "bash" => code::shell(source),
        "py" | "pyi" => python::check(source),
        "js" | "mjs" | "cjs" | "jsx" => code::check(tree_sitter_javascript::LANGUAGE.into(), source),
        // Qt keeps translations in `.ts` files.
        "ts" if source.starts_with("<?xml") => data::xml(source),
        "ts" | "mts" | "cts" => code::check(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), source),
        "tsx" => code::check(tree_sitter_typescript::LANGUAGE_TSX.into(), source),
        "rs" => code::check(tree_sitter_rust::LANGUAGE.into(), source),
        "go" => code::check(tree_sitter_go::LANGUAGE.into(), source),
        _ => Syntax::Unknown,
    }
}
