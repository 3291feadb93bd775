//! Python's syntax. Its grammar lets wrong indentation pass, which is the commonest error of all.

use tree_sitter::Node;

use super::{Syntax, code};

/// These line up with the statement that they belong to.
const CLAUSES: [&str; 4] = ["elif_clause", "else_clause", "except_clause", "finally_clause"];
const MISALIGNED: &str = "the indentation does not match the lines before it";

pub(super) fn check(source: &str) -> Syntax {
    let Some(tree) = code::parse(tree_sitter_python::LANGUAGE.into(), source) else { return Syntax::Unknown };
    if let Some(error) = code::first_error(&tree) {
        return code::describe(error);
    }

    let mut errors = Vec::new();
    let mut cursor = tree.walk();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<Node<'_>> = node.named_children(&mut cursor).filter(|child| !child.is_extra()).collect();
        if let Some(error) = indentation_error(source, node, &children) {
            errors.push(error);
        }
        pending.extend(children);
    }
    match errors.into_iter().min() {
        Some((row, problem)) => Syntax::Invalid { line: row + 1, problem: problem.to_owned() },
        None => Syntax::Valid,
    }
}

/// The row and the kind of the first indentation error among the `children` of `node`.
fn indentation_error(source: &str, node: Node<'_>, children: &[Node<'_>]) -> Option<(usize, &'static str)> {
    if node.kind() == "block" && children.is_empty() {
        return Some((node.start_position().row, "expected an indented block after this line"));
    }
    let holds_statements = matches!(node.kind(), "module" | "block" | "decorated_definition");
    let expected = match node.kind() {
        "module" => 0,
        "block" => column(source, *children.first()?)?,
        _ => column(source, node)?,
    };
    let misaligned = children
        .iter()
        .filter(|child| holds_statements || CLAUSES.contains(&child.kind()))
        .find(|child| column(source, **child).is_some_and(|column| column != expected))?;
    Some((misaligned.start_position().row, MISALIGNED))
}

/// How far `node` is indented, if it starts a line that does not continue another.
fn column(source: &str, node: Node<'_>) -> Option<usize> {
    let before = source.get(..node.start_byte())?;
    let earlier = before.trim_end_matches([' ', '\t']);
    let starts_line = earlier.is_empty() || earlier.ends_with('\n');
    let is_continued = earlier.ends_with("\\\n") || earlier.ends_with("\\\r\n");
    if !starts_line || is_continued {
        return None;
    }
    Some(before.len() - earlier.len())
}
