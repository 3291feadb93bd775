//! Finds the commands in a line of shell, however they are nested, quoted or wrapped.

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

use super::program;

const MOST_NESTING: usize = 8;
/// How far into a wrapper's arguments the wrapped command may begin.
const MOST_WRAPPED: usize = 64;
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su", "flock", "script"];
/// Programs that take a line of shell as their arguments.
const EVALUATORS: &[&str] = &["eval", "trap", "watch", "alias", "parallel"];
/// Programs that run one of their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "chroot", "chrt", "command", "coproc", "doas", "env", "exec", "find", "flock", "ionice",
    "nice", "nohup", "setsid", "stdbuf", "strace", "sudo", "taskset", "time", "timeout", "toybox", "unshare", "xargs",
];
/// Syntax that can change what a command's name means, or do something without any command.
const NOT_PLAIN: &[&str] = &[
    "arithmetic_expansion",
    "c_style_for_statement",
    "declaration_command",
    "expansion",
    "for_statement",
    "function_definition",
    "heredoc_redirect",
    "test_command",
    "unset_command",
    "variable_assignment",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Word {
    Known(String),
    /// A string with variables in it, as written.
    Template(String),
    /// Only running the line would tell.
    Computed,
}

impl Word {
    pub(super) fn known(&self) -> Option<&str> {
        if let Self::Known(word) = self { Some(word) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Line {
    /// Each has at least its name.
    pub(super) commands: Vec<Vec<Word>>,
    /// What wrappers such as `sudo` and `xargs` might run.
    pub(super) wrapped: Vec<Vec<Word>>,
    /// It does nothing but run its commands: no assignment, definition or write to a file.
    pub(super) is_plain: bool,
    pub(super) is_unclear: bool,
    variables: HashMap<String, Word>,
}

/// A node with what lies above it. Asking the parser for a parent takes as long as the tree is deep.
#[derive(Clone, Copy)]
struct Visit<'tree> {
    node: Node<'tree>,
    parent: Option<Node<'tree>>,
    /// The statement whose redirections follow this node directly.
    statement: Option<Node<'tree>>,
}

impl<'tree> Visit<'tree> {
    fn below(self, child: Node<'tree>) -> Self {
        let statement = match self.node.kind() {
            "redirected_statement" => Some(self.node),
            "list" | "pipeline" if child.end_byte() == self.node.end_byte() => self.statement,
            _ => None,
        };
        Self { node: child, parent: Some(self.node), statement }
    }
}

impl Line {
    pub(super) fn parse(source: &str) -> Self {
        let mut line = Self { is_plain: true, ..Self::default() };
        line.read(source, 0);
        line
    }

    fn read(&mut self, source: &str, depth: usize) {
        // The shell joins continued lines even inside a word; the parser does not.
        let source = &source.replace("\\\n", "");
        let mut parser = Parser::new();
        let ready = depth <= MOST_NESTING && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let Some(tree) = ready.then(|| parser.parse(source, None)).flatten() else { return self.is_unclear = true };
        self.is_unclear |= tree.root_node().has_error();
        let mut pending = vec![Visit { node: tree.root_node(), parent: None, statement: None }];
        while let Some(visit) = pending.pop() {
            self.visit(visit, source, depth);
            let children: Vec<Node<'_>> = visit.node.named_children(&mut visit.node.walk()).collect();
            pending.extend(children.into_iter().rev().map(|child| visit.below(child)));
        }
    }

    fn visit(&mut self, Visit { node, parent, statement }: Visit<'_>, source: &str, depth: usize) {
        let field = |name: &str| node.child_by_field_name(name);
        let text = &source[node.byte_range()];
        self.is_plain &= !NOT_PLAIN.contains(&node.kind());
        match node.kind() {
            "variable_assignment" => {
                let value = field("value").map_or(Word::Computed, |value| self.word(value, source));
                self.variables.extend(field("name").map(|name| (source[name.byte_range()].to_owned(), value)));
            }
            "for_statement" => {
                let values: Vec<Word> = node
                    .children_by_field_name("value", &mut node.walk())
                    .map(|value| self.word(value, source))
                    .collect();
                let all = values
                    .iter()
                    .map(Word::known)
                    .collect::<Option<Vec<_>>>()
                    .filter(|all| all.iter().any(|value| value.starts_with('-')));
                let value = all.map_or(Word::Computed, |all| Word::Known(all.join(" ")));
                self.variables.extend(field("variable").map(|name| (source[name.byte_range()].to_owned(), value)));
            }
            "file_redirect" => {
                let (operator, target) = text
                    .trim_start_matches(|letter: char| letter.is_ascii_digit())
                    .split_at_checked(1)
                    .unwrap_or_default();
                let is_harmless = ["/dev/null", "&1", "&2"].contains(&target.trim_start_matches('>').trim());
                self.is_plain &= is_harmless || (operator == "<" && !target.starts_with('>'));
            }
            // The parser leaves these as text where the shell would run them.
            "word" | "string_content" | "heredoc_body" | "regex" if text.contains('`') || text.contains("$(") => {
                let is_quoted = parent
                    .and_then(|parent| child(parent, "heredoc_start"))
                    .is_some_and(|start| source[start.byte_range()].contains(['\'', '"', '\\']));
                if !(node.kind() == "heredoc_body" && is_quoted) {
                    self.is_plain = false;
                    text.replace("\\`", "").split('`').skip(1).step_by(2).for_each(|inner| self.read(inner, depth + 1));
                }
            }
            "command" => {
                let mut parts = Vec::from_iter(field("name").and_then(|name| name.named_child(0)));
                parts.extend(node.children_by_field_name("argument", &mut node.walk()));
                // The parser gives words after a redirection to the redirection.
                for redirect in
                    statement.map_or_else(Vec::new, |parent| parent.named_children(&mut parent.walk()).collect())
                {
                    parts.extend(redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1));
                }
                let input =
                    statement.and_then(|statement| child(child(statement, "heredoc_redirect")?, "heredoc_body"));
                let words: Vec<Word> = parts.into_iter().flat_map(|part| self.words(part, source)).collect();
                if !words.is_empty() {
                    // A whole line that comes from a variable could be anything.
                    self.is_unclear |= depth > 0 && words.len() == 1 && words[0].known().is_none();
                    self.look_inside(&words, input.map(|body| &source[body.byte_range()]), depth);
                    self.commands.push(words);
                }
            }
            _ => {}
        }
    }

    /// `input` is the here-document that the command reads.
    fn look_inside(&mut self, all: &[Word], input: Option<&str>, depth: usize) {
        let name = |words: &[Word]| program(words[0].known().unwrap_or_default());
        let starts = if WRAPPERS.contains(&name(all).as_str()) { all.len().min(MOST_WRAPPED) } else { 1 };
        for (start, words) in (0..starts).map(|start| (start, &all[start..])) {
            let before = start.checked_sub(1).and_then(|before| all[before].known()).unwrap_or_default();
            // `git rm` is not `rm`.
            self.wrapped.extend((start > 0 && words[0].known().is_some() && before != "git").then(|| words.to_vec()));
            let (name, arguments) = (name(words), &words[1..]);
            let is_option = |word: &Word, letter: char| matches!(word, Word::Known(word) if word.starts_with('-') && !word.starts_with("--") && word.contains(letter));
            let after =
                |letter: char| arguments.iter().position(|word| is_option(word, letter)).map(|at| &arguments[at + 1..]);
            let scripts = match (after('c'), after('S')) {
                _ if EVALUATORS.contains(&name.as_str()) => arguments,
                (Some(rest), _) if SHELLS.contains(&name.as_str()) => {
                    let at = rest.iter().position(|word| !matches!(word, Word::Known(word) if word.starts_with('-')));
                    at.map_or(&[][..], |at| &rest[at..=at])
                }
                (_, Some(rest)) if name == "env" => rest,
                // With no file to run, a shell runs whatever it is piped.
                _ if SHELLS.contains(&name.as_str()) && !before.starts_with('-') => {
                    let is_setting =
                        |at: usize| is_option(&arguments[at], '-') || (at > 0 && is_option(&arguments[at - 1], 'o'));
                    match input {
                        _ if after('s').is_none() && !(0..arguments.len()).all(is_setting) => {}
                        Some(script) => self.read(script, depth + 1),
                        None => self.is_unclear = true,
                    }
                    continue;
                }
                _ => continue,
            };
            let known = |word: &Word| {
                if let Word::Known(word) | Word::Template(word) = word { Some(word.clone()) } else { None }
            };
            match scripts.iter().map(known).collect::<Option<Vec<String>>>() {
                Some(script) if name == "alias" => {
                    self.read(script.join(" ").split_once('=').unwrap_or_default().1, depth + 1)
                }
                Some(script) => self.read(&script.join(" "), depth + 1),
                None => self.is_unclear = true,
            }
        }
    }

    /// An unquoted variable becomes as many words as its value has.
    fn words(&self, node: Node<'_>, source: &str) -> Vec<Word> {
        match self.word(node, source) {
            Word::Known(value) if node.kind().ends_with("expansion") => {
                value.split_whitespace().map(|word| Word::Known(word.to_owned())).collect()
            }
            word => vec![word],
        }
    }

    fn word(&self, node: Node<'_>, source: &str) -> Word {
        let text = &source[node.byte_range()];
        let joined = |parts: Vec<Node<'_>>| {
            let known =
                |part: Node<'_>| if let Word::Known(part) = self.word(part, source) { Some(part) } else { None };
            parts.into_iter().map(known).collect::<Option<String>>().map_or(Word::Computed, Word::Known)
        };
        match node.kind() {
            "word" | "number" if text.contains(['*', '?', '[', '{']) => Word::Computed,
            "word" | "number" => Word::Known(unescape(text, |_| true)),
            "string_content" => Word::Known(unescape(text, |letter| "$`\"\\".contains(letter))),
            "raw_string" => Word::Known(text.trim_matches('\'').to_owned()),
            "ansi_c_string" if !text.contains('\\') => Word::Known(text[1..].trim_matches('\'').to_owned()),
            "string" => {
                let written =
                    unescape(text.get(1..text.len() - 1).unwrap_or_default(), |letter| "$`\"\\".contains(letter));
                // The parser drops the line breaks between a string's pieces.
                match joined(node.named_children(&mut node.walk()).collect()) {
                    _ if !text.contains(['$', '`']) => Word::Known(written),
                    known @ Word::Known(_) if !text.contains('\n') => known,
                    _ => Word::Template(written),
                }
            }
            "concatenation" => joined(node.named_children(&mut node.walk()).collect()),
            "simple_expansion" | "expansion" => {
                let inside = text.trim_matches(['$', '{', '}']);
                let default = inside.split_once(":-").filter(|(_, default)| default.starts_with('-'));
                self.variables
                    .get(inside)
                    .cloned()
                    .or(default.map(|(_, default)| Word::Known(default.to_owned())))
                    .unwrap_or(Word::Computed)
            }
            _ => Word::Computed,
        }
    }
}

fn child<'tree>(parent: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    parent.named_children(&mut parent.walk()).find(|child| child.kind() == kind)
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut letters, mut plain) = (text.chars().peekable(), String::new());
    while let Some(letter) = letters.next() {
        plain.push(letters.next_if(|next| letter == '\\' && is_escapable(*next)).unwrap_or(letter));
    }
    plain
}
