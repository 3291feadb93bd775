//! The syntax of programs, by tree-sitter's grammars.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Point, Tree};

use super::Syntax;

/// Recovering from errors can take far longer than parsing.
const PARSE_TIME: Duration = Duration::from_secs(2);
/// What the shell's grammar is trusted to find missing.
const SHELL_CLOSERS: [&str; 3] = ["fi", "done", "esac"];

pub(super) fn check(language: Language, source: &str) -> Syntax {
    let Some(tree) = parse(language, source) else { return Syntax::Unknown };
    first_error(&tree).map_or(Syntax::Valid, describe)
}

/// The grammar rejects many valid scripts, so only a block that is left open counts.
pub(super) fn shell(source: &str) -> Syntax {
    let Some(tree) = parse(tree_sitter_bash::LANGUAGE.into(), source) else { return Syntax::Unknown };
    let Some(error) = first_error(&tree) else { return Syntax::Valid };
    let is_left_open = error.is_missing() && SHELL_CLOSERS.contains(&error.kind());
    if is_left_open { describe(error) } else { Syntax::Unknown }
}

/// `None` if it takes too long.
pub(super) fn parse(language: Language, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language).ok()?;
    // Some grammars want the last line ended.
    let ended = format!("{source}\n");
    let bytes = ended.as_bytes();
    let mut read = |at: usize, _: Point| bytes.get(at..).unwrap_or_default();
    let deadline = Instant::now() + PARSE_TIME;
    let mut in_time =
        |_: &ParseState| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut in_time)))
}

/// The innermost node of the first error.
pub(super) fn first_error(tree: &Tree) -> Option<Node<'_>> {
    let mut node = tree.root_node();
    if !node.has_error() {
        return None;
    }
    let mut cursor = tree.walk();
    loop {
        let inner = node.children(&mut cursor).find(|child| child.has_error());
        match inner {
            Some(inner) => node = inner,
            None => return Some(node),
        }
    }
}

pub(super) fn describe(error: Node<'_>) -> Syntax {
    let problem = if error.is_missing() {
        format!("missing `{}`", error.kind())
    } else if error.end_position().row > error.start_position().row {
        "invalid syntax here or below, or something is not closed".to_owned()
    } else {
        "invalid syntax".to_owned()
    };
    Syntax::Invalid { line: error.start_position().row + 1, problem }
}
